"""Error messages for missing optional dependencies."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from subprocess import list2cmdline


class MissingExtraError(ModuleNotFoundError):
    """A library of one of Raskoll's extras is not installed."""


@contextmanager
def require_extra(extra_name: str) -> Iterator[None]:
    """Convert a `ModuleNotFoundError` to a `MissingExtraError` with the command that installs `extra_name`."""
    try:
        yield
    except MissingExtraError:
        raise
    except ModuleNotFoundError as error:
        message = f"{error.name} is not installed. {_format_install_advice(extra_name)}"
        raise MissingExtraError(message, name=error.name) from error


def _format_install_advice(extra_name: str) -> str:
    """Also list the extra's libraries, because Raskoll is on no package index and its source may be unavailable."""
    advice_text = f'In a clone of Raskoll, run: pip install ".[{extra_name}]"'
    if quoted_requirements := " ".join(f'"{requirement}"' for requirement in _list_requirements(extra_name)):
        python_command = list2cmdline([sys.executable])  # the `pip` on PATH may be another environment's
        return f"{advice_text}, or from any directory: {python_command} -m pip install {quoted_requirements}"
    return advice_text


def _list_requirements(extra_name: str) -> list[str]:
    """Return the requirements of `extra_name`, or none if Raskoll runs from source without being installed."""
    distribution = next(iter(metadata.distributions(name="raskoll")), None)
    extra_pattern = re.compile(rf"(.+?) *; *extra == ['\"]{extra_name}['\"]")
    requirements = (distribution.requires or []) if distribution else []
    return [match[1] for line in requirements if (match := extra_pattern.fullmatch(line))]
