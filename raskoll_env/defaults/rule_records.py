"""The rule record of a game from `define_game`, derived from its rules schema."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

from raskoll_env.core.jit.records import Flag, Float64, Int8, Int64, Row
from raskoll_env.core.kernel.contract import Position, RuleRecord
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.rules.schema import Rules

_FIELD_TYPES: dict[Any, Any] = {bool: Flag, int: Int64, float: Float64}


class SeatedRuleRecord(RuleRecord):
    """The fields that the default kernels read.

    Attributes:
        seat_count: The number of players.
        seat_sides: `(MAX_PLAYERS,)`. The side index of each seat.
    """

    seat_count: Int8
    seat_sides: Annotated[Row[Int8], MAX_PLAYERS]


def build_rule_record(
    position: type[Position], schema: type[Rules], custom_record: type[RuleRecord] | None
) -> type[RuleRecord]:
    """Return a record class with the fields of `SeatedRuleRecord` and `custom_record`, and one per scalar rule key."""
    record_fields = {"opening": position, **_get_scalar_fields(schema)}
    base_classes = (SeatedRuleRecord,) if custom_record is None else (SeatedRuleRecord, custom_record)
    return type(f"{position.__name__}RuleRecord", base_classes, {"__annotations__": record_fields})


def _get_scalar_fields(schema: type[Rules]) -> dict[str, Any]:
    field_types = {
        key: Int64 if get_origin(field.annotation) is Literal else _FIELD_TYPES.get(field.annotation)
        for key, field in schema.model_fields.items()
    }
    return {key: field_type for key, field_type in field_types.items() if field_type is not None}


def pack_rule_record(
    pack_custom_fields: Callable[[Any, str, Any], None] | None, rules: Rules, observation_style: str, record: Any
) -> None:
    """Fill a record from `build_rule_record`. A `Literal` key is stored as the index of its value."""
    record.seat_count = rules.seats
    record.seat_sides[: rules.seats] = rules.sides
    schema = type(rules)
    for key in _get_scalar_fields(schema):
        rule_value, literal_choices = getattr(rules, key), get_args(schema.model_fields[key].annotation)
        setattr(record, key, literal_choices.index(rule_value) if literal_choices else rule_value)
    if pack_custom_fields is not None:
        pack_custom_fields(rules, observation_style, record)
