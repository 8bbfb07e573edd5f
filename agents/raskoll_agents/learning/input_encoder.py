"""The network's inputs: the derived features, then the standardized features that vary under the run's rules."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

import raskoll_env as rk
from raskoll_agents.games import get_game_defaults
from raskoll_agents.policies.network import Layer
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Float32Array

SAMPLE_GAME_COUNT = 256
MAX_SAMPLE_STEPS = 2000
MAX_Z_SCORE = 4  # limits the standardized value of a rare feature
DERIVED_FEATURE_SCALE = 1.5  # the input value of an active derived feature


class FeatureStatistics(NamedTuple):
    """The distribution of the features in a sample of games."""

    mean: Float32Array  # (features,)
    scale: Float32Array  # (features,); about the standard deviation, and 0 for a constant feature
    mean_game_length: int  # in steps


def measure_features(game: str, rule_variants: Sequence[rk.Rules], seed: int, use_scripted: bool) -> FeatureStatistics:
    """Play games under `rule_variants` at random, or half of them with the scripted bot if `use_scripted`."""
    slot_rules = [rule_variants[slot % len(rule_variants)] for slot in range(SAMPLE_GAME_COUNT)]
    batch = rk.Batch(game, SAMPLE_GAME_COUNT, slot_rules, seed, autoreset=False)
    scripted_slots = np.flatnonzero(np.random.default_rng(seed).random(len(batch)) < use_scripted / 2)
    feature_sums, square_sums = np.zeros((2, batch.obs.shape[1]))
    feature_minima, feature_maxima, row_count = batch.features()[0], batch.features()[0], 0
    for _ in range(MAX_SAMPLE_STEPS):
        if not len(features := batch.features()[~batch.done]):
            break
        feature_sums, square_sums = feature_sums + features.sum(axis=0), square_sums + np.square(features).sum(axis=0)
        feature_minima, feature_maxima = (
            np.minimum(feature_minima, features.min(axis=0)),
            np.maximum(feature_maxima, features.max(axis=0)),
        )
        row_count += len(features)
        actions = batch.sample()
        actions[scripted_slots] = batch.ask("scripted", scripted_slots)
        batch.step(actions)
    feature_means = feature_sums / max(row_count, 1)
    standard_deviation = np.sqrt(np.maximum(square_sums / max(row_count, 1) - feature_means**2, 0))
    feature_scales = np.maximum(
        standard_deviation, np.maximum(feature_maxima - feature_means, feature_means - feature_minima) / MAX_Z_SCORE
    ) * (feature_minima < feature_maxima)
    return FeatureStatistics(
        feature_means.astype(np.float32), feature_scales.astype(np.float32), row_count // len(batch)
    )


class Encoder(Protocol):
    """Maps features to network inputs in `observation_space`, on `device`."""

    device: torch.device
    observation_space: spaces.Box

    def __call__(self, features: Tensor) -> Tensor:
        """Return the inputs for `features`, with a row for each of its rows."""


class InputEncoder:
    """Maps features to network inputs of type `dtype`, and converts a first layer between the two forms."""

    def __init__(
        self, feature_statistics: FeatureStatistics, ruleset: Ruleset, device: torch.device, dtype: torch.dtype
    ) -> None:
        to_tensor = partial(torch.tensor, device=device)
        self.device, self._dtype = device, dtype
        feature_class = get_game_defaults(ruleset.spec.name).derived_features
        self.derived_features = feature_class(ruleset) if feature_class else None
        self._device_features = feature_class(ruleset, to_tensor) if feature_class else None
        self._derived_count = len(feature_class.names) if feature_class else 0
        varying_columns = np.flatnonzero(feature_statistics.scale)
        inverse_scales = 1 / feature_statistics.scale[varying_columns]
        self._varying_columns, self._inverse_scales, self._input_offsets = map(
            to_tensor, (varying_columns, inverse_scales, -feature_statistics.mean[varying_columns] * inverse_scales)
        )
        # Derived features are the first inputs, but the last rows of a stored layer.
        self._stored_rows = np.r_[ruleset.size + np.arange(self._derived_count), varying_columns]
        self._row_scale_factors = np.r_[
            np.full(self._derived_count, DERIVED_FEATURE_SCALE, np.float32), inverse_scales
        ][:, None]
        self._row_means = np.r_[feature_statistics.mean, np.zeros(self._derived_count, np.float32)]
        self.observation_space: spaces.Box = spaces.Box(-np.inf, np.inf, (len(self),), np.float32)

    def __len__(self) -> int:
        return len(self._stored_rows)

    def __call__(self, features: Tensor) -> Tensor:
        """Return the inputs, of shape (rows, len(self)), for `features` of shape (rows, features)."""
        network_inputs = features.new_zeros(len(features), len(self), dtype=self._dtype)
        if self._device_features:  # the index for "none" sets the next input, which is overwritten below
            active_indices = torch.hstack([*self._device_features.compute_active_indices(features)]).long()
            network_inputs.scatter_(1, active_indices, DERIVED_FEATURE_SCALE)
        varying_features = features.gather(1, self._varying_columns.expand(len(features), -1))
        network_inputs[:, self._derived_count :] = varying_features.mul_(self._inverse_scales).add_(self._input_offsets)
        return network_inputs

    def to_feature_layer(self, layer: Layer) -> Layer:
        """Return the equivalent of `layer` for raw features. Constant features get zero weight."""
        weight = np.zeros((len(self._row_means), len(layer.bias)), np.float32)
        weight[self._stored_rows] = layer.weight * self._row_scale_factors
        return Layer(weight, layer.bias - self._row_means @ weight)

    def to_input_layer(self, layer: Layer) -> Layer:
        """Invert `to_feature_layer`. Constant features are folded into the bias."""
        weight = np.pad(layer.weight, [(0, len(self._row_means) - len(layer.weight)), (0, 0)])
        return Layer(weight[self._stored_rows] / self._row_scale_factors, layer.bias + self._row_means @ weight)
