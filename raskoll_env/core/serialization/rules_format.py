"""Rules as JSON files store them. Row order determines action ids, so it is stored explicitly."""

from typing import Annotated, Any

from pydantic import AfterValidator

from raskoll_env.core.validation.models import MAX_ROWS, FailFast, SnakeCase, limit_length
from raskoll_env.core.validation.names import normalize_keys


def _reject_base_key(rules: dict[str, Any]) -> dict[str, Any]:
    # A file from someone else must not cause another file to be read.
    if any(key.partition(".")[0] == "base" for key in rules):
        raise ValueError("stored rules are complete, and cannot name a base")
    return rules


def _normalize_nested_keys(rule_value: Any) -> Any:
    if not isinstance(rule_value, dict):
        return rule_value
    return {key: _normalize_nested_keys(child) for key, child in normalize_keys(rule_value).items()}


CompleteRules = Annotated[dict[str, Any], AfterValidator(_normalize_nested_keys), AfterValidator(_reject_base_key)]
_RowNames = Annotated[tuple[Annotated[str, SnakeCase], ...], FailFast, limit_length(MAX_ROWS)]
RowOrder = Annotated[dict[Annotated[str, SnakeCase], _RowNames], limit_length(MAX_ROWS)]


def get_row_order(rules: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    """Return the row names of each table of `rules`, in order."""
    return {key: tuple(rows) for key, rows in rules.items() if isinstance(rows, dict)}


def restore_row_order(rules: dict[str, Any], row_order: RowOrder) -> dict[str, Any]:
    """Return `rules` with the rows of each table in `row_order`, followed by the rows that `row_order` omits."""
    ordered_tables = {}
    for key, row_names in row_order.items():
        if isinstance(table_rows := rules.get(key), dict):
            ordered_tables[key] = {name: table_rows[name] for name in row_names if name in table_rows} | table_rows
    return rules | ordered_tables
