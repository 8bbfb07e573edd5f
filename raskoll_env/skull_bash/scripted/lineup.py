"""`Lineup`: the Bashers of one state as SIMD vectors and bit sets, from which the bot computes its evaluation."""

from typing import NamedTuple

from raskoll_env.core.abilities.terms import Modifier
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import SimdVector, get_byte_lane_indices, pack_lane_bits, select_where
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.skull_bash.kernels.abilities import get_move
from raskoll_env.skull_bash.kernels.adjacency import (
    compute_distances,
    find_engaged_bashers,
    load_bashers,
    look_up_stats,
)
from raskoll_env.skull_bash.kernels.movement import find_contesting_bashers
from raskoll_env.skull_bash.kernels.rounds import find_all_ready_bashers
from raskoll_env.skull_bash.state import (
    NO_BASHER,
    BasherFields,
    BasherStatus,
    BasherVectors,
    PitState,
    Rules,
    get_all_indices,
    get_team_bits,
    is_standing,
)


class Lineup(NamedTuple):
    """The Bashers of both sides."""

    bashers: BasherVectors
    skull_distances: SimdVector
    moves: SimdVector  # the Mv stat
    holder_index: int  # the Basher on the Skull's square, which need not carry it, or `NO_BASHER`
    standing: int  # bit set
    contesting: int  # bit set of the Bashers that would contest a move
    engaged: int  # with `threatened`, the result of `find_engaged_bashers` for `contesting`
    threatened: int
    ready: int  # bit set of the Bashers that can activate now
    pending: int  # bit set of the Bashers that will still activate in this round, some after recovering
    next_round: int  # bit set of the Bashers that will be able to activate in the next round


@kernel
def acts_next_round(rules: Rules, basher: BasherFields) -> bool:
    """Return whether `basher` will be able to activate in the next round."""
    will_recover = basher.recovering != 0 if rules.is_league else basher.activated == 0
    return (basher.status == BasherStatus.IN_PLAY) & ((basher.tokens == 0) | will_recover)


@kernel
def build_lineup(state: PitState, rules: Rules, side: int) -> Lineup:
    """Return the lineup of `state`, during the turn of `side`."""
    bashers = load_bashers(state)
    skull_distances = compute_distances(rules, bashers, state.skull)
    holder_bits = pack_lane_bits(skull_distances == 0)
    pending_bashers = ready_bashers = find_all_ready_bashers(state, rules, bashers)
    if rules.is_league and not state.second_turn:
        pending_bashers |= pack_lane_bits(bashers.recovering) & get_team_bits(rules, 1 - side)
    contesting_bashers = find_contesting_bashers(rules, bashers)
    engaged, threatened = find_engaged_bashers(state, rules, bashers, contesting_bashers)
    moves = look_up_stats(rules.archetype_columns.move, bashers.archetype)
    if rules.abilities.with_modifier[Modifier.MOVE.value]:
        for basher_index in get_all_indices(rules):
            moves = select_where(get_byte_lane_indices() == basher_index, get_move(state, rules, basher_index), moves)
    return Lineup(
        bashers,
        skull_distances,
        moves,
        find_lowest_bit(holder_bits) if holder_bits else NO_BASHER,
        pack_lane_bits(is_standing(bashers)),
        contesting_bashers,
        engaged,
        threatened,
        ready_bashers,
        pending_bashers,
        pack_lane_bits(acts_next_round(rules, bashers)),
    )
