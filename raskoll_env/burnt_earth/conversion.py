"""Conversions between the values that users write (inches and names) and the integers in records."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from raskoll_env.burnt_earth.kernels.catalogue import NO_ID
from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES, INCH
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.core.jit.records import memoize
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.validation.models import SnakeCase, reject_bool

Inches = Annotated[
    float,
    Field(allow_inf_nan=False),
    BeforeValidator(reject_bool),
    AfterValidator(lambda value: round(value, 2) + 0.0),  # the sum turns -0.0 into 0.0
]
Point = tuple[Inches, Inches]
Name = Annotated[str, SnakeCase]


def to_hundredths(inches: float) -> int:
    """Convert `inches` from inches to hundredths of an inch."""
    return round(inches * INCH)


def to_inches(hundredths: int) -> float:
    """Convert `hundredths` from hundredths of an inch to inches."""
    return hundredths / INCH


def list_enum_names(enum_members: Iterable[IntEnum]) -> tuple[str, ...]:
    """Return the lower-case name of each of `enum_members`."""
    return tuple(member.name.lower() for member in enum_members)


def make_enum_name_type(enum_members: Iterable[IntEnum], *extra_names: str) -> Any:
    """Return a Pydantic type that accepts the name of one of `enum_members`, or one of `extra_names`."""
    return Annotated[Literal[(*list_enum_names(enum_members), *extra_names)], SnakeCase]


def format_title(name: str) -> str:
    """Return a snake-case `name` capitalized as in the rulebook."""
    irregular_titles = {"jury_rigged_booster": "Jury-Rigged Booster"}
    return irregular_titles.get(name) or name.replace("_", " ").title().replace(" The ", " the ")


def _normalize_heading(name: Any) -> Any:
    return name.strip().upper() if isinstance(name, str) else name


Heading: Any = Annotated[Literal[HEADING_NAMES], BeforeValidator(_normalize_heading)]


@memoize
def _find_shared_fields(model_class: type[BaseModel], record_class: type) -> dict[str, bool]:
    """Return whether each bool, int or float field that `record_class` also has is a length, by field name."""
    return {
        name: field.annotation is float
        for name, field in model_class.model_fields.items()
        if field.annotation in (bool, int, float) and hasattr(record_class, name)
    }


@memoize
def _find_optional_fields(model_class: type[BaseModel]) -> set[str]:
    return {name for name, field in model_class.model_fields.items() if field.exclude_if}


def copy_fields_to_record(model: BaseModel, record: Any) -> None:
    """Copy each bool, int and float of `model` to the `record` field of the same name. Floats become hundredths."""
    for name, is_length in _find_shared_fields(type(model), type(record)).items():
        field_value = getattr(model, name)
        setattr(record, name, to_hundredths(field_value) if is_length else field_value)


def read_fields_from_record(model_class: type[BaseModel], record: Any) -> dict[str, Any]:
    """Return the fields that `copy_fields_to_record` would write for `model_class`, with lengths in inches.

    A field with `exclude_if` is omitted while it is zero.
    """
    return {
        name: to_inches(getattr(record, name)) if is_length else getattr(record, name)
        for name, is_length in _find_shared_fields(model_class, type(record)).items()
        if getattr(record, name) or name not in _find_optional_fields(model_class)
    }


def get_row_index(name: str | None, row_names: Mapping[str, Any] | Sequence[str]) -> int:
    """Return the index of `name` in `row_names`, or `NONE` if `name` is `None` or absent, as "any" is."""
    return list(row_names).index(name) if name is not None and name in row_names else NO_ID


def get_row_name(index: int, row_names: Mapping[str, Any] | Sequence[str]) -> str | None:
    """Return the name at `index` in `row_names`, or `None` if `index` is `NONE`."""
    return None if index == NO_ID else list(row_names)[index]


def to_optional_seat(seat: int) -> int | None:
    """Return `seat`, or `None` if it is `NOBODY`."""
    return None if seat == NO_INDEX else seat


def to_bit_set(bit_indices: Iterable[int]) -> int:
    """Return an integer with the bit at each of `bit_indices` set."""
    return sum({1 << index for index in bit_indices})


def select_by_bits(bit_set: int, row_names: Iterable[Any]) -> list[Any]:
    """Return the elements of `row_names` whose index is set in `bit_set`."""
    return [name for index, name in enumerate(row_names) if has_bit(bit_set, index)]
