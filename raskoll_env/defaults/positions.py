"""The default conversion between a position record and JSON: one key per field, with `player` as `to_move`."""

import ctypes
from collections.abc import Callable
from typing import Annotated, Any, cast

import numpy as np
from pydantic import Field, FiniteFloat, create_model

from raskoll_env.core.jit.records import get_dtype, memoize
from raskoll_env.core.kernel.contract import Position
from raskoll_env.core.presentation.text_format import JsonObject
from raskoll_env.core.rules.schema import Rules
from raskoll_env.core.validation.errors import prefix_errors, require
from raskoll_env.core.validation.models import Model, StrictInteger, validate_model

_PLAYER_KEY = "to_move"


def write_position(rules: Rules, position: Any) -> dict[str, Any]:
    """Return the fields of the record `position` as JSON values."""
    position_fields = _convert_to_json(position)
    return {_PLAYER_KEY: position_fields.pop("player"), **position_fields}


def read_position(
    position_class: type[Position],
    validate_position: Callable[[Any, Any], None] | None,
    rules: Rules,
    document: JsonObject,
    position: Any,
) -> None:
    """Copy `document` into the record `position`, whose omitted fields keep their opening values.

    Raises:
        ValueError: If a value does not fit its field, `to_move` is not a seat, or `validate_position` raises.
    """
    schema = _build_record_schema(get_dtype(position_class), is_position=True)
    position_fields = validate_model(schema, document, "position").model_dump(exclude_unset=True)
    player = position_fields.pop(_PLAYER_KEY, position.player)
    with prefix_errors("position"):
        require(0 <= player < rules.seats, f"{_PLAYER_KEY} must be from 0 to {rules.seats - 1}, not {player}")
        _copy_from_json(position_fields | {"player": player}, position)
        if validate_position is not None:
            validate_position(position, rules)


def _convert_to_json(field_value: Any) -> Any:
    if isinstance(field_value, ctypes.Structure):
        return {name: _convert_to_json(getattr(field_value, name)) for name, *_ in field_value._fields_}
    return [_convert_to_json(item) for item in field_value] if isinstance(field_value, ctypes.Array) else field_value


def _copy_from_json(json_values: dict[str, Any] | list[Any], target_record: Any) -> None:
    is_record = isinstance(json_values, dict)
    for key, field_value in json_values.items() if isinstance(json_values, dict) else enumerate(json_values):
        if isinstance(field_value, dict | list):
            _copy_from_json(field_value, getattr(target_record, str(key)) if is_record else target_record[key])
        elif is_record:
            setattr(target_record, str(key), field_value)
        else:
            target_record[key] = field_value


@memoize
def _build_record_schema(dtype: np.dtype[Any], is_position: bool = False) -> type[Model]:
    """Return a model with an optional key for each field of the structured `dtype`."""
    position_fields: dict[str, Any] = {
        _PLAYER_KEY if is_position and name == "player" else name: (
            _build_field_type(dtype[name]),
            Field(None, validate_default=False),
        )
        for name in dtype.names or ()
    }
    return cast(type[Model], create_model("RecordSchema", __base__=Model, **position_fields))


def _build_field_type(dtype: np.dtype[Any]) -> Any:
    if dtype.names:
        return _build_record_schema(dtype)
    if dtype.subdtype:
        item_type, array_length = _build_field_type(dtype.base), dtype.shape[0]
        return Annotated[list[item_type], Field(min_length=array_length, max_length=array_length)]  # type: ignore[valid-type]
    if dtype.kind in "iu":
        return Annotated[StrictInteger, Field(ge=np.iinfo(dtype).min, le=np.iinfo(dtype).max)]
    return bool if dtype.kind == "b" else FiniteFloat
