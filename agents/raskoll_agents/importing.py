"""Imports a user's code by its `module:name` path."""

import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import raskoll_env as rk
from raskoll_env.core.runtime.agents import resolve_agent
from raskoll_env.core.validation.tracebacks import format_user_location

IMPORT_PATH = re.compile(r"[\w.]+:[\w.]+")


def import_object(import_path: str) -> Any:
    """Return the object at `import_path`, from an installed package or the working directory."""
    if "" not in sys.path:
        sys.path.append("")  # a console script does not search the working directory
    return pkgutil.resolve_name(import_path)


def import_agent(import_path: str) -> rk.Agent:
    """Return the agent at `import_path`, or an instance of the class there.

    Raises:
        ValueError: The import or the constructor failed. The message has the cause, its file and its line.
    """
    with explain_import_errors(f"agent {import_path}"):
        imported_object = import_object(import_path)
        return resolve_agent(imported_object() if isinstance(imported_object, type) else imported_object)


def import_network(network: str | type) -> tuple[str, Any]:
    """Return the `module:class` name and the class of `network`, which is either of the two.

    Raises:
        ValueError: The name is malformed, or the import failed.
    """
    if isinstance(network, type):
        return f"{network.__module__}:{network.__qualname__}", network
    if not (isinstance(network, str) and IMPORT_PATH.fullmatch(network)):
        raise ValueError(f"network must be a class or its MODULE:CLASS, as in my_networks:Cnn, not {network!r:.80}")
    with explain_import_errors(f"network {network}"):
        return network, import_object(network)


@contextmanager
def explain_import_errors(subject: str) -> Iterator[None]:
    """Raise any exception of the block as a `ValueError` that names `subject`, the cause, its file and its line."""
    try:
        yield
    except Exception as error:
        location_suffix = f" ({location})" if (location := format_user_location(error)) else ""
        raise ValueError(f"{subject}: {type(error).__name__}: {error}{location_suffix}") from error
