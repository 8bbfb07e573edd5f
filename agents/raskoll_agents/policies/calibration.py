"""Measures how an agent's score against `scripted` falls as the temperature of its softmax rises."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy  # which imports `optimize` and `interpolate` on first use; they would slow every command's start
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import expit, log_expit

import raskoll_env as rk
from raskoll_agents.policies.softmax import (
    ActionValueAgent,
    SoftmaxAgent,
    compute_softmax_probabilities,
    request_action_values,
    sample_actions,
)
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.runtime.results import compute_win_shares
from raskoll_env.core.runtime.seating import Seating
from raskoll_env.core.validation.arguments import Int64Array, validate_integer
from raskoll_env.core.validation.models import Model, StrictInteger

type Float64Array = NDArray[np.float64]

FORMAT = "raskoll-calibration"
FORMAT_VERSION = 1
TEMPERATURES = np.logspace(-5, 1, 25)
DEFAULT_GAME_COUNT, MIN_GAME_COUNT, MAX_GAME_COUNT = 2000, 100, 10_000_000
MIN_BATCH_COUNT, MAX_BATCH_SIZE = 4, 2048
MIN_SAMPLING_WEIGHT = 0.01  # of a temperature at which the curve is flat; the weights of all slopes sum to about 1
FULL_STRENGTH_SAMPLING_WEIGHT = 0.2  # of the lowest temperature, which determines `max_score`
INTERPOLATION_POINT_COUNT = 1000
FINGERPRINT_LENGTH, FINGERPRINT_STRIDE, FINGERPRINT_TOLERANCE = 16, 11, 1e-4


class Calibration(Model):
    """An agent's score from one seat, against `scripted` in all others, at each temperature of its softmax.

    Attributes:
        game: The game's name.
        rules_hash: Identifies the game's version and the rules.
        fingerprint: The agent's mean action values in a few positions, which identify its weights and settings.
        games: The number of games played.
        scores: The fitted score at each of `TEMPERATURES`. It never rises.
    """

    format: str = FORMAT
    format_version: StrictInteger = FORMAT_VERSION
    game: str
    rules_hash: str
    fingerprint: tuple[float, ...] = Field(min_length=FINGERPRINT_LENGTH, max_length=FINGERPRINT_LENGTH)
    games: StrictInteger
    scores: tuple[Annotated[float, Field(ge=0, le=1)], ...] = Field(
        min_length=len(TEMPERATURES), max_length=len(TEMPERATURES)
    )

    @property
    def max_score(self) -> float:
        """The score at full strength, rounded to two decimals."""
        return round(self.scores[0], 2)

    @property
    def min_score(self) -> float:
        """The score of random play, rounded to two decimals."""
        return round(self.scores[-1], 2)

    def find_temperature(self, score: float) -> float:
        """Return the temperature that gives `score`, or raise `ValueError` if it is outside the agent's range."""
        if not self.min_score <= score <= self.max_score:
            raise ValueError(
                f"the score against scripted must be from {self.min_score:.2f} to {self.max_score:.2f}, not {score:g}"
            )
        if score == self.max_score:
            return float(TEMPERATURES[0])
        temperatures = np.geomspace(TEMPERATURES[-1], TEMPERATURES[0], INTERPOLATION_POINT_COUNT)
        rising_scores = scipy.interpolate.PchipInterpolator(np.log(TEMPERATURES), self.scores)(np.log(temperatures))
        return float(np.interp(score, rising_scores, temperatures))

    def create_agent(self, agent: ActionValueAgent, score: float) -> SoftmaxAgent:
        """Return `agent`, which this calibration is of, weakened so that it scores `score`."""
        return SoftmaxAgent(agent, self.find_temperature(score))

    def matches_agent(self, rules_hash: str, fingerprint: tuple[float, ...]) -> bool:
        """Return whether this calibration was measured under these rules, for an agent with this `fingerprint`."""
        return rules_hash == self.rules_hash and np.allclose(fingerprint, self.fingerprint, 0, FINGERPRINT_TOLERANCE)


@dataclass(frozen=True)
class _TemperatureSweep:
    """Plays each slot at its own temperature."""

    agent: ActionValueAgent
    slot_temperatures: Float64Array

    def act(self, view: rk.View) -> Int64Array:
        row_temperatures = self.slot_temperatures[view.slot_indices, None]
        return sample_actions(compute_softmax_probabilities(self.agent, view, row_temperatures), view)


def measure_calibration(
    agent: ActionValueAgent,
    ruleset: Ruleset,
    game_count: int = DEFAULT_GAME_COUNT,
    on_batch: Callable[[int], None] = lambda batch_size: None,
) -> Calibration:
    """Play `game_count` games in batches, each of which favors the temperatures at which the curve so far is steep.

    The result depends only on the arguments. `on_batch` is called with the size of each finished batch.
    """
    game_count = validate_integer(game_count, "games", MIN_GAME_COUNT, MAX_GAME_COUNT)
    batch_count = max(MIN_BATCH_COUNT, math.ceil(game_count / MAX_BATCH_SIZE))
    rng, scores = np.random.default_rng(0), np.linspace(1, 0, len(TEMPERATURES))
    win_counts, game_counts = np.zeros((2, len(TEMPERATURES)))
    for batch_size in np.diff(np.linspace(0, game_count, batch_count + 1).round().astype(int)).tolist():
        sampling_weights = MIN_SAMPLING_WEIGHT - np.gradient(scores)
        sampling_weights[0] += FULL_STRENGTH_SAMPLING_WEIGHT
        temperature_indices = rng.choice(len(TEMPERATURES), batch_size, p=sampling_weights / sampling_weights.sum())
        sweep = _TemperatureSweep(agent, TEMPERATURES[temperature_indices])
        np.add.at(win_counts, temperature_indices, _play_batch(sweep, ruleset, int(rng.integers(2**63))))
        np.add.at(game_counts, temperature_indices, 1)
        scores = fit_scores(win_counts, game_counts)
        on_batch(batch_size)
    return Calibration(
        game=ruleset.spec.name,
        rules_hash=hash_rules(ruleset),
        fingerprint=compute_fingerprint(agent, ruleset),
        games=game_count,
        scores=tuple(scores.round(4).tolist()),
    )


def _play_batch(sweep: _TemperatureSweep, ruleset: Ruleset, seed: int) -> Float64Array:
    """Return the share of the win that `sweep` takes in each slot, from a seat that rotates."""
    engine = Engine.create_empty(ruleset.spec.name, len(sweep.slot_temperatures), ruleset.rules, "vector", None)
    slot_indices, seats = engine.all_slots, np.arange(ruleset.player_count)
    is_agent_seat = slot_indices[:, None] % len(seats) == seats
    seating = Seating(engine, ["scripted", sweep])
    engine.reseed_slots(seed)
    engine.restart_slots(slot_indices)
    seating.assign_seats(slot_indices, is_agent_seat.astype(np.int64))
    seating.advance_games(slot_indices)
    return np.extract(is_agent_seat, compute_win_shares(engine.compute_scores(slot_indices), ruleset.rules.sides))


def fit_scores(win_counts: Float64Array, game_counts: Float64Array) -> Float64Array:
    """Return the non-increasing curve of win rates with the highest penalized binomial likelihood.

    The penalty is the sum of the squared second differences of the log-odds, which are constant beyond both ends.
    """

    def compute_loss(log_odds_steps: Float64Array) -> float:
        log_odds = log_odds_steps.cumsum()
        log_likelihood = win_counts @ log_expit(log_odds) + (game_counts - win_counts) @ log_expit(-log_odds)
        return float(np.square(np.diff(np.pad(log_odds, 1, "edge"), 2)).sum() - log_likelihood)

    step_bounds = [(None, None), *[(None, 0)] * (len(game_counts) - 1)]
    scores: Float64Array = expit(
        scipy.optimize.minimize(compute_loss, np.zeros(len(game_counts)), bounds=step_bounds).x.cumsum()
    )
    return scores


def hash_rules(ruleset: Ruleset) -> str:
    """Return a digest of the game, its version and its rules."""
    return hashlib.sha256(f"{ruleset.spec.name} {ruleset.spec.version} {ruleset.rules_json}".encode()).hexdigest()


def compute_fingerprint(agent: ActionValueAgent, ruleset: Ruleset) -> tuple[float, ...]:
    """Return the mean value that `agent` gives to the legal actions, in positions of a seeded game of `scripted`."""
    game = rk.Game(ruleset.spec.name, ruleset.rules, seed=0)
    mean_values = []
    for _ in range(FINGERPRINT_LENGTH):
        view = game.view()
        mean_values.append(round(float(request_action_values(agent, view)[view.mask].mean()), 6))
        for _ in range(FINGERPRINT_STRIDE):
            game.step(game.ask("scripted"))
            if game.done:
                game.restart()
    return tuple(mean_values)
