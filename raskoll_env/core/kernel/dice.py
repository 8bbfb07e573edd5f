"""Random streams and dice.

Rules roll through queries, which return only what the rule distinguishes. Successor enumeration then branches on each
result of a query, and not on each combination of faces.
"""

import numpy as np

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import count_bits, find_nth_bit
from raskoll_env.core.kernel.event_log import log_face, log_query
from raskoll_env.core.kernel.step_context import RngState, StepContext

D6 = 6

# SplitMix64 hashes a counter, so the state of a stream is one 64-bit word.
RNG_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mix_bits(word: RngState) -> RngState:
    """Return the SplitMix64 hash of the 64-bit `word`."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def derive_stream(stream: RngState, child_index: int) -> RngState:
    """Return the initial state of child number `child_index` of `stream`. Adjacent inputs give unrelated streams."""
    return mix_bits(mix_bits(stream + RNG_INCREMENT) + np.uint64(child_index))


@kernel
def seed_rng_streams(context: StepContext, key: RngState) -> None:
    """Store `key` in `context`, and derive the dice and sampling streams from it."""
    context.key = key
    context.dice_rng = derive_stream(key, 0)
    context.sampling_rng = derive_stream(key, 1)


@kernel
def random_below(stream: RngState, upper_bound: int) -> int:
    """Return an integer from 0 to `upper_bound - 1`, determined by the state `stream`, which is not advanced."""
    scaled_bits = (mix_bits(stream) >> np.uint64(32)) * np.uint64(upper_bound)
    return np.int64(scaled_bits >> np.uint64(32))  # type: ignore[return-value]


@kernel
def sample_index(context: StepContext, option_count: int) -> int:
    """Return an integer from 0 to `option_count - 1` from the sampling stream. The dice are unaffected."""
    context.sampling_rng += RNG_INCREMENT
    return random_below(context.sampling_rng, option_count)


@kernel
def roll_die(context: StepContext, side_count: int) -> int:
    """Roll one die with `side_count` faces and return the face, from 1."""
    context.dice_rng += RNG_INCREMENT
    face = 1 + random_below(context.dice_rng, side_count)
    return log_face(context, side_count, face) if context.logging_enabled else face


@kernel
def roll_clamped_sum(
    context: StepContext, sides: int, added_dice: int, subtracted_dice: int, low: int, high: int
) -> int:
    """Return the sum of `added_dice` dice minus the sum of `subtracted_dice` dice, clamped from `low` to `high`.

    The added dice are rolled first, and each die has `sides` faces.
    """
    if context.logging_enabled:
        log_query(context, sides, added_dice, subtracted_dice, low, high)
    face_sum = 0
    for die_index in range(added_dice + subtracted_dice):
        face = roll_die(context, sides)
        face_sum += face if die_index < added_dice else -face
    return min(max(face_sum, low), high)


@kernel
def roll_index(context: StepContext, option_count: int) -> int:
    """Return an integer from 0 to `option_count - 1`, by a die with that many sides. One option needs no roll."""
    return roll_clamped_sum(context, option_count, 1, 0, 1, option_count) - 1 if option_count > 1 else 0


@kernel
def roll_set_bit(context: StepContext, bit_set: int) -> int:
    """Roll one die with a face for each set bit of `bit_set`, and return the index of the selected bit."""
    return find_nth_bit(bit_set, roll_index(context, count_bits(bit_set)))


@kernel
def roll_at_least(context: StepContext, dice_count: int, target: int) -> bool:
    """Return whether the sum of `dice_count` d6 is at least `target`."""
    return roll_clamped_sum(context, D6, dice_count, 0, target - 1, target) == target


@kernel
def roll_opposed(context: StepContext, own_dice: int, opponent_dice: int, bonus: int) -> int:
    """Return 1 if `own_dice` d6 plus `bonus` exceed `opponent_dice` d6, 0 for a tie, and -1 otherwise."""
    return roll_clamped_sum(context, D6, own_dice, opponent_dice, -1 - bonus, 1 - bonus) + bonus


@kernel
def win_roll_off(context: StepContext) -> bool:
    """Roll one d6 for each side, re-rolling ties, and return whether the first side wins.

    After a second tie a single d6 decides on 4+, which keeps the odds even and bounds the number of rolls.
    """
    for _ in range(2):
        roll_margin = roll_opposed(context, 1, 1, 0)
        if roll_margin != 0:
            return roll_margin > 0
    return roll_at_least(context, 1, 4)
