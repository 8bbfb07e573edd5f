"""Normalization of a user's rule changes, and their application to base rules."""

from collections.abc import Mapping
from typing import Any

from raskoll_env.core.serialization.files import MAX_DEPTH
from raskoll_env.core.validation.names import normalize_keys

BASE_KEY = "base"


def normalize_changes(rule_changes: Mapping[Any, Any], path: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return `rule_changes` as nested dicts with snake-case keys, in which dotted keys are expanded.

    The value of the top-level key `base` is left unchanged. `path` holds the keys of the enclosing tables.

    Raises:
        ValueError: If a key is set twice, or tables are nested over `MAX_DEPTH` deep.
    """
    if len(path) > MAX_DEPTH:
        raise ValueError(f"tables are nested over {MAX_DEPTH} deep")
    normalized_changes: dict[str, Any] = {}
    for dotted_key, rule_value in normalize_keys(
        {str(key): rule_value for key, rule_value in rule_changes.items()}
    ).items():
        key, separator, nested_key = dotted_key.partition(".")
        if separator:
            rule_value = {nested_key: rule_value}
        if isinstance(rule_value, Mapping) and (path or key != BASE_KEY):
            rule_value = normalize_changes(rule_value, (*path, key))
        elif isinstance(rule_value, list | tuple) and all(isinstance(item, Mapping) for item in rule_value):
            rule_value = [normalize_changes(item, (*path, key)) for item in rule_value]
        _insert_value(normalized_changes, key, rule_value, path)
    return normalized_changes


def _insert_value(rule_table: dict[str, Any], key: str, rule_value: Any, path: tuple[str, ...]) -> None:
    if key not in rule_table:
        rule_table[key] = rule_value
    elif isinstance(rule_table[key], dict) and isinstance(rule_value, dict):
        rule_table[key] = dict(rule_table[key])  # the value of `base` is the caller's own object
        for nested_key, nested_value in rule_value.items():
            _insert_value(rule_table[key], nested_key, nested_value, (*path, key))
    else:
        raise ValueError(f"{ascii('.'.join((*path, key)))[1:-1]:.200} is set twice")


def merge_changes(base_rules: dict[str, Any], rule_changes: dict[str, Any]) -> dict[str, Any]:
    """Return `base_rules` with normalized `rule_changes` applied. Tables merge key by key, and other values replace."""
    merged_rules = dict(base_rules)
    for key, rule_value in rule_changes.items():
        base_value = base_rules.get(key)
        if isinstance(rule_value, dict) and isinstance(base_value, list | tuple):
            raise ValueError(f"{key} is a list, so give all of it, in [brackets]")
        is_table = isinstance(rule_value, dict) and isinstance(base_value, dict)
        merged_rules[key] = merge_changes(base_rules[key], rule_value) if is_table else rule_value
    return merged_rules
