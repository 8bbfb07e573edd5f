"""Events: the kernels that emit them, and their Python representation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.event_log import log_event
from raskoll_env.core.kernel.step_context import MAX_PLAYERS, StepContext

ALL_SEATS = (1 << MAX_PLAYERS) - 1


@kernel
def emit_private_event(
    context: StepContext, audience: int, event_type: int, detail_0: int, detail_1: int, detail_2: int, detail_3: int
) -> None:
    """Log an event for the seats in the bit set `audience`, with the integer details `detail_0` to `detail_3`.

    The event's dice are those rolled since the previous event. Nothing is logged unless the step is being traced.
    """
    if context.logging_enabled:
        log_event(context, audience, event_type, detail_0, detail_1, detail_2, detail_3)


@kernel
def emit_event(
    context: StepContext, event_type: int, detail_0: int, detail_1: int = 0, detail_2: int = 0, detail_3: int = 0
) -> None:
    """Log an event that every seat may see. See `emit_private_event`."""
    if context.logging_enabled:
        emit_private_event(context, ALL_SEATS, event_type, detail_0, detail_1, detail_2, detail_3)


@dataclass(frozen=True)
class Event:
    """One event of a step. `str(event)` is its commentary.

    Attributes:
        kind: The event's type, such as `"brawl"`.
        details: Its participants and location, as JSON values.
        dice: The faces rolled for it, the acting side's first.
        audience: The seats that may see it.
        text: Its commentary.
    """

    kind: str
    details: Mapping[str, Any]
    dice: tuple[int, ...]
    audience: tuple[int, ...]
    text: str

    def __str__(self) -> str:
        return self.text
