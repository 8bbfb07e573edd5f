"""The start of moves and bonus moves, which sets the movement allowance."""

from raskoll_env.core.jit.records import kernel
from raskoll_env.skull_bash.state import NO_BASHER, Phase, PitState, Rules, get_side


@kernel
def begin_move(state: PitState, basher_index: int, move_allowance: int) -> None:
    """Start a move of `move_allowance` squares by `basher_index`, with no enemy contested yet."""
    state.mover, state.moves_left, state.contested = basher_index, move_allowance, 0


@kernel
def begin_bonus_move(state: PitState, rules: Rules, basher_index: int, move_allowance: int) -> None:
    """Start a bonus move of `move_allowance` squares by `basher_index`, whose side decides. Save an unstarted move."""
    state.phase, state.move_saved, state.player = (
        Phase.BONUS_MOVE,
        state.mover != NO_BASHER,
        get_side(rules, basher_index),
    )
    begin_move(state, basher_index, move_allowance)
