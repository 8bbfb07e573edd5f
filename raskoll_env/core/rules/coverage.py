"""The rules that a policy was trained under, and their differences from the rules that it is asked to play."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from pydantic import Field

from raskoll_env.core.validation.models import Model, StrictInteger

SPACE_ATTRIBUTE = "raskoll_origin"
MAX_VALUE_LENGTH = 40  # characters of a rule value in a message


class RuleCoverage(Model):
    """A set of rules, stored as one complete member and the values of the keys that vary.

    Attributes:
        rules: The complete base rules, as JSON data.
        varied_rules: Every value of each dotted key that varies. It overrides that key's value in `rules`.
    """

    rules: dict[str, Any]
    varied_rules: dict[str, list[Any]] = Field(default_factory=dict)

    @classmethod
    def from_variants(cls, base_rules: dict[str, Any], rule_variants: Sequence[dict[str, Any]]) -> Self:
        """Return the coverage of `rule_variants`. Both they and `base_rules` are complete rules as JSON data."""
        unseen_keys = {key for variant in rule_variants for key in _find_unseen_keys(variant, base_rules, {})}
        varied_rules = {
            key: list(
                {repr(value): value for value in (_get_value(variant, key) for variant in rule_variants)}.values()
            )
            for key in sorted(unseen_keys)
        }
        return cls(rules=base_rules, varied_rules=varied_rules)

    def find_differences(self, rules: Mapping[str, Any], optional_keys: Sequence[str] = ()) -> dict[str, str]:
        """Return a description of each dotted key of `rules` whose value is outside this coverage.

        A key that only one side has is from another game version and is ignored, unless it is in `optional_keys`.
        """
        compared_keys = [key for key in rules if key in self.rules] + list(optional_keys)
        comparable_rules = {key: rules.get(key) for key in compared_keys}
        base_rules = {key: self.rules.get(key) for key in compared_keys}
        differences = {}
        for key in _find_unseen_keys(comparable_rules, base_rules, self.varied_rules):
            seen_values = dict.fromkeys(map(_format_value, self.varied_rules.get(key, [_get_value(base_rules, key)])))
            differences[key] = f"{key} = {_format_value(_get_value(rules, key))} (trained on {', '.join(seen_values)})"
        return differences


class SpaceOrigin(Model):
    """The env that an observation space came from. The space holds it as JSON data in `SPACE_ATTRIBUTE`."""

    game: str
    game_version: StrictInteger
    observation: str
    coverage: RuleCoverage


def _find_unseen_keys(
    rule_value: Any, base_rules: Any, varied_rules: Mapping[str, list[Any]], key: str = ""
) -> Iterator[str]:
    """Yield the dotted keys at or below `key` where `rule_value` matches neither `varied_rules` nor `base_rules`."""
    if key in varied_rules:
        if rule_value not in varied_rules[key]:
            yield key
    elif isinstance(rule_value, dict) and isinstance(base_rules, dict) and (varied_rules or rule_value != base_rules):
        for name in base_rules | rule_value:
            child_key = f"{key}.{name}" if key else name
            yield from _find_unseen_keys(rule_value.get(name), base_rules.get(name), varied_rules, child_key)
    elif rule_value != base_rules:
        yield key


def _get_value(rules: Any, dotted_key: str) -> Any:
    for name in dotted_key.split("."):
        rules = rules.get(name) if isinstance(rules, dict) else None
    return rules


def _format_value(rule_value: Any) -> str:
    if rule_value is None:
        return "none"
    text = rule_value if isinstance(rule_value, str) else json.dumps(rule_value, ensure_ascii=False)
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[:MAX_VALUE_LENGTH]}..."
