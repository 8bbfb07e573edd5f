"""Tactical Cards: dealing, determinization and card effects."""

from raskoll_env.burnt_earth.kernels.geometry import rotate_heading
from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race.event_types import EventType, HealingSource
from raskoll_env.burnt_earth.race.kernels.damage import heal_rig
from raskoll_env.burnt_earth.race.kernels.hazards import drop_token_behind
from raskoll_env.burnt_earth.race.kernels.movement import start_manoeuvre
from raskoll_env.burnt_earth.race.kernels.rigs import emit_rig_event, get_seat_range, get_star_code
from raskoll_env.burnt_earth.race.kernels.trajectories import STRAIGHT_MANOEUVRE
from raskoll_env.burnt_earth.race.state import CARD_COUNT, Card, Phase, RaceState, Rules, Team
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.dice import roll_index
from raskoll_env.core.kernel.events import ALL_SEATS, emit_private_event
from raskoll_env.core.kernel.step_context import MAX_PLAYERS, StepContext

# The heading change of each Handbrake choice, in eighths of a turn to the left.
HANDBRAKE_TURNS = (1, -1, 2, -2)


@kernel
def count_cards(team: Team) -> int:
    """Return the number of cards in the hand of `team`."""
    card_count = 0
    for card in range(CARD_COUNT):
        card_count += team.hand[card]
    return card_count


@kernel
def discard_hand(team: Team) -> None:
    """Empty the hand of `team`."""
    for card in range(CARD_COUNT):
        team.hand[card] = 0


@kernel
def deal_cards(race: RaceState, rules: Rules, context: StepContext, seat: int, card_count: int) -> None:
    """Deal `card_count` cards to `seat`, each drawn uniformly with replacement."""
    for _ in range(card_count):
        card = roll_index(context, CARD_COUNT)
        race.teams[seat].hand[card] += 1
        audience_mask = ALL_SEATS if rules.has_open_hands else 1 << seat
        emit_private_event(
            context, audience_mask, EventType.DEAL, seat + MAX_PLAYERS * get_star_code(race.rigs[seat]), card, 0, 0
        )


@kernel
def determinize(race: RaceState, rules: Rules, context: StepContext, seat: int) -> None:
    """Replace each hand that is hidden from `seat` with random cards of the same count."""
    for other_seat in get_seat_range(rules):
        if other_seat != seat and not rules.has_open_hands:
            card_count = count_cards(race.teams[other_seat])
            discard_hand(race.teams[other_seat])
            deal_cards(race, rules, context, other_seat, card_count)


@kernel
def play_card(race: RaceState, rules: Rules, context: StepContext, choice_index: int) -> None:
    """Discard the card that `choice_index` selects from the active seat's hand, and apply its effect."""
    turn, rig, card = race.turn, race.rigs[race.turn.seat], min(choice_index, Card.HANDBRAKE.value)
    race.teams[turn.seat].hand[card] -= 1
    if card == Card.HANDBRAKE:
        rig.heading = rotate_heading(rig.heading, HANDBRAKE_TURNS[choice_index - card])
    emit_rig_event(race, context, EventType.CARD, turn.seat, card, rig.heading)
    if card == Card.NITRO:
        turn.start_x, turn.start_y, turn.start_progress = rig.x, rig.y, rig.progress
        turn.speed, turn.travelled, turn.halted = rules.nitro_distance, 0, False
        start_manoeuvre(race, context, STRAIGHT_MANOEUVRE)
    elif card == Card.FIELD_PATCH:
        heal_rig(race, context, turn.seat, rules.patch_heal, HealingSource.FIELD_PATCH)
    elif card == Card.DEAD_EYE:
        race.phase = Phase.DEAD_EYE
    elif card == Card.CALTROPS:
        drop_token_behind(race, rules, context, TokenKind.SPIKE_STRIP)
    elif card == Card.EVASIVE:
        rig.evading = True
