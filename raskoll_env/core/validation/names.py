"""Normalization of typed names, and suggestions for misspelled ones."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Any

MAX_NAME_LENGTH = 64

_MAX_LISTED_CHOICES = 40
_MAX_CHECKED_KEYS = 1000  # bounds the time spent on suggestions


def to_snake_case(name: Any) -> Any:
    """Return a string in NFC snake case ("Skull-Runner" gives `skull_runner`), and any other value unchanged."""
    if not isinstance(name, str):
        return name
    if name.isascii() and name.isidentifier():  # nearly every key, and ten times faster
        return name.lower()
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFC", name).strip()).lower()


def normalize_keys(mapping: Mapping[Any, Any]) -> dict[Any, Any]:
    """Return `mapping` with snake-case keys, or raise `ValueError` if two keys have the same snake case."""
    original_keys: dict[Any, Any] = {}
    for key in mapping:
        if (first_key := original_keys.setdefault(to_snake_case(key), key)) != key:
            raise ValueError(f"{first_key!r:.80} and {key!r:.80} are the same key")
    return {name: mapping[key] for name, key in original_keys.items()}


def find_similar_names(name: str, known_names: Collection[str], similarity_cutoff: float = 0.6) -> list[str]:
    """Return up to three `known_names` that contain every word of `name`, or else the closest match.

    `similarity_cutoff` is the minimum `difflib` similarity of that match.
    """
    name_words = set(name.split("_"))
    longer_names = [known_name for known_name in known_names if name_words < set(known_name.split("_"))]
    return longer_names[:3] or get_close_matches(
        name[: 2 * MAX_NAME_LENGTH], known_names, n=1, cutoff=similarity_cutoff
    )


def format_unknown_name(category: str, unknown_value: Any, choices: Iterable[str]) -> str:
    """Return the error message for `unknown_value` of `category`, with similar `choices` or else all of them."""
    known_names = list(choices)
    spellings = {to_snake_case(name): name for name in known_names}
    if suggestions := [spellings[name] for name in find_similar_names(to_snake_case(str(unknown_value)), spellings)]:
        return f"unknown {category} {unknown_value!r:.80}; did you mean {' or '.join(map(repr, suggestions))}?"
    choices_text = ", ".join(known_names[:_MAX_LISTED_CHOICES]) + (
        ", ..." if len(known_names) > _MAX_LISTED_CHOICES else ""
    )
    return f"unknown {category} {unknown_value!r:.80}; choose from {choices_text}"


def reject_misspelled_keys(
    keys: Iterable[Any],
    reserved_keys: Collection[str],
    model_keys: Collection[str] = (),
    similarity_cutoff: float = 0.6,
) -> None:
    """Raise `ValueError` if one of `keys` is unknown and its closest match is in `reserved_keys`.

    Reserved keys, such as `format_version`, are removed before a model validates `model_keys`, so the model cannot
    suggest them. `similarity_cutoff` is the minimum `difflib` similarity of a match.
    """
    known_keys = [*reserved_keys, *model_keys]
    for key in islice((key for key in keys if key not in known_keys), _MAX_CHECKED_KEYS):
        if any(
            match in reserved_keys
            for match in get_close_matches(str(key)[:MAX_NAME_LENGTH], known_keys, 1, similarity_cutoff)
        ):
            raise ValueError(format_unknown_name("key", key, reserved_keys))
