"""Tracing: applying actions with an event log attached."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.kernel.event_log import LogBuffer
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.validation.arguments import Int64Array

LOG_ENTRIES_PER_ACTION = 16  # the initial capacity of a log, for events and for dice


class EventArrays(NamedTuple):
    """Events of many games in chronological order, one row for each."""

    slot_indices: Int64Array
    event_types: NDArray[np.int16]  # members of the game's own enum
    details: NDArray[np.int32]  # shape (events, 4)


def trace_actions(
    ruleset: Ruleset,
    rule_records: NDArray[Any],
    raw_states: NDArray[np.uint8],
    slot_indices: Int64Array,
    actions: Int64Array,
    forced_faces: Sequence[int] = (),
) -> tuple[NDArray[np.uint8], LogBuffer]:
    """Apply `actions[i]` to slot `slot_indices[i]` of a copy of `raw_states`, in order, with logging enabled.

    Returns:
        The copy, and a log of every event and die. If the log overflows, the actions are repeated with a larger one.
    """
    entry_capacity = face_capacity = LOG_ENTRIES_PER_ACTION * len(actions)
    while True:
        traced_states, event_log = raw_states.copy(), LogBuffer(entry_capacity, face_capacity, forced_faces)
        states = traced_states.view(ruleset.state_dtype)[:, 0]
        ruleset.loops.trace_actions(states, rule_records, slot_indices, actions, event_log.address)
        if not event_log.has_overflowed:
            return traced_states, event_log
        entry_capacity, face_capacity = event_log.header.entry_count, event_log.header.face_count
