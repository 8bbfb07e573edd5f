"""Text formatting that all games share."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from functools import cache
from typing import Any

JsonObject = Mapping[str, Any]  # a position in its JSON form, or a part of one


def format_count(item_count: int, noun: str) -> str:
    """Return `item_count` and `noun`, with a plural "s" unless `item_count` is 1."""
    return f"{item_count} {noun}{'s' * (item_count != 1)}"


def join_with_and(phrases: Iterable[str]) -> str:
    """Join one or more `phrases` as in "Red, Blue and Green"."""
    *leading_items, last_item = phrases
    return f"{', '.join(leading_items)} and {last_item}" if leading_items else last_item


def format_point(point: Sequence[float]) -> str:
    """Return `point` as "(x, y)"."""
    return "({:g}, {:g})".format(*point)


def format_target_number(target_number: int) -> str:
    """Return the faces of a d6 that reach `target_number`, as in "4+" or "a 6"."""
    return "a 6" if target_number == 6 else f"{target_number}+"


def format_round(round_number: int, max_rounds: int, setup_label: str) -> str:
    """Return "Round `round_number` of `max_rounds`", or `setup_label` if `round_number` is 0."""
    return f"Round {round_number} of {max_rounds}" if round_number else setup_label


def substitute_rule_values(rules: object, template: str) -> str:
    """Replace each `{key}` in `template` with the value of that rule key."""
    return template.format_map(vars(rules))


@cache
def get_enum_name(enum_type: type[IntEnum], enum_value: int) -> str:
    """Return the lowercase name of the member `enum_value` of `enum_type`, as positions and events store it."""
    return enum_type(enum_value).name.lower()
