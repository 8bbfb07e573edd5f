"""The types through which a game adds its own fields to the lobby's form."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol


class Option(NamedTuple):
    """One `value` of a field, with its `label` and an optional explanation in `note`."""

    value: str
    label: str
    note: str = ""


class Form(Protocol):
    """A form that is built field by field, so that each field's options can depend on the earlier values."""

    def select(self, key: str, label: str, options: Sequence[Option], default: str | None = None) -> str:
        """Add the field `key`, and return its value: the user's, or else `default`, or else the first option's."""


def select_integer(form: Form, key: str, label: str, values: Iterable[int], default: int) -> int:
    """Add a field to `form` whose options are the integers `values`, and return the selected integer."""
    return int(form.select(key, label, [Option(str(value), str(value)) for value in values], str(default)))
