"""The JSON form of a piece's use counts, in positions and saved games."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field

from raskoll_env.core.abilities.records import COUNTER_BITS, COUNTER_MASK
from raskoll_env.core.abilities.schema import USE_LIMIT_KEYS, AbilityRules
from raskoll_env.core.abilities.terms import MAX_ABILITIES, MAX_USES
from raskoll_env.core.presentation.text_format import format_count
from raskoll_env.core.validation.errors import require
from raskoll_env.core.validation.models import SnakeCase, StrictInteger, limit_length

UseCounts = Annotated[
    dict[Annotated[str, SnakeCase], Annotated[StrictInteger, Field(ge=0, le=MAX_USES)]], limit_length(MAX_ABILITIES)
]
"""The uses so far of each limited ability, by name. A piece has one for each of `USE_COUNT_KEYS`."""

USE_COUNT_KEYS = dict(zip(USE_LIMIT_KEYS, ("uses_this_game", "uses_this_round"), strict=True))


def iterate_counters(abilities: Mapping[str, AbilityRules]) -> Iterator[tuple[str, str, int]]:
    """Yield the ability name, the key in `USE_LIMIT_KEYS` and the bit position of each use counter."""
    limits = [(name, key) for name, ability in abilities.items() for key in USE_LIMIT_KEYS if getattr(ability, key)]
    for counter_index, (name, limit_key) in enumerate(limits):
        yield name, limit_key, COUNTER_BITS * counter_index


def write_use_counts(abilities: Mapping[str, AbilityRules], use_counts: int) -> dict[str, dict[str, int]]:
    """Return the keys `uses_this_game` and `uses_this_round` of a piece's JSON. Zeros and empty keys are omitted."""
    document: dict[str, dict[str, int]] = {}
    for name, limit_key, shift in iterate_counters(abilities):
        if use_count := int(use_counts) >> shift & COUNTER_MASK:
            document.setdefault(USE_COUNT_KEYS[limit_key], {})[name] = use_count
    return document


def read_use_counts(abilities: Mapping[str, AbilityRules], piece: Any, label: str) -> int:
    """Return the packed use counts of the model `piece`, which has a `UseCounts` field for each of `USE_COUNT_KEYS`.

    Raises:
        ValueError: If a name has no such limit, or a count is over its limit. The message starts with `label`.
    """
    shifts = {(name, limit_key): shift for name, limit_key, shift in iterate_counters(abilities)}
    use_counts = 0
    for limit_key, count_key in USE_COUNT_KEYS.items():
        for name, use_count in getattr(piece, count_key).items():
            prefix = f"{label}: {count_key} has {use_count} for {name!r:.80}"
            require((name, limit_key) in shifts, f"{prefix}, which is not an ability with {limit_key}")
            max_uses = getattr(abilities[name], limit_key)
            require(use_count <= max_uses, f"{prefix}, over its {limit_key} = {max_uses}")
            use_counts |= use_count << shifts[name, limit_key]
    return use_counts - (use_counts >> 31 << 32)  # convert to a signed 32-bit integer


def count_remaining_uses(name: str, ability: AbilityRules, piece: Mapping[str, Any]) -> int | None:
    """Return the uses of the ability `name` that the JSON `piece` has left now, or `None` if it has no limit."""
    remaining_counts = (
        getattr(ability, limit_key) - piece.get(count_key, {}).get(name, 0)
        for limit_key, count_key in USE_COUNT_KEYS.items()
        if getattr(ability, limit_key)
    )
    return min(remaining_counts, default=None)


def format_remaining_uses(name: str, ability: AbilityRules, piece: Mapping[str, Any]) -> str:
    """Return a phrase such as "1 use left" for the JSON `piece`, or `""` if the ability `name` has no limit."""
    use_count = count_remaining_uses(name, ability, piece)
    return "" if use_count is None else f"{format_count(use_count, 'use')} left"
