"""The successors of many games: each outcome of each legal action, with its probability."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel.compiler import compile_function, run_compiled
from raskoll_env.core.kernel.expansion import ExpansionProgress, Transition, expand_slots, merge_transitions
from raskoll_env.core.kernel.successors import MAX_PATHS, DiceEnumerator, EnumerationStatus
from raskoll_env.core.runtime.engine import Engine, Float32Array, Int8Array
from raskoll_env.core.runtime.monitoring import record_steps
from raskoll_env.core.runtime.threads import run_in_threads
from raskoll_env.core.validation.arguments import Int64Array
from raskoll_env.core.validation.memory import check_memory

DEFAULT_MIN_PROBABILITY = 0.004
DEFAULT_CHUNK_SIZE = 4096  # successors; enough to hide the cost of a Python call, and few enough to stay in cache
UNCHECKED_BYTES = 1 << 28  # of successors that may accumulate between checks of the available memory


class Successors(NamedTuple):
    """The result of `Batch.expand`. Each array has one row for each outcome of each legal action.

    Attributes:
        slot: The expanded slot, `int64`.
        action: The action taken, `int64`.
        probability: The outcome's probability, `float64`. It sums to 1 for each slot and action.
        obs: What the next player sees, `int8`, shaped as a row of `Batch.obs`.
        player: The seat that decides next, `int64`.
        done: Whether the game has ended.
        rewards: Each seat's return if the game has ended, and otherwise 0. `float32`, of shape `(rows, players)`.
    """

    slot: Int64Array
    action: Int64Array
    probability: NDArray[np.float64]
    obs: Int8Array
    player: Int64Array
    done: NDArray[np.bool_]
    rewards: Float32Array


class SuccessorChunk(NamedTuple):
    """All the successors of some consecutive rows. The next chunk overwrites it.

    Attributes:
        engine: Holds the successors' positions. Their dice and legal actions are not set.
        transitions: A `Transition` record for each successor, ordered by row and then by action.
        slot_indices: The slot of `engine` that each transition reaches.
    """

    engine: Engine
    transitions: NDArray[Any]
    slot_indices: Int64Array


class _Buffers:
    """The memory of one expansion."""

    def __init__(self, state_dtype: np.dtype[Any], min_probability: float, capacity: int) -> None:
        self.enumerator = DiceEnumerator(min_probability)
        self.scratch = np.zeros(2, state_dtype)
        self.resize(capacity)

    def resize(self, capacity: int) -> None:
        self.raw_states = np.zeros((capacity, self.scratch.itemsize), np.uint8)
        self.transitions = np.zeros(capacity, get_dtype(Transition))


@lru_cache(maxsize=8)
def _get_buffer_pool(state_dtype: np.dtype[Any], min_probability: float, capacity: int) -> list[_Buffers]:
    return []


@contextmanager
def _acquire_buffers(state_dtype: np.dtype[Any], min_probability: float, capacity: int) -> Iterator[_Buffers]:
    buffer_pool = _get_buffer_pool(state_dtype, min_probability, capacity)
    try:
        buffers = buffer_pool.pop()
    except IndexError:
        buffers = _Buffers(state_dtype, min_probability, capacity)
    yield buffers
    buffer_pool.append(buffers)


def iterate_successors(
    engine: Engine, slot_indices: Int64Array, min_probability: float, chunk_size: int = DEFAULT_CHUNK_SIZE
) -> Iterator[SuccessorChunk]:
    """Yield the successors of the live games in `slot_indices`, about `chunk_size` at a time.

    Sampled dice derive from each slot's `stream` and `episode`.

    Raises:
        ValueError: An action has more than `MAX_PATHS` outcomes that are not rarer than `min_probability`.
    """
    with _acquire_buffers(engine.states.dtype, min_probability, chunk_size) as buffers:
        yield from _fill_buffers(engine, slot_indices, buffers)


def _fill_buffers(engine: Engine, slot_indices: Int64Array, buffers: _Buffers) -> Iterator[SuccessorChunk]:
    ruleset, progress_records = engine.ruleset, np.zeros(1, get_dtype(ExpansionProgress))
    progress, successor_engine = progress_records[0], engine.with_states(buffers.raw_states)
    while progress["row"] < len(slot_indices):
        kernel_inputs = engine.states, engine.rule_records, slot_indices, buffers.enumerator.tree, buffers.scratch
        kernel_arguments = *kernel_inputs, successor_engine.states, buffers.transitions, progress_records
        status = compile_function(expand_slots, kernel_arguments, ruleset.spec.kernels, "expansion kernels")(
            *kernel_arguments
        )
        if status == EnumerationStatus.NEW_QUERY:
            buffers.enumerator.add_open_query()
        elif status == EnumerationStatus.TOO_MANY_PATHS:
            action = ruleset.format_action(int(progress["action"]))
            raise ValueError(f"action {action} has over {MAX_PATHS:,} outcomes; raise min_probability to sample them")
        elif progress["successor_count"]:
            record_steps(ruleset.spec, progress["successor_count"])
            transitions = buffers.transitions[: progress["successor_count"]]
            state_words, first_word = buffers.raw_states.view(np.uint64), ruleset.position_bytes.start // 8
            transitions = transitions[: run_compiled(merge_transitions, state_words, first_word, transitions)]
            yield SuccessorChunk(successor_engine, transitions, transitions["successor"].copy())
            progress["successor_count"] = 0
        elif status == EnumerationStatus.FOUND:
            buffers.resize(2 * len(buffers.transitions))
            successor_engine = engine.with_states(buffers.raw_states)


def list_successors(engine: Engine, min_probability: float, thread_count: int) -> Successors:
    """Return the successors of every live game of `engine`, computed on `thread_count` threads."""
    if isinstance(min_probability, bool) or not isinstance(min_probability, Real) or not 0 <= min_probability <= 1:
        raise ValueError(f"min_probability must be a number from 0 to 1, not {min_probability!r}")
    parts_by_first_slot: dict[int, list[Successors]] = {}

    def expand_rows(row_slice: slice) -> None:
        slot_indices, byte_count = engine.all_slots[row_slice], 0
        successor_chunks = parts_by_first_slot[row_slice.start or 0] = []
        for chunk in iterate_successors(engine, slot_indices, float(min_probability)):
            successor_chunks.append(_describe_chunk(chunk, slot_indices))
            checked_bytes, byte_count = byte_count, byte_count + sum(array.nbytes for array in successor_chunks[-1])
            if byte_count // UNCHECKED_BYTES > checked_bytes // UNCHECKED_BYTES:  # concatenation doubles the memory
                check_memory(thread_count * byte_count, "joining the successors so far", "expand fewer slots")

    run_in_threads(expand_rows, len(engine), thread_count)
    empty_chunk = SuccessorChunk(engine, np.zeros(0, get_dtype(Transition)), engine.all_slots[:0])
    successor_chunks = [part for _, thread_parts in sorted(parts_by_first_slot.items()) for part in thread_parts]
    return Successors._make(
        map(np.concatenate, zip(_describe_chunk(empty_chunk, engine.all_slots), *successor_chunks, strict=True))
    )


def _describe_chunk(chunk: SuccessorChunk, parent_slots: Int64Array) -> Successors:
    engine, transitions, slot_indices = chunk
    done_flags = engine.over[slot_indices]
    rewards = np.zeros((len(done_flags), engine.ruleset.player_count), np.float32)
    rewards[done_flags] = engine.compute_scores(slot_indices[done_flags])
    return Successors(
        slot=parent_slots[transitions["row"]],
        action=transitions["action"].copy(),
        probability=transitions["probability"].copy(),
        obs=engine.reshape_observations(engine.observe_slots(slot_indices)[0]),
        player=engine.player[slot_indices].astype(np.int64),
        done=done_flags,
        rewards=rewards,
    )
