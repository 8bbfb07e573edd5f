"""One-hot grids of the Skull-Bash squares around the focus and the Skull, as extra network inputs.

From coordinates alone, a network must learn the meaning of a marked square separately for each Basher.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from raskoll_agents.games.interface import DerivedFeatures
from raskoll_env.core.rules.ruleset import Ruleset

FOCUS_RADIUS, SKULL_RADIUS = 4, 2  # in squares
ACTIVE_BASHER_CHANNELS = ("ours", "theirs", "stunned")
SKULL_CHANNELS = tuple(f"{side}_{state}" for side in ("ours", "theirs") for state in ("ready", "spent", "stunned"))


def _list_cell_names(center_name: str, channels: tuple[str, ...], radius: int) -> list[str]:
    cell_offsets = range(-radius, radius + 1)
    return [
        f"by_{center_name}[{dx},{dy}].{channel}" for channel, dy, dx in product(channels, cell_offsets, cell_offsets)
    ]


class LocalGridFeatures(DerivedFeatures):
    """A 9 x 9 grid centered on the focus and a 5 x 5 grid centered on the Skull."""

    names = (
        *_list_cell_names("focus", ACTIVE_BASHER_CHANNELS, FOCUS_RADIUS),
        *_list_cell_names("skull", SKULL_CHANNELS, SKULL_RADIUS),
    )

    def __init__(self, ruleset: Ruleset, to_array: Callable[[Any], Any] = np.asarray) -> None:
        feature_indices = {feature.name: cell_index for cell_index, feature in enumerate(ruleset.layout.features)}
        basher_prefixes = [name.removesuffix(".stunned") for name in feature_indices if name.endswith("].stunned")]
        column_indices = [
            [feature_indices[f"{basher_prefix}.{field}"] for basher_prefix in basher_prefixes]
            for field in ("in_play", "stunned", "activated", "dx", "dy")
        ] + [[feature_indices[f"skull.{field}"]] * len(basher_prefixes) for field in ("dx", "dy")]
        self._column_indices, self._divisors = (
            to_array(np.array(column_indices)),
            to_array(ruleset.divisors[column_indices]),
        )
        self._is_enemy = to_array(
            np.array([basher_prefix.startswith("theirs") for basher_prefix in basher_prefixes], np.float32)
        )

    def compute_active_indices(self, features: Any) -> tuple[Any, Any]:
        """Return each Basher's cell in the focus grid and in the Skull grid, each of shape (rows, Bashers)."""
        integer_features = (features[:, self._column_indices] * self._divisors).round()
        is_in_play, is_stunned, is_activated, dx, dy, skull_dx, skull_dy = integer_features.swapaxes(0, 1)
        focus_channel = self._is_enemy + is_stunned * (2 - self._is_enemy)
        skull_channel = 3 * self._is_enemy + is_activated + is_stunned * (2 - is_activated)
        skull_offset = len(ACTIVE_BASHER_CHANNELS) * (2 * FOCUS_RADIUS + 1) ** 2
        return (
            self._compute_cell_index(focus_channel, dx, dy, FOCUS_RADIUS, is_in_play, 0),
            self._compute_cell_index(
                skull_channel, dx - skull_dx, dy - skull_dy, SKULL_RADIUS, is_in_play, skull_offset
            ),
        )

    def _compute_cell_index(
        self, channel: Any, dx: Any, dy: Any, radius: int, is_in_play: Any, first_index: int
    ) -> Any:
        grid_width, is_inside = 2 * radius + 1, is_in_play * (abs(dx) <= radius) * (abs(dy) <= radius)
        cell_index = first_index + (channel * grid_width + dy + radius) * grid_width + dx + radius
        return len(self.names) + is_inside * (cell_index - len(self.names))
