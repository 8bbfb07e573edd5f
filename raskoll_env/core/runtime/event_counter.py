"""`EventCounter`: the arrays into which kernels count each slot's events."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel.batch_loops import FIRST_SEAT_ROW
from raskoll_env.core.kernel.event_log import Log
from raskoll_env.core.presentation.text_format import get_enum_name
from raskoll_env.core.rules.game_spec import GameSpec
from raskoll_env.core.rules.ruleset import Ruleset

type Int32Array = NDArray[np.int32]


@lru_cache(maxsize=64)
def _tabulate_kind_indices(spec: GameSpec) -> Int32Array:
    """Return the index in `spec.event_kinds` of each event type, or -1 for a number that is not a type."""
    event_types = [event_type for enum_type in spec.event_types for event_type in enum_type]
    kind_indices = np.full(max(event_types, default=-1) + 1, -1, np.int32)
    for event_type in event_types:
        kind_indices[event_type] = spec.event_kinds.index(get_enum_name(type(event_type), event_type))
    return kind_indices


class EventCounter:
    """Counts of events by slot, by the seat whose action caused them, and by kind.

    Args:
        ruleset: Gives the game and the number of seats.
        slot_count: The number of slots.

    Attributes:
        counts: `(slots, 1 + seats, kinds)` int32. Row `SETUP_ROW` has the events before the first decision.
        logs_address: The address of a `Log` for each slot, which the loops take.
    """

    def __init__(self, ruleset: Ruleset, slot_count: int) -> None:
        self._ruleset, self._kind_indices = ruleset, _tabulate_kind_indices(ruleset.spec)
        kind_count = len(ruleset.spec.event_kinds)
        self.counts = np.zeros((slot_count, FIRST_SEAT_ROW + ruleset.player_count, kind_count), np.int32)
        self._logs = logs = np.zeros(slot_count, get_dtype(Log))
        logs["counts_address"] = self.counts.ctypes.data + self.counts.strides[0] * np.arange(slot_count)
        logs["kind_indices_address"] = self._kind_indices.ctypes.data
        logs["counted_type_count"], logs["kind_count"] = len(self._kind_indices), kind_count
        self.logs_address: int = logs.ctypes.data

    def __reduce__(self) -> tuple[Any, ...]:
        return EventCounter, (self._ruleset, len(self.counts)), self.counts  # a copy needs its own addresses

    def __setstate__(self, counts: Int32Array) -> None:
        self.counts[:] = counts
