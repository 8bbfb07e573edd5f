"""The rule edits that a study allows, and the size of each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from random import Random
from typing import Any

import raskoll_env as rk
from raskoll_env.core.validation.models import dump_all_values
from raskoll_env.core.validation.names import format_unknown_name
from raskoll_experiments.balance.trials import apply_changes
from raskoll_experiments.tuning.study_schema import ValueRange, is_number

type Point = tuple[int, ...]  # a value index for each dimension

RANDOM_CONTEXT_COUNT = 16  # settings of the other keys, under which a value is tried before it is rejected
KEY_COST = 0.5  # the size of changing a numeric key; the distance that it moves adds up to 1 - KEY_COST


@dataclass(frozen=True)
class Dimension:
    """One rule key of a search space.

    Attributes:
        key: The dotted rule key.
        values: The values that it may take.
        initial_value: Its value in the initial rules.
        is_ordered: Whether `values` is a numeric range, and not a list of choices.
    """

    key: str
    values: list[Any]
    initial_value: Any
    is_ordered: bool

    @property
    def initial_index(self) -> int | None:
        """The index of `initial_value` in `values`, or `None` if the study excludes it."""
        return self.values.index(self.initial_value) if self.initial_value in self.values else None

    def compute_edit_size(self, value_index: int) -> float:
        """Return the size of the change to `values[value_index]`, from 0 to 1."""
        value, all_values = self.values[value_index], [self.initial_value, *self.values]
        if value == self.initial_value:
            return 0
        if not all(map(is_number, all_values)):
            return 1
        distance: float = abs(value - self.initial_value) / (max(all_values) - min(all_values))
        return KEY_COST + (1 - KEY_COST) * distance


class SearchSpace:
    """The edits of `initial_rules` that `value_ranges` allows.

    Attributes:
        dimensions: One for each key of `value_ranges`, sorted so that a study's key order does not affect the search.
    """

    def __init__(self, game: str, initial_rules: rk.Rules, value_ranges: Mapping[str, ValueRange]) -> None:
        self.game, self.initial_rules = game, initial_rules
        self.dimensions = [self._build_dimension(key, value_ranges[key]) for key in sorted(value_ranges)]
        self.dimensions = [self._drop_invalid_values(dimension) for dimension in self.dimensions]

    @property
    def point_count(self) -> int:
        """The number of points, including those that the game rejects."""
        return prod(len(dimension.values) for dimension in self.dimensions)

    def iterate_points(self) -> Iterator[Point]:
        """Iterate over every point."""
        return product(*(range(len(dimension.values)) for dimension in self.dimensions))

    def find_smallest_edit(self) -> Point:
        """Return the point nearest to the initial rules."""
        return tuple(
            min(range(len(dimension.values)), key=dimension.compute_edit_size) for dimension in self.dimensions
        )

    def iterate_smaller_edits(self, point: Point) -> Iterator[Point]:
        """Yield `point` with one key reverted, or moved one step or halfway toward its initial value."""
        for axis, (value_index, origin_index) in enumerate(zip(point, self.find_smallest_edit(), strict=True)):
            intermediate_indices = {
                value_index + (origin_index > value_index) - (origin_index < value_index),
                (value_index + origin_index) // 2,
            }
            for new_index in sorted(
                {origin_index, *(intermediate_indices if self.dimensions[axis].is_ordered else ())} - {value_index}
            ):
                yield (*point[:axis], new_index, *point[axis + 1 :])

    def get_changes(self, point: Point) -> dict[str, Any]:
        """Return the values of `point` that differ from the initial rules, by key."""
        dimension_indices = zip(self.dimensions, point, strict=True)
        return {
            dimension.key: dimension.values[value_index]
            for dimension, value_index in dimension_indices
            if value_index != dimension.initial_index
        }

    def compute_edit_size(self, point: Point) -> float:
        """Return the sum of the edit sizes of all the keys."""
        return sum(
            dimension.compute_edit_size(value_index)
            for dimension, value_index in zip(self.dimensions, point, strict=True)
        )

    def build_rules(self, rule_changes: dict[str, Any]) -> rk.Rules:
        """Return the initial rules with `rule_changes` applied."""
        return apply_changes(self.game, self.initial_rules, rule_changes)

    def find_error(self, rule_changes: dict[str, Any]) -> str | None:
        """Return the reason that the game rejects `rule_changes`, or `None` if they are valid."""
        try:
            self.build_rules(rule_changes)
        except ValueError as error:
            return str(error).removeprefix("rules: ")
        return None

    def find_ineffective_reason(self, dimension: Dimension) -> str | None:
        """Return the reason that varying `dimension` changes no game under the settings tried, or `None`."""
        if not (new_values := [value for value in dimension.values if value != dimension.initial_value]):
            return "its only value is the one in the starting rules"
        reason = None
        for context, value in product([{}, *self._sample_contexts(dimension)], new_values):
            if not self.find_error(rule_changes := {**context, dimension.key: value}):
                reasons_by_key = self.build_rules(rule_changes).find_ineffective_keys()
                if not (
                    ineffective_keys := [key for key in reasons_by_key if f"{dimension.key}.".startswith(f"{key}.")]
                ):
                    return None
                reason = reason or reasons_by_key[ineffective_keys[0]]
        return reason

    def _build_dimension(self, key: str, value_range: ValueRange) -> Dimension:
        initial_value: Any = dump_all_values(self.initial_rules)
        key_segments = key.split(".")
        if key_segments[0] not in initial_value:
            raise ValueError(f"vary: {format_unknown_name('rule', key_segments[0], initial_value)}")
        for depth, segment in enumerate(key_segments):
            if initial_value is not None and not isinstance(initial_value, dict):
                raise ValueError(
                    f"vary: {'.'.join(key_segments[:depth])} is not a table, so has no {segment!r:.80}; "
                    f"its range takes {', '.join(ValueRange.model_fields)}"
                )
            initial_value = None if initial_value is None else initial_value.get(segment)
        distinct_values: list[Any] = []
        for value in value_range.values:
            if value_range.choices and not self.find_error({key: value}):  # "Hex" is the same value as "hex"
                value = initial_value if self.build_rules({key: value}) == self.initial_rules else value
            distinct_values += [] if value in distinct_values else [value]
        return Dimension(key, distinct_values, initial_value, value_range.choices is None)

    def _sample_contexts(self, dimension: Dimension) -> list[dict[str, Any]]:
        """Return settings of the other dimensions: random combinations, and each one's extreme values."""
        rng, other_dimensions = (
            Random(0),
            [other_dimension for other_dimension in self.dimensions if other_dimension is not dimension],
        )
        context_count = RANDOM_CONTEXT_COUNT if other_dimensions else 0
        contexts = [
            {other_dimension.key: rng.choice(other_dimension.values) for other_dimension in other_dimensions}
            for _ in range(context_count)
        ]
        return contexts + [
            {other_dimension.key: other_dimension.values[value_index]}
            for other_dimension in other_dimensions
            for value_index in (0, -1)
        ]

    def _drop_invalid_values(self, dimension: Dimension) -> Dimension:
        """Skip invalid values inside a range, such as even widths. An invalid bound or choice raises `ValueError`."""
        contexts, valid_values = self._sample_contexts(dimension), []
        for value_index, value in enumerate(dimension.values):
            error_message = self.find_error({dimension.key: value})
            if not (error_message and all(self.find_error({**context, dimension.key: value}) for context in contexts)):
                valid_values.append(value)
            elif not (dimension.is_ordered and 0 < value_index < len(dimension.values) - 1):
                raise ValueError(f"vary: {dimension.key} = {value!r:.60} is not allowed: {error_message}")
        return replace(dimension, values=valid_values)
