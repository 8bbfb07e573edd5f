"""Error locations and warning capture, shared by the command line and the job workers."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from raskoll_env.core.validation.tracebacks import format_user_location

RASKOLL_PACKAGES = frozenset({"raskoll_env", "raskoll_agents", "raskoll_experiments"})


class IneffectiveOptionWarning(UserWarning):
    """A command option or an argument has no effect."""


def warn_ineffective_option(option_name: str, reason: str) -> None:
    """Emit an `IneffectiveOptionWarning` that names `option_name` and gives `reason`."""
    warnings.warn(f"{option_name} has no effect: {reason}", IneffectiveOptionWarning, stacklevel=3)


def is_raskoll_module(module_name: str) -> bool:
    """Return whether `module_name` is in one of Raskoll's three packages."""
    return module_name.partition(".")[0] in RASKOLL_PACKAGES


@contextmanager
def intercept_warnings(handle_warning: Callable[[Warning], None]) -> Iterator[None]:
    """Pass each warning of a Raskoll category to `handle_warning`. Other warnings are displayed as usual."""
    show_other_warning = warnings.showwarning

    def show_warning(message: Any, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if is_raskoll_module(category.__module__):
            handle_warning(message)
        else:
            show_other_warning(message, category, *args, **kwargs)

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        yield


def find_user_location(error: BaseException) -> str | None:
    """Return `"FILE, line N"` for the earliest exception in the chain of `error` that passed through user code."""
    error_chain = [error]
    while (cause := error_chain[-1].__cause__ or error_chain[-1].__context__) and cause not in error_chain:
        error_chain.append(cause)
    return next(
        filter(
            None, (format_user_location(chained_error, skip_installed=True) for chained_error in reversed(error_chain))
        ),
        None,
    )


def format_error(error: BaseException) -> str:
    """Return the message of `error`, followed by its notes and its location in user code, each in parentheses."""
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    else:
        message = str(error) or type(error).__name__
    for detail in (*getattr(error, "__notes__", ()), find_user_location(error)):
        if detail and detail not in message:
            message += f" ({detail})"
    return message
