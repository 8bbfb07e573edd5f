"""A process-wide hook that counts simulated steps, through whichever interface they are taken.

While no monitor is installed, each call into the simulator pays for one test of `MONITOR_STACK`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, SupportsInt

from raskoll_env.core.rules.game_spec import GameSpec


class Monitor(Protocol):
    """Receives each report before the work is done, on the thread that does it. It may raise to prevent the work."""

    def on_steps(self, spec: GameSpec, count: int) -> None:
        """Count decisions in live games of `spec`. The moves of seated built-in bots are not reported."""

    def on_use(self, spec: GameSpec | None, feature: str) -> None:
        """Note the use of `feature`, in a game of `spec` if that is known.

        The runtime reports `"bot_opponent"` (a seated built-in bot), `"scripted"` (a query of the scripted bot) and
        `"shaping"`. Agents may report features of their own.
        """


MONITOR_STACK: list[Monitor | None] = []
"""The installed monitors, innermost last. Test it before computing the arguments of a report."""


@contextmanager
def install_monitor(monitor: Monitor | None) -> Iterator[None]:
    """Send the reports of all threads to `monitor` alone within the block. `None` suspends monitoring."""
    MONITOR_STACK.append(monitor)
    try:
        yield
    finally:
        MONITOR_STACK.pop()


def record_steps(spec: GameSpec, step_count: SupportsInt) -> None:
    """Report `step_count` decisions in games of `spec` to the installed monitor, if any."""
    if MONITOR_STACK and (monitor := MONITOR_STACK[-1]) is not None:
        monitor.on_steps(spec, int(step_count))


def record_use(spec: GameSpec | None, feature: str) -> None:
    """Report the use of `feature` to the installed monitor, if any."""
    if MONITOR_STACK and (monitor := MONITOR_STACK[-1]) is not None:
        monitor.on_use(spec, feature)
