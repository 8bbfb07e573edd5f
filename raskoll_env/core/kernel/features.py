"""Named observation features. Their bounds determine the observation spaces, the scaling and the reference pages."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.jit.records import Row, kernel


@dataclass(frozen=True)
class Feature:
    """One element of a vector observation, or one channel of an observation's planes, with inclusive bounds."""

    name: str
    low: int
    high: int
    description: str
    group: str  # `name` with placeholders for repeat indices, as in "own[i].x"


class Block(IntEnum):
    """An enum of consecutive features, each declared as `NAME = low, high, description`.

    A member's value is its offset in the block. A bound is an integer, or the name of a limit that the rules set.
    """

    _value_: int
    bounds: tuple[int | str, int | str]
    description: str

    def __new__(cls, low: int | str, high: int | str, description: str) -> Self:
        offset = len(cls.__members__)
        member = int.__new__(cls, offset)
        member._value_, member.bounds, member.description = offset, (low, high), description
        return member

    @classmethod
    def build_features(cls, limits: Mapping[str, int], prefix: str = "", **repeat_indices: Any) -> list[Feature]:
        """Return the block's features, each named `prefix` plus the member's name in lower case.

        Args:
            limits: The value of each bound that is given by name.
            prefix: A format string, such as `"own[{i}]."`.
            **repeat_indices: The values of the placeholders in `prefix`, such as `i=2`.
        """
        features = []
        for member in cls:
            lower_bound, upper_bound = (limits[bound] if isinstance(bound, str) else bound for bound in member.bounds)
            name = prefix + member.name.lower()
            group_name = name.format(**{key: key for key in repeat_indices})
            features.append(
                Feature(name.format(**repeat_indices), lower_bound, upper_bound, member.description, group_name)
            )
        return features


def interleave_features(feature_blocks: Iterable[list[Feature]]) -> list[Feature]:
    """Return the first feature of each of `feature_blocks`, then the second, and so on, in `write_lanes` order."""
    return [feature for repeats in zip(*feature_blocks, strict=True) for feature in repeats]


@dataclass(frozen=True)
class ObservationLayout:
    """The structure of an observation.

    Attributes:
        features: The features along the last axis.
        grid: The sizes of the leading axes, for an observation made of planes.
    """

    features: tuple[Feature, ...]
    grid: tuple[int, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one observation."""
        return (*self.grid, len(self.features))

    @property
    def low(self) -> NDArray[np.int8]:
        """The minimum of each element, with the observation's shape."""
        return np.full(self.shape, [feature.low for feature in self.features], np.int8)

    @property
    def high(self) -> NDArray[np.int8]:
        """The maximum of each element, with the observation's shape."""
        return np.full(self.shape, [feature.high for feature in self.features], np.int8)

    @property
    def divisors(self) -> NDArray[np.float32]:
        """The divisor that scales each element into [-1, 1], with the observation's shape."""
        return np.maximum(-self.low, self.high).astype(np.float32)


@kernel
def scale_observation(observation: Row[int], divisors: Row[float], features: Row[float]) -> None:
    """Write `observation / divisors` into `features`, element by element."""
    for index in range(len(features)):
        features[index] = np.float32(observation[index]) / divisors[index]  # type: ignore[assignment]
