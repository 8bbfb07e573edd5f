"""The generator of each game's reference page: `python -m raskoll_experiments.reference DOCS_DIRECTORY`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import raskoll_env as rk
from raskoll_env.core.kernel.features import ObservationLayout
from raskoll_env.core.rules.ruleset import Ruleset, get_ruleset
from raskoll_env.core.serialization.files import write_atomically
from raskoll_env.core.validation.models import KeySchema, build_key_schemas
from raskoll_experiments.rule_formatting import (
    dump_rule_values,
    format_allowed_values,
    format_toml_value,
    get_nested_keys,
    has_rows,
)

KEY_HEADINGS = ("Key", "Allowed", "Meaning")
MAX_ACTION_NAMES = 3  # a larger action group is abbreviated to its first two names and its last
MAX_CELL_LENGTH = 60


def format_page(game: str) -> str:
    """Return the Markdown page of the actions, observations and rule keys of `game`."""
    rulebook_ruleset = get_ruleset(game)
    spec = rulebook_ruleset.spec
    sections = [
        f"# {spec.title} reference",
        f"`{game}`, version {spec.version}, for {rulebook_ruleset.player_count} players. Sizes and bounds are "
        "those of the `rulebook` preset. `make docs` writes this page from the code.",
        "## Actions",
        f"The action space is `Discrete({rulebook_ruleset.action_count})`.",
        _format_table(("Ids", "Names", "Meaning"), _iterate_action_rows(rulebook_ruleset)),
        "## Observations",
        "These are the integers of `Batch.obs` and `Game.observe`. As a float feature, each is "
        "divided by the larger size of its two bounds. An index is along the last axis. A name "
        "with a placeholder in it repeats: its row gives the first index, the last and the count.",
    ]
    for observation_style in spec.observation_styles:
        layout = spec.build_layout(rulebook_ruleset.rules, observation_style)
        sections += [
            f'### `observation="{observation_style}"`',
            f"The shape is `{layout.shape}`.",
            _format_table(("Index", "Feature", "Bounds", "Meaning"), _iterate_feature_rows(layout)),
        ]
    sections += [
        "## Rule keys",
        "The shapes of the spaces depend only on the keys marked *shape*.",
        *_iterate_rule_tables(rulebook_ruleset.rules),
    ]
    return "\n\n".join(sections) + "\n"


def _format_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _iterate_action_rows(rulebook_ruleset: Ruleset) -> Iterator[Sequence[str]]:
    first_index = 0
    for action_names, description in rulebook_ruleset.spec.list_action_groups(rulebook_ruleset.rules):
        last_index = first_index + len(action_names) - 1
        labels = [f"`{name}`" for name in action_names]
        if len(labels) > MAX_ACTION_NAMES:
            labels[2:-1] = ["..."]
        id_range = f"{first_index}-{last_index}" if last_index > first_index else str(first_index)
        yield id_range, ", ".join(labels), description
        first_index = last_index + 1


def _iterate_feature_rows(layout: ObservationLayout) -> Iterator[Sequence[str]]:
    indices_by_group: dict[str, list[int]] = {}
    for feature_index, feature in enumerate(layout.features):
        indices_by_group.setdefault(feature.group, []).append(feature_index)
    for group, feature_indices in indices_by_group.items():
        feature = layout.features[feature_indices[0]]
        index_range = (
            f"{feature_indices[0]} ... {feature_indices[-1]} ({len(feature_indices)})"
            if len(feature_indices) > 1
            else str(feature_indices[0])
        )
        yield index_range, f"`{group}`", f"{feature.low} to {feature.high}", feature.description


def _iterate_rule_tables(rules: rk.Rules) -> Iterator[str]:
    rule_values, key_schemas = dump_rule_values(rules), build_key_schemas(type(rules))
    scalar_keys = {key: key_schema for key, key_schema in key_schemas.items() if not has_rows(key_schema)}
    rule_values = {key: key_schema.get("default") for key, key_schema in key_schemas.items()} | rule_values
    yield _format_table(
        (*KEY_HEADINGS, "Default"),
        ((*_format_key_row(key, key_schemas[key]), f"`{format_toml_value(rule_values[key])}`") for key in scalar_keys),
    )
    documented_keys: list[Any] = []
    yield from _iterate_nested_tables(scalar_keys, documented_keys)
    for key in (key for key in key_schemas if key not in scalar_keys):
        nested_keys = get_nested_keys(key_schemas[key])
        yield f"### `[{key}.NAME]`"
        yield f"{key_schemas[key]['description']}."
        yield _format_table(KEY_HEADINGS, (_format_key_row(*key_and_schema) for key_and_schema in nested_keys.items()))
        if rows := rule_values[key]:
            column_keys = [name for name in nested_keys if any(name in row for row in rows.values())]
            yield _format_table(
                ("NAME", *(f"`{name}`" for name in column_keys)),
                ((f"`{name}`", *map(_format_cell, row.values())) for name, row in rows.items()),
            )
        yield from _iterate_nested_tables(nested_keys, documented_keys)


def _iterate_nested_tables(key_schemas: dict[str, KeySchema], documented_keys: list[Any]) -> Iterator[str]:
    """Yield a heading and a table for the nested keys of each of `key_schemas`, unless in `documented_keys`."""
    for key, key_schema in key_schemas.items():
        if (nested_keys := get_nested_keys(key_schema)) and nested_keys not in documented_keys:
            documented_keys.append(nested_keys)
            yield f"### Within `{key}`"
            yield _format_table(
                KEY_HEADINGS, (_format_key_row(*key_and_schema) for key_and_schema in nested_keys.items())
            )
            yield from _iterate_nested_tables(nested_keys, documented_keys)


def _format_cell(value: Any) -> str:
    """Return `value` as TOML, or only the length of a list that is too long for a table cell."""
    text = format_toml_value(value)
    is_long = len(text) > MAX_CELL_LENGTH and isinstance(value, list)
    return f"{len(value)} listed" if is_long and not isinstance(value[0], str) else text


def _format_key_row(key: str, key_schema: KeySchema) -> Sequence[str]:
    name = f"`{key}`" + (" *shape*" if key_schema.get("shape") else "")
    return name, format_allowed_values(key_schema), key_schema.get("description", "")


def write_pages(docs_directory: Annotated[Path, typer.Argument(help="The root directory of the docs.")]) -> None:
    """Write DOCS/reference/games/GAME.md for every game."""
    output_directory = docs_directory / "reference/games"
    output_directory.mkdir(parents=True, exist_ok=True)
    for game in rk.GAMES:
        write_atomically(output_directory / f"{game}.md", format_page(game))


if __name__ == "__main__":
    typer.run(write_pages)
