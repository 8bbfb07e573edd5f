"""Loading rules from presets, files and mappings of changes, and exporting them."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from raskoll_env.core.rules.game_spec import GameSpec, get_spec
from raskoll_env.core.rules.ineffective_keys import find_ineffective_changes, warn_about_ineffective_keys
from raskoll_env.core.rules.merging import BASE_KEY, merge_changes, normalize_changes
from raskoll_env.core.rules.schema import Rules
from raskoll_env.core.serialization.files import (
    VERSION_KEY,
    PathLike,
    expand_user,
    read_json_object,
    read_toml,
    strip_format_version,
)
from raskoll_env.core.serialization.rules_format import RowOrder, get_row_order, restore_row_order
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import MAX_ROWS, Model, validate_model
from raskoll_env.core.validation.names import find_similar_names, reject_misspelled_keys, to_snake_case

RulesLike = Rules | PathLike | Mapping[str, Any] | None

DEFAULT_PRESET = "rulebook"
PRESET_DIRECTORY = Path(str(files("raskoll_env") / "presets"))  # holds a directory of rules files for each game
FORMAT_VERSION = 1
MAX_BYTES = 1_000_000
MAX_BASE_DEPTH = 16

_ROW_ORDER_KEY = "row_order"
_MISSPELLING_CUTOFF = 0.85  # the `difflib` similarity above which a new row's name counts as a misspelling


class _ResolvedRules(NamedTuple):
    rules: Rules
    baseline: Rules  # the preset or `Rules` object at the end of the `base` chain
    change_sets: tuple[dict[str, Any], ...] = ()  # the user's tables that were applied to `baseline`


class _RowOrderSchema(Model):
    row_order: RowOrder


def load_rules(game: str, rules: RulesLike = None, *, warn: bool = True) -> Rules:
    """Return complete, validated rules.

    Args:
        game: The name of a registered game.
        rules: A preset name, the path of a TOML or JSON file, a mapping of changes, a `Rules` object, or `None` for
            the rulebook. A file or mapping may name the rules that it changes as `base`. Tables merge key by key, and
            lists replace.
        warn: Whether to emit an `IneffectiveRuleWarning` for each changed key that has no effect.

    Raises:
        ValueError: If a key or value is invalid. The message names the file and the key.
    """
    spec = get_spec(game)
    if isinstance(rules, Rules) and type(rules) is not spec.schema:
        raise ValueError(f"these are {type(rules).__name__}, not rules for {game}")
    resolved_rules = _resolve_rules(spec, rules, "rules", Path(), MAX_BASE_DEPTH)
    if warn and resolved_rules.change_sets:
        baselines = _iterate_baselines(spec, resolved_rules)
        warn_about_ineffective_keys(
            find_ineffective_changes(resolved_rules.rules, resolved_rules.change_sets, baselines)
        )
    return resolved_rules.rules


def validate_stored_rules(game: str, rule_values: dict[str, Any]) -> Rules:
    """Return the validated rules of a stored file. `rule_values` is complete, so no preset or file is read."""
    return validate_model(get_spec(game).schema, rule_values, "rules")


def export_rules(game: str, rules: Rules) -> dict[str, Any]:
    """Return `rules` as a JSON object that `load_rules` reads back exactly, even after its keys are sorted."""
    rule_values = rules.model_dump(mode="json", exclude_none=True)
    default_values = _get_rulebook(get_spec(game)).rules.model_dump()
    # `load_rules` restores the order of the rulebook's rows, so only two or more added rows need `row_order`.
    row_order = {
        key: list(names)
        for key, names in get_row_order(rule_values).items()
        if len(set(names) - set(default_values.get(key) or ())) > 1
    }
    return {VERSION_KEY: FORMAT_VERSION, **rule_values} | ({_ROW_ORDER_KEY: row_order} if row_order else {})


def list_presets(game: str) -> tuple[str, ...]:
    """Return the names of the presets of `game`, starting with the default."""
    return (DEFAULT_PRESET, *_find_preset_files(get_spec(game)))


@cache
def _get_rulebook(spec: GameSpec) -> _ResolvedRules:
    """Return the default rules, which take milliseconds to validate. Their tables are shared, so only read them."""
    rules = spec.schema()
    return _ResolvedRules(rules, rules)


def _find_preset_files(spec: GameSpec) -> dict[str, Path]:
    return {path.stem: path for path in sorted((PRESET_DIRECTORY / spec.name).glob("*.toml"))}


def _iterate_baselines(spec: GameSpec, resolved_rules: _ResolvedRules) -> Iterator[Rules]:
    yield resolved_rules.baseline
    # An exported file lists every key and has no `base`, so its unedited values can come from any preset.
    exported_keys = set(resolved_rules.rules.model_dump(exclude_none=True))
    implied_keys = set(resolved_rules.rules.find_implied_keys())
    if any(changes.keys() >= exported_keys - implied_keys for changes in resolved_rules.change_sets):
        yield from (load_rules(spec.name, preset) for preset in list_presets(spec.name))


def _resolve_rules(
    spec: GameSpec, rules: Any, source_name: str, directory: Path, remaining_depth: int
) -> _ResolvedRules:
    """Resolve any `RulesLike`. `source_name` prefixes error messages, and relative paths start at `directory`."""
    if remaining_depth < 0:
        raise ValueError(f"{source_name}: the chain of `base` keys is circular, or longer than {MAX_BASE_DEPTH}")
    if isinstance(rules, Mapping):
        return _resolve_changes(spec, rules, source_name, directory, remaining_depth)
    if rules is None or (isinstance(rules, str) and to_snake_case(rules) == DEFAULT_PRESET):
        baseline_rules = spec.schema()
    elif isinstance(rules, Rules):
        # `model_copy` and `model_construct` skip validation, and kernels rely on the bounds.
        baseline_rules = validate_model(spec.schema, rules.model_dump(warnings=False), source_name)
    elif isinstance(rules, str) and (preset_path := _find_preset_files(spec).get(to_snake_case(rules))):
        baseline_rules = _resolve_rules(spec, preset_path, source_name, directory, remaining_depth).rules
    elif isinstance(rules, str | os.PathLike):
        path = directory / expand_user(rules)
        if not (rules and os.path.exists(path)):  # noqa: PTH110  pathlib raises for a long name
            error_location, preset_names = path if rules else f"{source_name}: ''", ", ".join(list_presets(spec.name))
            raise ValueError(f"{error_location}: no such file or preset; {spec.name}'s presets are {preset_names}")
        read_file = read_json_object if path.suffix.lower() == ".json" else read_toml
        return _resolve_changes(spec, read_file(path, MAX_BYTES), str(path), path.parent, remaining_depth)
    else:
        raise ValueError(f"{source_name}: expected a preset, a path or a mapping, not {rules!r:.80}")
    return _ResolvedRules(baseline_rules, baseline_rules)


def _resolve_changes(
    spec: GameSpec, document: Mapping[Any, Any], source_name: str, directory: Path, remaining_depth: int
) -> _ResolvedRules:
    schema = spec.schema
    with prefix_errors(source_name):
        rule_changes = strip_format_version(normalize_changes(document), FORMAT_VERSION, schema)
        reject_misspelled_keys(rule_changes, [BASE_KEY], schema.model_fields, similarity_cutoff=0.7)
    row_order = validate_model(
        _RowOrderSchema, {_ROW_ORDER_KEY: rule_changes.pop(_ROW_ORDER_KEY, {})}, source_name
    ).row_order
    if (base := rule_changes.pop(BASE_KEY, None)) is None and remaining_depth > 0:
        parent_rules = _get_rulebook(spec)
    else:
        parent_rules = _resolve_rules(spec, base, source_name, directory, remaining_depth - 1)
    base_values = parent_rules.rules.model_dump()
    with prefix_errors(source_name):
        _reject_misspelled_rows(schema, rule_changes, base_values)
    all_changes = schema.add_implied_changes(restore_row_order(rule_changes, row_order), base_values, directory)
    with prefix_errors(source_name):
        rule_values = merge_changes(base_values, normalize_changes(all_changes))
    return _ResolvedRules(
        validate_model(schema, rule_values, source_name),
        parent_rules.baseline,
        (*parent_rules.change_sets, rule_changes),
    )


def _reject_misspelled_rows(schema: type[Rules], rule_changes: dict[str, Any], base_values: dict[str, Any]) -> None:
    """Reject a partial row such as `factions.goblins`, which would add a row instead of editing `gearhead_goblins`."""
    for table_key, required_keys in schema.ROW_KEYS.items():
        table_rows = rule_changes.get(table_key)
        if not isinstance(table_rows, dict) or len(table_rows) > MAX_ROWS:
            continue
        for name, row in table_rows.items():
            if name in base_values[table_key] or not isinstance(row, dict) or row.keys() >= set(required_keys):
                continue
            if suggestions := find_similar_names(name, base_values[table_key], _MISSPELLING_CUTOFF):
                raise ValueError(
                    f"{table_key} has no {name!r:.80}; did you mean {suggestions[0]!r}? "
                    f"To add a row of that name, give its {', '.join(required_keys)}"
                )
