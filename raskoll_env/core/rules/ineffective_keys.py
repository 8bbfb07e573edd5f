"""Warnings for rule keys that a user sets and that have no effect under the resulting rules."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

from pydantic import BaseModel

from raskoll_env.core.rules.schema import Rules

_MISSING = object()


class IneffectiveRuleWarning(UserWarning):
    """A rule key was set to a valid value, but other keys disable it."""


def warn_about_ineffective_keys(reasons: Mapping[str, str]) -> None:
    """Emit an `IneffectiveRuleWarning` for each dotted key of `reasons`, attributed to the caller of this package."""
    package_directory = str(files("raskoll_env"))
    for key, reason in reasons.items():
        warnings.warn(f"{key} has no effect: {reason}", IneffectiveRuleWarning, skip_file_prefixes=(package_directory,))


def find_ineffective_changes(
    rules: Rules, change_sets: Sequence[Mapping[str, Any]], baseline_rule_sets: Iterable[Rules]
) -> dict[str, str]:
    """Return the reason for each ineffective key of `rules` that the user changed, or set if it is overridden.

    Args:
        rules: The result of applying all of `change_sets`.
        change_sets: The nested tables that the user wrote, with snake-case keys.
        baseline_rule_sets: Rules whose values do not count as changes. Consumed only while a candidate key remains.
    """
    reasons = _select_set_keys(rules.find_ineffective_keys(), change_sets)
    remaining_baselines = iter(baseline_rule_sets)
    while reasons and (baseline_rules := next(remaining_baselines, None)):
        reasons = {key: reason for key, reason in reasons.items() if _is_changed(rules, baseline_rules, key)}
    return reasons | _select_set_keys(rules.find_overridden_keys(), change_sets)


def _select_set_keys(reasons: Mapping[str, str], change_sets: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    return {
        key: reason
        for key, reason in reasons.items()
        if any(_get_nested_value(changes, key) is not _MISSING for changes in change_sets)
    }


def _is_changed(rules: Rules, baseline_rules: Rules, key: str) -> bool:
    baseline_value = _get_nested_value(baseline_rules, key)
    if baseline_value is _MISSING:  # the key is in a row that the user added, so compare with the field's default
        row_key, _, field_name = key.rpartition(".")
        if isinstance(row := _get_nested_value(rules, row_key), BaseModel):
            baseline_value = type(row).model_fields[field_name].get_default(call_default_factory=True)
    return bool(_get_nested_value(rules, key) != baseline_value)


def _get_nested_value(node: Any, dotted_key: str) -> Any:
    for key_segment in dotted_key.split("."):
        if isinstance(node, list | tuple):
            node = {str(index): item for index, item in enumerate(node)}
        if not isinstance(node, Mapping | BaseModel):
            return _MISSING
        node = dict(node).get(key_segment, _MISSING)
    return node
