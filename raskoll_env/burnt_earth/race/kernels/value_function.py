"""The heuristic value function for search: a softmax over a linear score of each rig's features."""

import math
from typing import NamedTuple

from raskoll_env.burnt_earth.kernels.catalogue import Effect
from raskoll_env.burnt_earth.race.kernels.cards import count_cards
from raskoll_env.burnt_earth.race.kernels.damage import get_aboard_mask
from raskoll_env.burnt_earth.race.kernels.ranking import find_winners
from raskoll_env.burnt_earth.race.kernels.rigs import are_enemies, get_effect, get_seat_range, is_running
from raskoll_env.burnt_earth.race.scripted.move_evaluation import evaluate_destination
from raskoll_env.burnt_earth.race.scripted.move_table import evaluate_pose
from raskoll_env.burnt_earth.race.scripted.objectives import assess_position, choose_route
from raskoll_env.burnt_earth.race.scripted.resource_values import compute_mean_move, estimate_threat, find_best_gun
from raskoll_env.burnt_earth.race.scripted.weights import BOOSTER_COST, MIN_VALUE, PROBABILITY_SCALE, TURN_VALUE
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace
from raskoll_env.burnt_earth.race.state import Card, Phase, RaceState, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.bits import count_bits, has_bit
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.kernel.value_function import (
    MID_TURN,
    MIN_LOGIT,
    SETUP_TURN,
    WinProbabilities,
    apply_softmax,
    compute_logit,
)

FINAL_MOVE_TURNS = 1.8  # Within this many mean moves, one roll can reach the finish line.
HORIZON_TURNS = 12  # Remaining turns at which the weight of Health and combat features saturates.

_allocate_probabilities = define_stack_allocator(WinProbabilities)


class ValueFeatures(NamedTuple):
    """A rig's features, signed so that higher is better. Distances are in turns along the scripted racing line."""

    remaining_turns: float = 0.0
    sqrt_remaining_turns: float = 0.0
    expected_waste: float = 0.0
    final_move_waste: float = 0.0
    pending_move: float = 0.0
    pending_final_move: float = 0.0
    nitro: float = 0.0
    handbrake: float = 0.0
    caltrops: float = 0.0
    oiled: float = 0.0
    harpooned: float = 0.0
    inverse_health: float = 0.0
    health: float = 0.0
    patches: float = 0.0
    cards: float = 0.0
    crew_size: float = 0.0
    expected_damage: float = 0.0
    threat: float = 0.0
    late_kills: float = 0.0
    late_round_limit_winner: float = 0.0


# Both sets of weights are the output of `python -m benchmarks.fit_judges NAME`.
CIRCUIT_WEIGHTS = ValueFeatures(
    sqrt_remaining_turns=2.348,
    expected_waste=0.886,
    final_move_waste=0.482,
    pending_move=0.481,
    pending_final_move=0.399,
    oiled=0.065,
    harpooned=0.055,
    health=2.186,
    patches=0.466,
    expected_damage=1.021,
    threat=0.298,
    late_kills=0.011,
)
ARENA_WEIGHTS = ValueFeatures(
    handbrake=0.04,
    oiled=0.066,
    health=1.34,
    patches=0.617,
    crew_size=0.57,
    expected_damage=0.748,
    threat=0.419,
    late_kills=2.871,
    late_round_limit_winner=1.631,
)


@kernel
def get_turn_index(race: RaceState, rules: Rules) -> int:
    """Return an index that identifies the start of a move or an Action, or a sentinel in any other phase.

    The Action has its own index so that a skid roll does not shift the dice of the next rig.
    """
    if race.phase == Phase.SHOP:
        return SETUP_TURN
    if race.phase != Phase.ROLL and race.phase != Phase.MOVE and race.phase != Phase.ACT:
        return MID_TURN
    return 2 * (race.round * MAX_PLAYERS + race.next_order_index) + (race.phase == Phase.ACT)


@kernel
def is_yet_to_move(race: RaceState, seat: int) -> bool:
    """Return whether the rig of `seat` has not finished its move of this round."""
    for index in range(race.next_order_index, race.order_length):
        if race.order[index] == seat:
            return True
    return seat == race.turn.seat and race.phase != Phase.ACT


@kernel
def _estimate_game_turns_left(race: RaceState, rules: Rules) -> float:
    """Return the expected turns until the leader finishes or `max_rounds` is reached."""
    turns_left = float(rules.max_rounds - race.round)
    for seat in get_seat_range(rules):
        rig = race.rigs[seat]
        if is_running(rig) and not rules.is_arena:
            turns_left = min(turns_left, (rules.laps * race.terrain.lap_length - rig.progress) / compute_mean_move(rig))
    return max(turns_left, 0.0)


@kernel
def _estimate_turns_to_finish(race: RaceState, rules: Rules, workspace: Workspace) -> tuple[float, float]:
    """Return the deciding rig's expected turns to the finish, and the turns that its next roll is expected to waste."""
    rig, gate_count = race.rigs[race.player], race.terrain.gate_count
    choose_route(race, rules, workspace)
    waypoints = workspace.route.waypoints  # The route covers one lap, regardless of the finish line.
    lap_length = waypoints[0].remaining_distance - waypoints[gate_count].remaining_distance
    distance_beyond_route = (rules.laps - rig.lap - 1) * lap_length - waypoints[
        gate_count - rig.sector
    ].remaining_distance
    static_value = evaluate_pose(race, rules, workspace, rig.x, rig.y, rig.heading)
    progress_gain = evaluate_destination(race, rules, workspace, rig.x, rig.y, rig.heading, MIN_VALUE) - static_value
    booster_value = BOOSTER_COST * (get_effect(rig, Effect.BOOSTER_DICE) > 0 and not rig.booster_used)
    return max(
        (distance_beyond_route * workspace.distance_value - static_value - booster_value) / TURN_VALUE, 0.0
    ), min(1 - progress_gain / TURN_VALUE, 2.0)


@kernel
def is_contender(race: RaceState, rules: Rules, seat: int) -> bool:
    """Return whether the rig of `seat` is running or has finished."""
    return is_running(race.rigs[seat]) or race.teams[seat].finished


@kernel
def compute_features(race: RaceState, rules: Rules, workspace: Workspace, seat: int) -> ValueFeatures:
    """Return the value features of `seat`, using `workspace` as temporary storage."""
    workspace.trial_state = race
    trial_state, rig, team = workspace.trial_state, race.rigs[seat], race.teams[seat]
    trial_state.player = seat  # The scripted policy's evaluation applies to the deciding seat.
    assess_position(trial_state, rules, workspace)
    is_racing = not rules.is_arena and not team.finished
    remaining_turns, wasted_turns = (
        _estimate_turns_to_finish(trial_state, rules, workspace) if is_racing else (0.0, 0.0)
    )
    turns_left, has_pending_move = _estimate_game_turns_left(race, rules), is_yet_to_move(race, seat)
    tempo_scale = 1 / math.sqrt(1 + turns_left)  # A lead matters more when fewer rolls remain.
    horizon_scale = min(turns_left / HORIZON_TURNS, 1.0)
    endgame_scale = 1 / (1 + turns_left)
    is_final_move = remaining_turns < FINAL_MOVE_TURNS
    inverse_health = 1 / max(rig.health, 1)
    return ValueFeatures(
        remaining_turns=-tempo_scale * remaining_turns,
        sqrt_remaining_turns=-math.sqrt(max(remaining_turns + 1 - has_pending_move, 0.0)) * is_racing,
        expected_waste=-tempo_scale * wasted_turns * (not is_final_move),
        final_move_waste=-wasted_turns * is_final_move,
        pending_move=tempo_scale * has_pending_move * is_racing,
        pending_final_move=1.0 * (is_final_move & has_pending_move & is_racing),
        nitro=tempo_scale * team.hand[Card.NITRO.value],
        handbrake=horizon_scale * team.hand[Card.HANDBRAKE.value],
        caltrops=horizon_scale * team.hand[Card.CALTROPS.value],
        oiled=-tempo_scale * rig.oiled,
        harpooned=-tempo_scale * rig.harpooned,
        inverse_health=-math.sqrt(horizon_scale) * inverse_health,
        health=horizon_scale * math.log(max(rig.health, 1)),
        patches=horizon_scale * inverse_health * team.hand[Card.FIELD_PATCH.value],
        cards=horizon_scale * count_cards(team),
        crew_size=horizon_scale * math.log(1 + count_bits(get_aboard_mask(team))),
        expected_damage=horizon_scale * find_best_gun(race, rules, seat)[1] / PROBABILITY_SCALE,
        threat=-math.log(1 + estimate_threat(trial_state, rules, workspace, rig.x, rig.y) / TURN_VALUE),
        late_kills=endgame_scale * team.kills,
        late_round_limit_winner=endgame_scale * (rules.round_limit_winner == rules.sides[seat]),
    )


@kernel
def _compute_seat_logit(race: RaceState, rules: Rules, workspace: Workspace, seat: int) -> float:
    if race.over:  # Only the first seat of a side gets probability mass.
        for ally_seat in range(seat):
            if not are_enemies(rules, seat, ally_seat):
                return MIN_LOGIT
        return 0.0 if has_bit(find_winners(race, rules), seat) else MIN_LOGIT
    if race.phase == Phase.SHOP:
        return 0.0
    if not is_contender(race, rules, seat):
        return MIN_LOGIT
    return compute_logit(
        compute_features(race, rules, workspace, seat), ARENA_WEIGHTS if rules.is_arena else CIRCUIT_WEIGHTS
    )


@kernel
def evaluate_position(race: RaceState, rules: Rules, workspace: Workspace, probabilities: WinProbabilities) -> None:
    """Write each seat's win probability, summed over its side, to `probabilities`."""
    seat_probabilities = _allocate_probabilities()
    for seat in get_seat_range(rules):
        seat_probabilities.seats[seat] = _compute_seat_logit(race, rules, workspace, seat)
    apply_softmax(seat_probabilities, rules.players)
    for seat in get_seat_range(rules):
        probabilities.seats[seat] = 0.0
        for other_seat in get_seat_range(rules):
            probabilities.seats[seat] += seat_probabilities.seats[other_seat] * (
                not are_enemies(rules, seat, other_seat)
            )
