"""Formatting of rules and their JSON schemas, for rules files and the reference pages."""

import textwrap
from collections.abc import Iterator
from typing import Any

import tomlkit

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.loader import FORMAT_VERSION
from raskoll_env.core.validation.models import KeySchema, build_key_schemas

HEADER_COMMENTS = (
    "Keys marked [shape] set the shapes of the spaces: changing one needs a new policy.",
    "A key or a table that is left out keeps its value from the rulebook.",
)
IMPLIED_KEY_COMMENT = "# Unset, so that it follows other keys. To set it, remove the # from the next line."
LINE_WIDTH = 100
INDENT = "    "


def dump_rule_values(rules: rk.Rules) -> dict[str, Any]:
    """Return `rules` as JSON values, without the keys that are `None`, since TOML has no null."""
    return rules.model_dump(mode="json", exclude_none=True)


def format_allowed_values(key_schema: KeySchema) -> str:
    """Return the range or the choices in `key_schema`, or `""` if it has neither, as for a union type."""
    if "enum" in key_schema:
        *other_values, last_value = map(format_toml_value, key_schema["enum"])
        return f"{', '.join(other_values)} or {last_value}" if other_values else last_value
    if key_schema.get("type") == "boolean":
        return "true or false"
    if "minimum" in key_schema:
        return f"{format_toml_value(key_schema['minimum'])} to {format_toml_value(key_schema['maximum'])}"
    if "enum" in key_schema.get("items", ()):
        return f"any of {format_allowed_values(key_schema['items'])}"
    return ""


def get_nested_keys(key_schema: KeySchema) -> dict[str, KeySchema]:
    """Return the schemas of the keys in the tables that `key_schema` holds: directly, as rows or as list items."""
    if "properties" in key_schema:
        return dict(key_schema["properties"])
    nested_keys: dict[str, KeySchema] = {}
    for child_schema in (key_schema.get("items"), key_schema.get("additionalProperties"), *key_schema.get("anyOf", ())):
        if isinstance(child_schema, dict):
            nested_keys |= get_nested_keys(child_schema)
    return nested_keys


def has_rows(key_schema: KeySchema) -> bool:
    """Return whether `key_schema` is a mapping from user-chosen names to tables."""
    row_schema = key_schema.get("additionalProperties")
    return isinstance(row_schema, dict) and "properties" in row_schema


def format_toml_value(value: Any) -> str:
    """Return `value` as single-line TOML. An integral float is written as an integer."""
    if isinstance(value, dict):
        pairs_text = ", ".join(f"{_format_key(key)} = {format_toml_value(element)}" for key, element in value.items())
        return f"{{ {pairs_text} }}" if pairs_text else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(format_toml_value, value))}]"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(tomlkit.item(value).as_string())


def format_rules_file(game: str, rules: rk.Rules) -> str:
    """Return a TOML file that lists every key of `rules`, with its description and allowed values in comments.

    The assignment of an implied key is commented out, so that the key follows edits of the keys that imply it.
    """
    rule_values, key_schemas = dump_rule_values(rules), build_key_schemas(type(rules))
    lines = [f"# {comment}" for comment in (f"Rules for {get_spec(game).title} ({game}).", *HEADER_COMMENTS)]
    lines.append(f"format_version = {FORMAT_VERSION}")
    documented_keys: list[Any] = []
    implied_keys = rules.find_implied_keys()
    # In TOML, plain keys must come before any table.
    for key in sorted(key_schemas, key=lambda key: has_rows(key_schemas[key])):
        if key not in rule_values:  # an optional key with its default value
            lines += ["", *_format_comment(f"Optional key `{key}`: {key_schemas[key]['description']}")]
        elif has_rows(key_schemas[key]):
            lines += ["", *_format_comment(key_schemas[key]["description"])]
            lines += _format_rows(key, rule_values[key], get_nested_keys(key_schemas[key]), documented_keys)
        else:
            lines += ["", *_format_key_comments(key_schemas[key], documented_keys)]
            if key in implied_keys:
                lines += [IMPLIED_KEY_COMMENT, *(f"# {line}" for line in _format_assignment(key, rule_values[key]))]
            else:
                lines += _format_assignment(key, rule_values[key])
    return "\n".join(lines) + "\n"


def _format_key(name: str) -> str:
    return tomlkit.key(name).as_string()


def _format_rows(
    key: str, rows: dict[str, Any], key_schemas: dict[str, KeySchema], documented_keys: list[Any]
) -> Iterator[str]:
    """Yield the lines of a `[key.NAME]` table for each of `rows`. Only a key's first use has comments."""
    commented_keys = set()
    for index, (name, row) in enumerate(rows.items()):
        yield "\n" * bool(index) + f"[{key}.{_format_key(name)}]"
        for nested_key, value in row.items():
            if nested_key not in commented_keys:
                commented_keys.add(nested_key)
                yield from _format_key_comments(key_schemas[nested_key], documented_keys)
            yield from _format_assignment(nested_key, value)


def _format_assignment(key: str, value: Any) -> Iterator[str]:
    line = f"{_format_key(key)} = {format_toml_value(value)}"
    if len(line) <= LINE_WIDTH or not isinstance(value, list):
        yield line
    else:
        yield from (f"{_format_key(key)} = [", *(f"{INDENT}{format_toml_value(element)}," for element in value), "]")


def _format_key_comments(key_schema: KeySchema, documented_keys: list[Any], label: str = "") -> Iterator[str]:
    """Yield the comment lines for a key, and for its nested keys unless they are in `documented_keys`."""
    allowed_values = format_allowed_values(key_schema)
    allowed_suffix = f" ({allowed_values})" if allowed_values else ""
    shape_suffix = " [shape]" if key_schema.get("shape") else ""
    yield from _format_comment(f"{label}{key_schema.get('description', '')}{allowed_suffix}{shape_suffix}")
    if (key_schemas := get_nested_keys(key_schema)) not in documented_keys:
        documented_keys.append(key_schemas)
        indent = INDENT + label.removesuffix(label.lstrip())
        for key, nested_schema in key_schemas.items():
            yield from _format_key_comments(nested_schema, documented_keys, f"{indent}{key}: ")


def _format_comment(text: str) -> list[str]:
    indent = text.removesuffix(text.lstrip())
    return textwrap.wrap(text, LINE_WIDTH, initial_indent="# ", subsequent_indent=f"# {indent * 2}")
