"""Trained policies, and the multilayer perceptron that runs on NumPy alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

import raskoll_env as rk
from raskoll_agents.games import DerivedFeatures
from raskoll_agents.policies.rule_check import RuleCheck
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.validation.arguments import Int64Array

MAX_LAYER_WIDTH = 2048


class Layer(NamedTuple):
    """A fully connected layer."""

    weight: Float32Array  # (inputs, outputs)
    bias: Float32Array  # (outputs,)


def relu(activations: Float32Array) -> Float32Array:
    """Apply the rectifier to `activations` in place, and return them."""
    return np.maximum(activations, 0, out=activations)


class LogitPolicy(ABC):
    """A trained policy that gives a logit for each action.

    Attributes:
        observation: The observation style that it takes.
        rule_check: Warns if the rules of a view differ from the training rules.
    """

    observation = "vector"
    rule_check: RuleCheck | None

    def act(self, view: rk.View) -> Int64Array:
        """Return the most probable legal action for each row of `view`."""
        actions: Int64Array = self.get_logits(view).argmax(axis=1)
        return actions

    def probabilities(self, view: rk.View) -> Float32Array:
        """Return the action distribution, float32 of shape (rows, actions), with 0 for illegal actions."""
        probabilities: Float32Array = softmax(self.get_logits(view), axis=1)
        return probabilities

    def get_logits(self, view: rk.View) -> Float32Array:
        """Return the logits for `view`, float32 of shape (rows, actions), with `-inf` for illegal actions."""
        view = view.for_agent(self)
        logits = self.compute_logits(view.features, view.mask)
        if self.rule_check is not None:
            self.rule_check.check_view(view)
        return logits

    @abstractmethod
    def compute_logits(self, features: Float32Array, mask: NDArray[np.bool_]) -> Float32Array:
        """Return the masked logits for `features` of shape (rows, ...) and `mask` of shape (rows, actions)."""


@dataclass(frozen=True, eq=False)
class Network(LogitPolicy):
    """A multilayer perceptron from the vector observation to a logit for each action.

    Attributes:
        layers: The hidden layers, then the policy head.
        value: The value head on the last hidden layer. Only fine-tuning uses it.
        derived_features: Computes the extra inputs that the first layer takes after the features.
        activation: The activation function of the hidden layers.
        rule_check: Warns if the rules of a view differ from the training rules.
    """

    layers: Sequence[Layer]
    value: Layer | None = None
    derived_features: DerivedFeatures | None = None
    activation: Callable[[Float32Array], Float32Array] = relu
    rule_check: RuleCheck | None = None

    def compute_logits(self, features: Float32Array, mask: NDArray[np.bool_]) -> Float32Array:
        *hidden_layers, policy_head = self.layers
        derived_count = len(self.derived_features.names) if self.derived_features else 0
        feature_shape, action_count = (len(self.layers[0].weight) - derived_count,), len(policy_head.bias)
        if (features.shape[1:], mask.shape[1]) != (feature_shape, action_count):
            raise ValueError(
                f"this policy takes features of shape {feature_shape} and {action_count} actions, not "
                f"{features.shape[1:]} and {mask.shape[1]}; load it with the rules in play"
            )
        activations = self.derived_features.append_to(features) if self.derived_features else features
        for weight, bias in hidden_layers:
            activations = self.activation(activations @ weight + bias)
        return np.where(mask, activations @ policy_head.weight + policy_head.bias, -np.inf)
