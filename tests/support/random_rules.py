"""Generation of valid rules from a game's schema, which covers new keys and games automatically."""

import random
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache

from pydantic import BaseModel

import raskoll_env as rk
from raskoll_env.core.validation.models import build_key_schemas

MAX_ATTEMPTS = 24
DEFAULT_MAXIMUM = 12  # for a number that the schema does not bound, such as a coordinate
MAX_ADDED_ROWS = 32  # per table
FLOAT_RANGE_STEPS = 40  # intervals into which a float's range is divided
# Random walls rarely give a valid track, and track validation is slow. `track = "random"` varies the walls.
RANDOMIZED_SUBKEYS = {"tracks": ("tokens",)}


@cache
def generate_random_rules(name, seed, vary_shapes=True):
    """Return random rules. Each key takes the first sampled value that keeps the rules valid."""
    builder = _RulesBuilder(name, seed)
    keys = builder.rng.sample(list(builder.key_schemas), len(builder.key_schemas))
    # Shape keys and tables come first, because other keys depend on the shapes and refer to table rows.
    keys.sort(key=lambda key: (not builder.key_schemas[key]["shape"], not _is_table(builder.key_schemas[key])))
    for key in keys:
        if vary_shapes or not builder.key_schemas[key]["shape"]:
            builder.randomize_key((key,), builder.key_schemas[key])
    return builder.rules


@cache
def generate_extreme_rules(name, seed, use_maximum):
    """Return random rules with every number as small, or with `use_maximum` as large, as the other keys allow."""
    builder = _RulesBuilder(name, seed)
    for key, schema_node in builder.key_schemas.items():
        # A list value would constrain the numeric keys.
        alternatives = [
            alternative for alternative in schema_node.get("anyOf", [schema_node]) if alternative["type"] != "array"
        ]
        if alternatives and "maximum" not in schema_node:
            builder.randomize_key((key,), {"anyOf": alternatives} if "anyOf" in schema_node else schema_node)
        elif not (alternatives or use_maximum):
            builder.set_first_valid((key,), [()])
        if use_maximum and _is_table(schema_node):
            builder.add_rows((key,), MAX_ADDED_ROWS)
    numeric_keys = [
        entry
        for key, schema_node in builder.key_schemas.items()
        for entry in builder.iterate_numeric_keys((key,), schema_node)
    ]
    previous_rules = None
    while builder.rules != previous_rules:
        previous_rules = builder.rules
        for path, schema_node in numeric_keys:
            candidate_values = _list_range_values(schema_node)[:: -1 if use_maximum else 1]
            if builder.get_value(path) != candidate_values[0]:
                builder.set_first_valid(path, candidate_values)
    return builder.rules


def iterate_single_extremes(name, skipped_keys=()):
    """Yield `(path, rules)` for the rulebook with one number at a bound. One row represents each table."""
    builder, visited_paths = _RulesBuilder(name, 0), set()
    rulebook_values = builder.rules
    numeric_keys = [
        entry
        for key, schema_node in builder.key_schemas.items()
        for entry in builder.iterate_numeric_keys((key,), schema_node)
    ]
    for path, schema_node in numeric_keys:
        if path[0] in skipped_keys or (column := (path[0], *path[2:])) in visited_paths:
            continue
        for candidate_values in (_list_range_values(schema_node), _list_range_values(schema_node)[::-1]):
            if builder.set_first_valid(path, candidate_values) and builder.rules != rulebook_values:
                visited_paths.add(column)
                yield path, builder.rules
            builder.rules = rulebook_values


def _list_range_values(schema_node):
    lower_bound, upper_bound = schema_node["minimum"], schema_node["maximum"]
    if schema_node["type"] == "integer":
        return range(lower_bound, upper_bound + 1)
    return [
        round(lower_bound + (upper_bound - lower_bound) * step_index / FLOAT_RANGE_STEPS, 2)
        for step_index in range(FLOAT_RANGE_STEPS + 1)
    ]


def _list_alternatives(schema_node):
    """Return a schema node for each constant and type of `schema_node`, and each string quoted in its description."""
    if "anyOf" in schema_node:
        return [alternative for child_node in schema_node["anyOf"] for alternative in _list_alternatives(child_node)]
    if choices := [False, True] if schema_node["type"] == "boolean" else schema_node.get("enum"):
        return [{"const": choice} for choice in choices]
    quoted_names = re.findall(r'"(\w+)"', schema_node.get("description", "")) if schema_node["type"] == "string" else []
    return [schema_node, *({"const": text} for text in quoted_names)]


def _is_table(schema_node):
    return isinstance(schema_node.get("additionalProperties"), dict)


def _get_child(container, key):
    if isinstance(container, BaseModel):
        return getattr(container, key)
    return container.get(key) if isinstance(container, dict) else container[key]


def _replace_at_path(container, path, value):
    """Return a copy of `container` with `value` at `path`. Only the models on the path are revalidated."""
    if not path:
        return value
    key = path[0]
    child_node = _replace_at_path(_get_child(container, key), path[1:], value)
    if isinstance(container, BaseModel):
        return container.model_validate({**dict(container), key: child_node})
    if isinstance(container, dict):
        return {**container, key: child_node}
    return (*container[:key], child_node, *container[key + 1 :])


def _iterate_strings(value, key):
    """Yield `(key, string)` for each string in the JSON `value`, where `key` is the innermost enclosing key."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        children = value.items() if isinstance(value, dict) else ((key, item_schema) for item_schema in value)
        for child_key, child_node in children:
            yield from _iterate_strings(child_node, child_key)


class _RulesBuilder:
    """Modifies rules one value at a time, keeping them valid."""

    def __init__(self, name, seed):
        self.rules, self.seed, self.rng = rk.load_rules(name), seed, random.Random(seed)
        self.key_schemas = build_key_schemas(type(self.rules))
        self.rulebook_strings = defaultdict(list)
        for key, text in _iterate_strings(self.rules.model_dump(mode="json"), None):
            self.rulebook_strings[key].append(text)

    def get_value(self, path):
        value = self.rules
        for key in path:
            value = _get_child(value, key)
        return value

    def set_first_valid(self, path, candidate_values):
        """Set `path` to the first valid item of `candidate_values`, and return whether there was one."""
        for value in candidate_values:
            with suppress(ValueError):
                self.rules = _replace_at_path(self.rules, path, value)
                return True
        return False

    def add_rows(self, path, row_count):
        """Append up to `row_count` copies of existing rows to the table at `path`."""
        rows = list(self.get_value(path).values())
        for index in range(row_count if rows else 0):
            if not self.set_first_valid((*path, f"{path[-1]}_{index}"), [self.rng.choice(rows)]):
                break

    def list_children(self, path, schema_node):
        """Return `(path, node)` for each row of a table, or each key of a row."""
        if _is_table(schema_node):
            return [((*path, name), schema_node["additionalProperties"]) for name in self.get_value(path)]
        keys = schema_node.get("properties", {})
        randomized_keys = RANDOMIZED_SUBKEYS.get(path[-2], keys) if len(path) > 1 else keys
        return [((*path, key), keys[key]) for key in randomized_keys if key != "abilities"]

    def iterate_numeric_keys(self, path, schema_node):
        yield from (
            (path, alternative) for alternative in schema_node.get("anyOf", [schema_node]) if "maximum" in alternative
        )
        for child_node in self.list_children(path, schema_node):
            yield from self.iterate_numeric_keys(*child_node)

    def randomize_key(self, path, schema_node):
        rng = self.rng
        if _is_table(schema_node):
            if not self.get_value(path):  # `abilities`, whose keys depend on each other, so each game samples its own
                return
            self.add_rows(path, rng.randint(0, 8))
        if children := self.list_children(path, schema_node):
            for child_node in rng.sample(children, rng.randint(0, len(children))):
                self.randomize_key(*child_node)
            return
        # Consecutive seeds rotate through the alternatives, so that a few seeds cover them all.
        alternatives = _list_alternatives(schema_node)
        cycle_index, offset = divmod(self.seed, len(alternatives))
        random.Random(f"{path}{cycle_index}").shuffle(alternatives)
        for alternative in alternatives[offset:] + alternatives[:offset]:
            if self.set_first_valid(path, (self.sample_value(path[-1], alternative) for _ in range(MAX_ATTEMPTS))):
                # A table in a list is sampled with only its required keys, so randomize the others now.
                if "properties" in (item_schema := alternative.get("items", {})) and path[0] not in RANDOMIZED_SUBKEYS:
                    for index in range(len(self.get_value(path))):
                        self.randomize_key((*path, index), item_schema)
                return

    def sample_value(self, key, schema_node):
        """Return a random value for the JSON schema `schema_node`, biased towards its bounds."""
        rng = self.rng
        if "anyOf" in schema_node:
            return self.sample_value(key, rng.choice(schema_node["anyOf"]))
        if "enum" in schema_node or "const" in schema_node:
            return rng.choice(schema_node.get("enum") or [schema_node["const"]])
        if "maximum" in schema_node:
            range_values = _list_range_values(schema_node)
            return rng.choice([range_values[0], range_values[-1], *rng.choices(range_values, k=4)])
        match schema_node["type"]:
            case "boolean":
                return rng.random() < 0.5
            case "integer":
                return rng.randint(0, rng.randint(0, DEFAULT_MAXIMUM))
            case "number":
                return round(rng.uniform(0, 2 * DEFAULT_MAXIMUM), 2)
            case "string":
                return self.sample_name(key)
            case "array":
                return self.sample_list(key, schema_node)
            case "object":
                keys = schema_node["properties"].items()
                required_keys = schema_node.get("required", ())
                return {
                    child_key: self.sample_value(child_key, child_node)
                    for child_key, child_node in keys
                    if child_key in required_keys or "maximum" in child_node
                }
        return None

    def sample_list(self, key, schema_node):
        # The length of a list, such as a roster, often must equal a shape key.
        table_sizes = [getattr(self.rules, key) for key in self.rules.get_shape_keys()]
        list_length = self.rng.choice(self.rng.choice([table_sizes, range(4)]))
        item_schemas = schema_node.get("prefixItems") or [schema_node["items"]] * list_length
        if all(item_schema.get("type") == "array" and "items" in item_schema for item_schema in item_schemas):
            return [
                [self.sample_value(key, item_schema["items"]) for _ in range(list_length)]
                for item_schema in item_schemas
            ]
        return [self.sample_value(key, item_schema) for item_schema in item_schemas]

    def sample_name(self, key):
        """Return a row name from a table to which `key` appears to refer, or a rulebook value of `key`."""
        tables = {name: self.get_value([name]) for name, entry in self.key_schemas.items() if _is_table(entry)}
        rulebook_values = self.rulebook_strings[key]
        referenced_tables = [
            table
            for name, table in tables.items()
            if name in (key, f"{key}s") or not table.keys().isdisjoint(rulebook_values)
        ]
        rows = [
            name
            for table in referenced_tables or tables.values()
            for name, row in table.items()
            if getattr(row, "enabled", True)
        ]
        return self.rng.choice(rows + list(dict.fromkeys(rulebook_values)))
