"""The scripted decision of the Action Phase: the best attack compared with cards and support actions."""

from raskoll_env.burnt_earth.kernels.catalogue import Effect, Role
from raskoll_env.burnt_earth.kernels.geometry import INCH, rotate_heading
from raskoll_env.burnt_earth.race.kernels.cards import HANDBRAKE_TURNS
from raskoll_env.burnt_earth.race.kernels.rigs import get_effect
from raskoll_env.burnt_earth.race.kernels.trajectories import (
    STRAIGHT_MANOEUVRE,
    find_nearby_objects,
    get_end_pose,
    trace_manoeuvre,
)
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.attack_evaluation import (
    clear_shot_values,
    evaluate_dropped_token,
    evaluate_trial_attacks,
    find_best_attack,
)
from raskoll_env.burnt_earth.race.scripted.move_evaluation import evaluate_destination, evaluate_path
from raskoll_env.burnt_earth.race.scripted.move_table import evaluate_pose
from raskoll_env.burnt_earth.race.scripted.objectives import choose_route
from raskoll_env.burnt_earth.race.scripted.resource_values import (
    compute_die_probability,
    compute_threat_penalty,
    estimate_threat,
    evaluate_healing,
    evaluate_scrap,
)
from raskoll_env.burnt_earth.race.scripted.weights import MIN_VALUE, PROBABILITY_SCALE
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace
from raskoll_env.burnt_earth.race.state import ActionType, Card, Phase, RaceState, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import extract_lane, get_lane_indices
from raskoll_env.core.kernel.legal_actions import is_legal_action
from raskoll_env.core.kernel.step_context import StepContext

TYPICAL_HIT_FACES = 3  # A typical shot hits on 4+, so a penalty of 1 prevents a third of the hits.


@kernel
def _evaluate_relocation(
    race: RaceState, rules: Rules, workspace: Workspace, x: int, y: int, heading: int, action_cost: int
) -> int:
    """Return the gain from moving to (`x`, `y`, `heading`) minus `action_cost`, or 0 if there is none.

    A move must have a static gain as well as one with lookahead.
    """
    rig = race.rigs[race.player]
    if x != rig.x or y != rig.y:
        action_cost += compute_threat_penalty(rules, workspace, estimate_threat(race, rules, workspace, x, y))
        action_cost -= compute_threat_penalty(rules, workspace, estimate_threat(race, rules, workspace, rig.x, rig.y))
    if evaluate_pose(race, rules, workspace, x, y, heading) - workspace.pose_value <= action_cost:
        return 0
    if workspace.destination_value == MIN_VALUE:
        workspace.destination_value = evaluate_destination(race, rules, workspace, rig.x, rig.y, rig.heading, MIN_VALUE)
    min_value = workspace.destination_value + action_cost
    return max(evaluate_destination(race, rules, workspace, x, y, heading, min_value) - min_value, 0)


@kernel
def _evaluate_nitro(race: RaceState, rules: Rules, workspace: Workspace) -> int:
    """Return the gain from Nitro beyond `MIN_NITRO_GAIN_PERCENT` of its distance."""
    seat, rig, speed = race.player, race.rigs[race.player], rules.nitro_distance
    nearby_objects = find_nearby_objects(race, rules, seat, rig.x, rig.y, speed * INCH)
    zero_lanes = 0 * get_lane_indices()  # With vectors, all callers share one compiled `trace_manoeuvre`.
    manoeuvres = zero_lanes + STRAIGHT_MANOEUVRE
    move = trace_manoeuvre(race, rules, seat, nearby_objects, rig.x, rig.y, rig.heading, zero_lanes + speed, manoeuvres)
    action_cost = speed * INCH * workspace.distance_value * weights.MIN_NITRO_GAIN_PERCENT // 100
    action_cost -= extract_lane(evaluate_path(race, rules, workspace, move, manoeuvres, 0), 0)
    x, y, heading = get_end_pose(move, 0)
    return _evaluate_relocation(race, rules, workspace, x, y, heading, action_cost)


@kernel
def _evaluate_cover(race: RaceState, rules: Rules, workspace: Workspace, cover_penalty: int) -> int:
    rig = race.rigs[race.player]
    threat_value = estimate_threat(race, rules, workspace, rig.x, rig.y) * weights.THREAT_PERCENT // 100
    return threat_value * min(cover_penalty, TYPICAL_HIT_FACES - 1) // TYPICAL_HIT_FACES - weights.CARD_COST


@kernel
def _evaluate_card(race: RaceState, rules: Rules, workspace: Workspace, choice_index: int) -> int:
    rig = race.rigs[race.player]
    if choice_index == Card.NITRO:
        return _evaluate_nitro(race, rules, workspace)
    if choice_index == Card.FIELD_PATCH:
        return evaluate_healing(race, rules, workspace, rules.patch_heal)
    if choice_index == Card.DEAD_EYE:
        workspace.trial_state = race
        workspace.trial_state.phase = Phase.DEAD_EYE
        clear_shot_values(workspace.shot_cache)
        return evaluate_trial_attacks(rules, workspace) - weights.CARD_COST
    if choice_index == Card.CALTROPS:
        return evaluate_dropped_token(race, rules, workspace) - weights.CARD_COST
    if choice_index == Card.EVASIVE:
        adds_cover = not get_effect(rig, Effect.ALWAYS_IN_COVER)
        return _evaluate_cover(race, rules, workspace, adds_cover * rules.catalogue.cover_penalty)
    heading = rotate_heading(rig.heading, HANDBRAKE_TURNS[choice_index - Card.HANDBRAKE.value])
    return _evaluate_relocation(race, rules, workspace, rig.x, rig.y, heading, weights.CARD_COST)


@kernel
def _evaluate_support_action(
    race: RaceState, rules: Rules, workspace: Workspace, action_type: int, choice_index: int
) -> int:
    rig = race.rigs[race.player]
    if action_type == ActionType.PLAY:
        return _evaluate_card(race, rules, workspace, choice_index)
    if action_type == ActionType.REPAIR:
        healing_value = evaluate_healing(race, rules, workspace, rules.repair_heal)
        return healing_value * compute_die_probability(rules.repair_target) // PROBABILITY_SCALE
    if action_type == ActionType.FIELD_REPAIR:
        healing_value = evaluate_healing(race, rules, workspace, get_effect(rig, Effect.FIELD_REPAIR))
        return healing_value * compute_die_probability(rules.field_repair_target) // PROBABILITY_SCALE
    if action_type == ActionType.TINKER:
        return evaluate_healing(race, rules, workspace, get_effect(rig, Effect.HEAL_BY_ENEMY))
    if action_type == ActionType.RELOAD:
        return weights.RELOAD_VALUE * workspace.combat_weight // 100
    if action_type == ActionType.RECRUIT:
        return weights.RECRUIT_VALUE * workspace.combat_weight // 100 + (choice_index == Role.GUNNER)
    if action_type == ActionType.SALVAGE:
        return evaluate_scrap(race, rules, rules.pile_scrap)
    return _evaluate_cover(race, rules, workspace, get_effect(rig, Effect.SMOKE))


@kernel
def choose_action(race: RaceState, rules: Rules, context: StepContext, workspace: Workspace) -> int:
    """Return the legal Action Phase action with the highest value, or `end` if no value is positive."""
    best_action, best_value = find_best_attack(race, rules, context, workspace)
    rig, hand = race.rigs[race.player], race.teams[race.player].hand
    if hand[Card.NITRO.value] or hand[Card.HANDBRAKE.value]:
        choose_route(race, rules, workspace)
        workspace.pose_value = evaluate_pose(race, rules, workspace, rig.x, rig.y, rig.heading)
        workspace.destination_value = MIN_VALUE
    for action in range(rules.first_action[ActionType.REPAIR.value], rules.first_action[ActionType.SHOP.value]):
        if is_legal_action(context, action):
            action_value = _evaluate_support_action(
                race, rules, workspace, rules.action_types[action], rules.action_choices[action]
            )
            if action_value > best_value:
                best_action, best_value = action, action_value
    return best_action
