"""Set-up before round 1: rubble, the draft and deployment."""

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import count_bits, find_nth_bit
from raskoll_env.core.kernel.dice import roll_at_least, roll_index, roll_set_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.draft import find_legal_picks
from raskoll_env.skull_bash.kernels.grid import (
    NO_SQUARE,
    encode_square,
    get_row,
    get_row_width,
    get_x,
    is_rubble,
    orient_square,
)
from raskoll_env.skull_bash.kernels.rounds import begin_round, roll_initiative
from raskoll_env.skull_bash.state import (
    NO_BASHER,
    BasherStatus,
    EventType,
    Phase,
    PitState,
    Rules,
    SetupMethod,
    get_team_indices,
)


@kernel
def find_first_with_status(state: PitState, rules: Rules, side: int, status: BasherStatus) -> int:
    """Return the lowest index of a Basher of `side` that has `status`, or `NOBODY`."""
    for basher_index in get_team_indices(rules, side):
        if state.bashers[basher_index].status == status:
            return basher_index
    return NO_BASHER


@kernel
def find_free_columns(state: PitState, rules: Rules, side: int, y: int) -> int:
    """Return the bit set of the free x coordinates in row `y` of the start zone, both relative to `side`."""
    free_columns = (1 << get_row_width(rules, y)) - 1
    for basher_index in get_team_indices(rules, side):
        square = orient_square(rules, side, state.bashers[basher_index].square)
        if state.bashers[basher_index].square != NO_SQUARE and get_row(square) == y:
            free_columns &= ~(1 << get_x(rules, square))
    return free_columns


@kernel
def _place_random_rubble(state: PitState, rules: Rules, context: StepContext) -> None:
    """Sample half of the rubble in one half of the midfield, and mirror it by a 180-degree rotation."""
    for rubble_index in range(rules.random_rubble_count // 2):
        skip_count = roll_index(context, rules.midfield_size // 2 - rubble_index)
        x, y = -1, rules.start_rows
        while skip_count >= 0:
            x, y = (x + 1, y) if x + 1 < get_row_width(rules, y) else (0, y + 1)
            skip_count -= not is_rubble(state, encode_square(rules, x, y))
        insertion_index = rubble_index
        while insertion_index > 0 and state.rubble[insertion_index - 1] > encode_square(rules, x, y):
            state.rubble[insertion_index] = state.rubble[insertion_index - 1]
            insertion_index -= 1
        state.rubble[insertion_index], state.rubble_count = encode_square(rules, x, y), rubble_index + 1
    for rubble_index in range(rules.random_rubble_count // 2 - 1, -1, -1):
        state.rubble[state.rubble_count] = orient_square(rules, 1, state.rubble[rubble_index])
        state.rubble_count += 1


@kernel
def _roll_start_square(state: PitState, rules: Rules, context: StepContext, side: int) -> int:
    free_count = 0
    for y in range(rules.start_rows):
        free_count += count_bits(find_free_columns(state, rules, side, y))
    skip_count, y = roll_index(context, free_count), 0
    while skip_count >= count_bits(find_free_columns(state, rules, side, y)):
        skip_count -= count_bits(find_free_columns(state, rules, side, y))
        y += 1
    return encode_square(rules, find_nth_bit(find_free_columns(state, rules, side, y), skip_count), y)


@kernel
def _assign_archetype(state: PitState, basher_index: int, archetype: int) -> None:
    state.bashers[basher_index].status, state.bashers[basher_index].archetype = BasherStatus.WAITING, archetype


@kernel
def _assign_square(state: PitState, rules: Rules, basher_index: int, relative_square: int) -> None:
    square = orient_square(rules, state.player, relative_square)
    state.bashers[basher_index].status, state.bashers[basher_index].square = BasherStatus.IN_PLAY, square


@kernel
def _advance_setup_turn(state: PitState, rules: Rules, status: BasherStatus) -> int:
    """Switch player if the opponent has a Basher with `status`, and return the player's first such Basher."""
    if find_first_with_status(state, rules, 1 - state.player, status) != NO_BASHER:
        state.player = 1 - state.player
    return find_first_with_status(state, rules, state.player, status)


@kernel
def _continue_setup(state: PitState, rules: Rules, context: StepContext) -> None:
    """Draft and deploy automatically, alternating sides, until a player must decide or round 1 begins."""
    automatic_setup = False
    while state.phase == Phase.DRAFT:
        basher_index = _advance_setup_turn(state, rules, BasherStatus.ABSENT)
        if basher_index == NO_BASHER:
            state.phase = Phase.DEPLOY
        elif rules.draft_method == SetupMethod.CHOOSE:
            return
        else:
            _assign_archetype(state, basher_index, roll_set_bit(context, find_legal_picks(state, rules)))
            automatic_setup = True
    while state.phase == Phase.DEPLOY:
        basher_index = _advance_setup_turn(state, rules, BasherStatus.WAITING)
        if basher_index == NO_BASHER or rules.deploy_method == SetupMethod.CHOOSE:
            break
        square = rules.formation[basher_index % rules.team_size]
        if rules.deploy_method == SetupMethod.RANDOM:
            square = _roll_start_square(state, rules, context, state.player)
        _assign_square(state, rules, basher_index, square)
        automatic_setup = True
    if automatic_setup:
        emit_event(context, EventType.TEAMS, 0)
    if find_first_with_status(state, rules, state.player, BasherStatus.WAITING) == NO_BASHER:
        roll_initiative(state, context)
        if not rules.is_league:
            begin_round(state, rules, context, state.player)


@kernel
def start_game(state: PitState, rules: Rules, context: StepContext) -> None:
    """Toss a coin for the side that drafts and deploys first, place the rubble, and run to the first decision."""
    first_side = 0 if roll_at_least(context, 1, 4) else 1
    if rules.draft_method == SetupMethod.CHOOSE or rules.deploy_method == SetupMethod.CHOOSE:
        emit_event(context, EventType.TOSS, first_side)
    _place_random_rubble(state, rules, context)
    state.player = 1 - first_side
    _continue_setup(state, rules, context)


@kernel
def draft_basher(state: PitState, rules: Rules, context: StepContext, archetype: int) -> None:
    """Assign `archetype` to the player's next undrafted Basher, and continue the set-up."""
    basher_index = find_first_with_status(state, rules, state.player, BasherStatus.ABSENT)
    _assign_archetype(state, basher_index, archetype)
    emit_event(context, EventType.DRAFT, basher_index, archetype)
    _continue_setup(state, rules, context)


@kernel
def place_basher(state: PitState, rules: Rules, context: StepContext, x: int, y: int) -> None:
    """Deploy the player's next Basher at `x`, `y`, relative to its side, and continue the set-up."""
    basher_index = find_first_with_status(state, rules, state.player, BasherStatus.WAITING)
    _assign_square(state, rules, basher_index, encode_square(rules, x, y))
    emit_event(context, EventType.PLACE, basher_index, state.bashers[basher_index].square)
    _continue_setup(state, rules, context)
