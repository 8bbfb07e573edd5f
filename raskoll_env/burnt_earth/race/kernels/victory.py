"""End conditions: crossing the finish line, eliminating all other sides, and the round limit."""

from raskoll_env.burnt_earth.kernels.catalogue import Role
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, find_marked_tokens
from raskoll_env.burnt_earth.race.event_types import EventType
from raskoll_env.burnt_earth.race.kernels.ability_effects import resolve_removal_triggers
from raskoll_env.burnt_earth.race.kernels.cards import discard_hand
from raskoll_env.burnt_earth.race.kernels.damage import resolve_explosions
from raskoll_env.burnt_earth.race.kernels.random_events import add_lap_tokens
from raskoll_env.burnt_earth.race.kernels.ranking import find_winners
from raskoll_env.burnt_earth.race.kernels.rigs import emit_rig_event, get_seat_range, is_running
from raskoll_env.burnt_earth.race.state import Ending, Phase, RaceState, Rules
from raskoll_env.core.abilities.terms import Trigger
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import MAX_PLAYERS, StepContext


@kernel
def clear_turn(race: RaceState, rules: Rules) -> None:
    """Reset `race.turn` and every token's `crossed` mark."""
    race.turn = rules.opening.turn
    token_mask = find_marked_tokens(race.terrain)
    while token_mask:
        race.terrain.tokens[find_lowest_bit(token_mask)].crossed = 0
        token_mask &= token_mask - 1


@kernel
def clear_order(race: RaceState) -> None:
    """Empty the turn order."""
    race.order_length = race.next_order_index = 0
    for index in range(MAX_PLAYERS):
        race.order[index] = 0


@kernel
def has_any_finished(race: RaceState, rules: Rules) -> bool:
    """Return whether any seat has crossed the finish line."""
    has_finished = False
    for seat in get_seat_range(rules):
        has_finished |= race.teams[seat].finished
    return has_finished


@kernel
def end_game(race: RaceState, rules: Rules, context: StepContext, ending: Ending) -> None:
    """End the game with `ending`, or with `FINISH_LINE` if any seat has finished, and emit the result event."""
    race.ending = Ending.FINISH_LINE if has_any_finished(race, rules) else ending
    race.over, race.phase, race.player = True, Phase.OVER, 0
    clear_turn(race, rules)
    clear_order(race)
    emit_event(context, EventType.RESULT, find_winners(race, rules) if context.logging_enabled else 0, race.ending)


@kernel
def count_running_sides(race: RaceState, rules: Rules) -> int:
    """Return the number of sides that have a running rig."""
    side_mask = 0
    for seat in get_seat_range(rules):
        side_mask |= is_running(race.rigs[seat]) << rules.sides[seat]
    return count_bits(side_mask)


@kernel
def resolve_eliminations(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Resolve all explosions, give the stopped rigs one elimination rank, and end the game below two sides."""
    resolve_explosions(race, rules, context)
    if rules.catalogue.abilities.with_trigger[Trigger.REMOVED.value]:
        resolve_removal_triggers(race, rules, context)
    race.has_pending_eliminations, elimination_rank = False, 1
    for seat in get_seat_range(rules):
        elimination_rank = max(elimination_rank, race.teams[seat].out + 1)
    for seat in get_seat_range(rules):
        team = race.teams[seat]
        if not is_running(race.rigs[seat]) and not team.out:
            team.out = elimination_rank
            team.last_progress = team.last_progress if team.finished else race.rigs[seat].progress
            discard_hand(team)
            if team.boarded != NO_INDEX:
                team.crew.members[Role.PASSENGER.value].status, team.boarded = CrewStatus.ADRIFT, NO_INDEX
    side_count = count_running_sides(race, rules)
    if side_count < 2:
        end_game(race, rules, context, Ending.LAST_STANDING if side_count else Ending.NOBODY_LEFT)


@kernel
def update_laps(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Finish the active rig if it has completed `rules.laps`, or add tokens if it is first to end an earlier lap."""
    seat = race.turn.seat
    rig, team = race.rigs[seat], race.teams[seat]
    if rig.lap >= rules.laps and not team.finished:
        team.finished, team.last_progress = True, rig.progress
        emit_rig_event(race, context, EventType.LAP, seat, rules.laps, True)
        if not rules.finishes_at_round_end:
            end_game(race, rules, context, Ending.FINISH_LINE)
    elif race.laps_led < rig.lap < rules.laps:
        race.laps_led = rig.lap
        emit_rig_event(race, context, EventType.LAP, seat, rig.lap, False)
        add_lap_tokens(race, rules, context)
