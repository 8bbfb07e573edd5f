"""An agent that samples from the softmax of another agent's action values."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

import raskoll_env as rk
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.validation.arguments import Int64Array


@runtime_checkable
class ActionValueAgent(rk.Agent, Protocol):
    """An agent that also estimates the value of each action."""

    def action_values(self, view: rk.View) -> ArrayLike:
        """Return the deciding seat's expected score after each action, of shape (rows, actions), or NaN if illegal."""


@dataclass(frozen=True)
class SoftmaxAgent:
    """Takes each legal action with probability proportional to `exp(value / temperature)`.

    Small mistakes are therefore frequent, and large ones rare.

    Attributes:
        agent: The agent that gives the values.
        temperature: A positive number, in units of expected score.
    """

    agent: ActionValueAgent
    temperature: float

    def probabilities(self, view: rk.View) -> Float32Array:
        """Return the action distribution, float32 of shape (rows, actions)."""
        return compute_softmax_probabilities(self.agent, view, self.temperature)

    def act(self, view: rk.View) -> Int64Array:
        """Sample an action for each row of `view`."""
        return sample_actions(self.probabilities(view), view)


def request_action_values(agent: ActionValueAgent, view: rk.View) -> Float32Array:
    """Return `agent.action_values(view)` with `-inf` for illegal actions. Raise `ValueError` if it is invalid."""
    action_values = np.asarray(agent.action_values(view.for_agent(agent)), np.float32)
    if action_values.shape != view.mask.shape:
        raise ValueError(f"action_values must return the shape {view.mask.shape}, not {action_values.shape}")
    if not np.isfinite(action_values[view.mask]).all():
        raise ValueError("action_values must return a finite number for every legal action")
    return np.where(view.mask, action_values, np.float32(-np.inf))


def compute_softmax_probabilities(agent: ActionValueAgent, view: rk.View, temperature: ArrayLike) -> Float32Array:
    """Return the softmax of the action values of `agent` at `temperature`, a number or an array of shape (rows, 1)."""
    logits = np.divide(request_action_values(agent, view), temperature, dtype=np.float64)
    probabilities: Float32Array = softmax(logits, axis=1).astype(np.float32)
    return probabilities


def sample_actions(probabilities: Float32Array, view: rk.View) -> Int64Array:
    """Sample an action from each row of `probabilities`, with the sampling streams of the games of `view`."""
    cumulative_probabilities = probabilities.cumsum(axis=1, dtype=np.float64)
    thresholds = (1 - view.random()) * cumulative_probabilities[:, -1]
    return (cumulative_probabilities < thresholds[:, None]).sum(axis=1)
