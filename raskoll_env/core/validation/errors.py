"""Helpers that raise `ValueError` for invalid input, with the location of the error in the message."""

from collections.abc import Iterator
from contextlib import contextmanager


def require(condition: object, message: str) -> None:
    """Raise `ValueError(message)` unless `condition` is true."""
    if not condition:
        raise ValueError(message)


@contextmanager
def prefix_errors(location: object) -> Iterator[None]:
    """Prefix the message of a `ValueError` from the block with `location`, such as a path or a key.

    A `RecursionError`, which deeply nested input causes, also becomes a `ValueError`. Notes are preserved.
    """
    try:
        yield
    except (ValueError, RecursionError) as error:
        prefixed_error = ValueError(f"{location}: {error}")
        for error_note in getattr(error, "__notes__", ()):
            prefixed_error.add_note(error_note)
        raise prefixed_error from None
