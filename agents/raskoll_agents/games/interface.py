"""What a game may specify for the generic agents."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Float32Array


class DerivedFeatures(ABC):
    """Sparse binary network inputs that are computed from the vector observation.

    Attributes:
        names: The name of each input, as `policy.json` stores it.
    """

    names: ClassVar[tuple[str, ...]]

    @abstractmethod
    def __init__(self, ruleset: Ruleset, to_array: Callable[[Any], Any] = np.asarray) -> None:
        """Prepare for the layout of `ruleset`. `to_array` converts a NumPy array to the type of `features`."""

    @abstractmethod
    def compute_active_indices(self, features: Any) -> Sequence[Any]:
        """Return arrays of shape (rows, n) that index the inputs equal to 1. The index `len(names)` means none."""

    def append_to(self, features: Float32Array) -> Float32Array:
        """Return `features`, of shape (rows, features), with a column appended for each of `names`."""
        one_hot_features = np.zeros((len(features), len(self.names) + 1), np.float32)
        np.put_along_axis(one_hot_features, np.hstack(self.compute_active_indices(features)).astype(np.intp), 1, axis=1)
        return np.hstack([features, one_hot_features[:, :-1]])


@dataclass(frozen=True)
class GameDefaults:
    """A game's overrides of the generic defaults.

    Attributes:
        search_settings: Values for fields of `SearchSettings`.
        warm_start_settings: Values for fields of `PpoHyperparameters`, in a run with a teacher or initial weights.
        derived_features: The extra network inputs, if the game has any.
        td_settings: Values for fields of `TdHyperparameters`.
    """

    search_settings: Mapping[str, Any] = field(default_factory=dict)
    warm_start_settings: Mapping[str, Any] = field(default_factory=dict)
    derived_features: type[DerivedFeatures] | None = None
    td_settings: Mapping[str, Any] = field(default_factory=dict)
