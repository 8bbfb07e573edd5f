"""Strict pydantic models for typed and stored data, with error messages that name the invalid key."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from raskoll_env.core.validation.names import MAX_NAME_LENGTH, format_unknown_name, normalize_keys, to_snake_case

KeySchema = dict[str, Any]  # a node of a JSON schema

MAX_ROWS = 1000  # exceeds every table's own limit, and bounds the time spent on validation


def reject_bool(value: Any) -> Any:
    """Return `value`, or raise `ValueError` for a bool, which pydantic would convert to a number."""
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


SnakeCase = BeforeValidator(to_snake_case)
StrictInteger = Annotated[int, BeforeValidator(reject_bool)]
FailFast = Field(fail_fast=True)  # bounds the memory that the errors of a long list take


def accept_aliases(**canonical_names: str) -> BeforeValidator:
    """Return a validator that replaces each keyword, in any spelling, with its value in `canonical_names`."""
    return BeforeValidator(
        lambda name: canonical_names.get(to_snake_case(name), name) if isinstance(name, str) else name
    )


def restore_spelling(known_names: Iterable[str]) -> BeforeValidator:
    """Return a validator that restores the spelling of `known_names`, which need not be in snake case."""
    return accept_aliases(**{to_snake_case(name): name for name in known_names})


def _validate_count(row_count: int, max_count: int) -> None:
    if row_count > max_count:
        raise ValueError(f"there are {row_count:,}, over the limit of {max_count:,}")


def limit_length(max_count: int) -> BeforeValidator:
    """Return a validator that rejects a list or table of over `max_count` items before any item is validated."""

    def validate_length(value: Any) -> Any:
        if isinstance(value, list | tuple | dict):
            _validate_count(len(value), max_count)
        return value

    return BeforeValidator(validate_length)


def validate_row_names(row_names: Collection[str], max_count: int) -> None:
    """Raise `ValueError` unless a table has at most `max_count` row `row_names`, each printable and in snake case."""
    _validate_count(len(row_names), max_count)
    for name in row_names:
        is_valid_key = name.isprintable() and "." not in name  # a dot separates nested keys
        if not (0 < len(name) <= MAX_NAME_LENGTH and is_valid_key and name == to_snake_case(name)):
            raise ValueError(f"{name!r:.80} is not a snake-case name of 1 to {MAX_NAME_LENGTH} letters")


class Model(BaseModel):
    """An immutable model that accepts keys in any case and rejects unknown keys with a suggestion."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, raw_data: Any) -> Any:
        model_fields = cls.__pydantic_fields__  # `model_fields` is a slow descriptor
        if not isinstance(raw_data, dict) or raw_data.keys() <= model_fields.keys():
            return raw_data
        for key in raw_data:
            if to_snake_case(key) not in model_fields:
                raise ValueError(format_unknown_name("key", key, model_fields))
        return normalize_keys(raw_data)


def validate_model[ModelType: BaseModel](model: type[ModelType], data: Any, source: str) -> ModelType:
    """Return `data` as an instance of `model`.

    Raises:
        ValueError: If `data` is invalid. The message starts with `source`, and gives the key and the cause of the
            first three errors.
    """
    try:
        return model.model_validate(data)
    except ValidationError as error:
        error_messages = []
        for details in error.errors()[:3]:
            cause = details["msg"].removeprefix("Value error, ")
            if details["type"] not in ("value_error", "missing"):
                cause = f"{cause[0].lower()}{cause[1:]}, not {details['input']!r:.60}"
            key = ".".join(f"{segment!r:.80}".strip("'") for segment in details["loc"])
            error_messages.append(f"{key}: {cause}" if key else cause)
        raise ValueError(f"{source}: {'; '.join(error_messages)}") from None


def dump_all_values(value: Any) -> Any:
    """Return `value` as JSON data. Unlike `model_dump`, it includes the keys that `exclude_if` omits."""
    if isinstance(value, BaseModel | dict):
        return {key: dump_all_values(child) for key, child in dict(value).items()}
    return [dump_all_values(item) for item in value] if isinstance(value, list | tuple) else to_jsonable_python(value)


def get_field_bounds(field_info: FieldInfo) -> tuple[int, int]:
    """Return the inclusive bounds `(ge, le)` of a numeric field."""
    (lower_bound,) = (constraint.ge for constraint in field_info.metadata if hasattr(constraint, "ge"))
    (upper_bound,) = (constraint.le for constraint in field_info.metadata if hasattr(constraint, "le"))
    return lower_bound, upper_bound


def build_key_schemas(model_class: type[BaseModel]) -> dict[str, KeySchema]:
    """Return the JSON schema of each field of `model_class`, with every `$ref` inlined."""
    schema = model_class.model_json_schema()

    def inline_references(schema_node: Any) -> Any:
        if isinstance(schema_node, list):
            return [inline_references(item) for item in schema_node]
        if not isinstance(schema_node, dict):
            return schema_node
        definition = schema["$defs"][schema_node["$ref"].rpartition("/")[2]] if "$ref" in schema_node else {}
        return {key: inline_references(child) for key, child in (definition | schema_node).items() if key != "$ref"}

    return {key: inline_references(node) for key, node in schema["properties"].items()}
