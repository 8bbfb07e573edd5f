"""The log of events and dice that a traced step writes.

A game's state holds no log, so an untraced step pays only for testing one flag. To trace a step, the runtime repeats
it on a copy of the state that points to a `LogBuffer`. The log counts entries beyond its capacity, so the runtime can
detect an overflow and repeat the step with a larger buffer. A log can also count events by kind, which needs no buffer.
"""

import ctypes
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.jit.pointers import define_record_accessor
from raskoll_env.core.jit.records import Int8, Int16, Int32, Int64, Record, Row, cold_kernel, get_dtype, kernel
from raskoll_env.core.kernel.step_context import StepContext

MAX_DIE_SIDES = 2**15 - 1

UNLOGGED_DICE = -1
"""As `Log.open_query.sides`: dice were rolled while logging was suspended, so the outcomes cannot be enumerated."""


class DiceQuery(Record):
    """A roll as the rules use it: the sum of the added dice minus that of the subtracted dice, clamped to a range."""

    added_dice: Int8
    subtracted_dice: Int8
    sides: Int16
    low: Int16
    high: Int16


class LogEntry(Record):
    """One event."""

    event_type: Int16  # a member of the game's own enum
    audience: Int16  # bit set of the seats that may see the event
    row: Int32  # index of the action that caused it, among those traced together
    face_count: Int32  # dice rolled so far, including the event's own
    details: Annotated[Row[Int32], 4]


class DieFace(Record):
    """One rolled or forced die."""

    value: Int16


class Int32Element(Record):
    """One element of an int32 array."""

    value: Int32


class Log(Record):
    """The header of a `LogBuffer`, or one slot's part of an `EventCounter`."""

    entries_address: Int64  # of an array of `LogEntry`
    entry_capacity: Int64
    entry_count: Int64  # may exceed the capacity
    faces_address: Int64  # of an array of `DieFace`
    face_capacity: Int64
    face_count: Int64  # may exceed the capacity
    forced_count: Int64  # the first this many faces are inputs, and the rest are outputs
    counts_address: Int64  # of an int32 array with `kind_count` columns
    kind_indices_address: Int64  # of an int32 array with the column of each event type, or -1
    counted_type_count: Int32  # the length of that array; 0 if events are not counted
    kind_count: Int32
    row: Int32  # copied to each new entry, and the row in which its event is counted
    open_query: DiceQuery  # the first query that the forced faces do not determine; `sides` is 0 if there is none
    invalid_die_sides: Int16  # the sides of a die that was forced to a higher face, or 0


get_log_at = define_record_accessor(Log)
_get_entry_at = define_record_accessor(LogEntry)
_get_face_at = define_record_accessor(DieFace)
_get_int32_at = define_record_accessor(Int32Element)


@kernel
def get_log(context: StepContext) -> Log:
    """Return the log of a step that is being traced."""
    return get_log_at(context.log_address, 0)


@kernel
def attach_log(context: StepContext, log_address: int, row: int) -> None:
    """Send the next events and dice to the `Log` at `log_address`, with `row` as their `Log.row`."""
    context.log_address, context.logging_enabled = log_address, True
    get_log(context).row = row


@kernel
def detach_log(context: StepContext) -> None:
    """Stop logging. A state must not keep the address of a log, since the state may outlive it."""
    context.log_address, context.logging_enabled = 0, False


@kernel
def write_face(event_log: Log, index: int, face: int) -> None:
    """Store `face` as die number `index`, if the buffer is large enough."""
    if index < event_log.face_capacity:
        _get_face_at(event_log.faces_address, index).value = face


@cold_kernel
def log_event(
    context: StepContext,
    audience_mask: int,
    event_type: int,
    detail_0: int,
    detail_1: int,
    detail_2: int,
    detail_3: int,
) -> None:
    """Append an event with the details `detail_0` to `detail_3`."""
    event_log = get_log(context)
    if event_log.entry_count < event_log.entry_capacity:
        log_entry = _get_entry_at(event_log.entries_address, event_log.entry_count)
        log_entry.event_type, log_entry.audience, log_entry.row, log_entry.face_count = (
            event_type,
            audience_mask,
            event_log.row,
            event_log.face_count,
        )
        log_entry.details[0], log_entry.details[1], log_entry.details[2], log_entry.details[3] = (
            detail_0,
            detail_1,
            detail_2,
            detail_3,
        )
    event_log.entry_count += 1
    if 0 <= event_type < event_log.counted_type_count:
        kind_index = _get_int32_at(event_log.kind_indices_address, event_type).value
        if kind_index >= 0:
            _get_int32_at(event_log.counts_address, event_log.row * event_log.kind_count + kind_index).value += 1


@cold_kernel
def log_query(
    context: StepContext, side_count: int, added_dice: int, subtracted_dice: int, lower_bound: int, upper_bound: int
) -> None:
    """Store the query as `Log.open_query`, if it is the first that needs more dice than were forced."""
    event_log = get_log(context)
    dice_query = event_log.open_query
    if dice_query.sides == 0 and event_log.face_count + added_dice + subtracted_dice > event_log.forced_count:
        dice_query.sides, dice_query.added_dice, dice_query.subtracted_dice = side_count, added_dice, subtracted_dice
        dice_query.low, dice_query.high = lower_bound, upper_bound


@cold_kernel
def log_face(context: StepContext, side_count: int, face: int) -> int:
    """Append one die, and return its forced face if it has one, or else the rolled `face`."""
    log_query(context, side_count, 1, 0, 1, side_count)  # for a die that is rolled outside any query
    event_log = get_log(context)
    if event_log.face_count < event_log.forced_count:
        forced_face = _get_face_at(event_log.faces_address, event_log.face_count).value
        if forced_face <= side_count:
            face = forced_face
        else:
            event_log.invalid_die_sides = side_count
    write_face(event_log, event_log.face_count, face)
    event_log.face_count += 1
    return face


@kernel
def suspend_logging(context: StepContext) -> bool:
    """Stop logging events and forcing dice, and return the value with which to restore `context.logging_enabled`.

    This is for a step in which bots play a whole game. The outcomes of such a step cannot be enumerated.
    """
    was_enabled, context.logging_enabled = context.logging_enabled, False
    if was_enabled and get_log(context).open_query.sides == 0:  # an earlier open query is enumerated first
        get_log(context).open_query.sides = UNLOGGED_DICE
    return was_enabled


class LogBuffer:
    """Owns the memory of one log.

    Args:
        entry_capacity: The number of events to store.
        face_capacity: The number of dice to store, in addition to `forced_faces`.
        forced_faces: The faces of the first dice.

    Attributes:
        header: The `Log`, as a ctypes structure.
        address: The address of `header`, for `StepContext.log_address`.
    """

    def __init__(self, entry_capacity: int, face_capacity: int, forced_faces: Sequence[int] = ()) -> None:
        self._entries = np.empty(entry_capacity, get_dtype(LogEntry))
        self._faces = np.empty(len(forced_faces) + face_capacity, np.int16)
        self._faces[: len(forced_faces)] = forced_faces
        self.header: Log = create_record(Log)
        self.header.entries_address, self.header.entry_capacity = self._entries.ctypes.data, len(self._entries)
        self.header.faces_address, self.header.face_capacity = self._faces.ctypes.data, len(self._faces)
        self.header.forced_count = len(forced_faces)
        self.address = ctypes.addressof(self.header)

    @property
    def has_overflowed(self) -> bool:
        """Whether more events or dice were logged than the buffer holds."""
        return self.header.entry_count > len(self._entries) or self.header.face_count > len(self._faces)

    @property
    def entries(self) -> NDArray[Any]:
        """The stored events, as an array of `LogEntry`."""
        return self._entries[: self.header.entry_count]

    @property
    def faces(self) -> NDArray[np.int16]:
        """The stored dice, in the order of rolling."""
        return self._faces[: self.header.face_count]
