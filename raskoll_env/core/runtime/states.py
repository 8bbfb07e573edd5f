"""`States`: snapshots of games."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.validation import arguments


class States:
    """Copies of games with their rules and dice, for `Batch.load`.

    Index it like an array to select or repeat games. Its contents are private, because kernels do not validate a state.
    """

    def __init__(self, rulesets: Sequence[Ruleset], raw: NDArray[np.uint8]) -> None:
        self._rulesets = tuple(rulesets)
        self._raw_states = raw  # NumPy copies bytes about fifty times faster than nested records

    def __len__(self) -> int:
        return len(self._raw_states)

    def __getitem__(self, selection: Any) -> "States":
        return States(self._rulesets, self._raw_states[arguments.validate_slot_indices(selection, len(self))])

    def __iter__(self) -> Any:
        return (self[slot] for slot in range(len(self)))

    def __repr__(self) -> str:
        return f"<States: {len(self)} of {self._rulesets[0].spec.name}>"
