"""Resolves the rules of a request, which may name presets but no files."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from raskoll_env.core.rules.loader import list_presets, load_rules
from raskoll_env.core.rules.ruleset import Ruleset, get_ruleset
from raskoll_env.core.validation.errors import prefix_errors, require
from raskoll_env.core.validation.names import format_unknown_name, to_snake_case


def resolve_request_rules(game: str, rules: str | dict[str, Any] | None) -> Ruleset:
    """Return the ruleset for a preset's name or a table of changes. Raise `ValueError` if `rules` name a file."""
    with prefix_errors("rules"):  # also reports nesting that is too deep
        rules_json = json.dumps({"base": rules} if isinstance(rules, str) else rules or {})
    return _load_ruleset(game, rules_json)


@lru_cache(maxsize=64)
def _load_ruleset(game: str, rules_json: str) -> Ruleset:
    with prefix_errors("rules"):
        rule_changes, preset_names = json.loads(rules_json), list_presets(game)
        for key, value in rule_changes.items():
            if (snake_case_key := to_snake_case(key)).partition(".")[0].strip("_") == "base":
                is_preset = snake_case_key == "base" and to_snake_case(value) in preset_names
                require(is_preset, format_unknown_name("preset", value, preset_names))
        for text in _iterate_strings(rule_changes):
            require(
                not text.lower().endswith(".toml"),
                f"{text!r:.80} is a path, and the service reads no files; put the track itself in `tracks`",
            )
    return get_ruleset(game, load_rules(game, rule_changes, warn=False))


def _iterate_strings(json_value: Any) -> Iterator[str]:
    if isinstance(json_value, str):
        yield json_value
    elif isinstance(json_value, dict | list):
        for child in json_value.values() if isinstance(json_value, dict) else json_value:
            yield from _iterate_strings(child)
