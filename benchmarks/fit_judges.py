"""Fits the weights of a game's linear value function, and prints them for its `kernels/value_function.py`.

The scripted bot plays itself, with a few random actions. A multinomial logistic regression with TD(lambda) targets
predicts the winner from each seat's features at the start of each turn.
"""

from types import ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
import typer
from numpy.typing import NDArray
from scipy.optimize import lsq_linear
from scipy.special import softmax

from raskoll_env.burnt_earth.race.kernels import value_function as race
from raskoll_env.burnt_earth.skirmish.kernels import value_function as skirmish
from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.kernel.value_function import MIN_LOGIT, get_turn_index
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.runtime.results import compute_win_shares
from raskoll_env.core.validation.names import format_unknown_name
from raskoll_env.skull_bash.kernels import value_function as skull_bash

type Array = NDArray[Any]


class FitConfig(NamedTuple):
    """The training data and regression settings for one set of weights."""

    game: str
    module: ModuleType
    rules: list[dict[str, Any]]  # several variants, so that the weights do not overfit the default rules
    game_count: int  # for each of `rules`
    td_lambda: float = 0.9
    min_weight: float = -np.inf  # 0 stops equipment from getting negative weights because weak factions carry it


FIT_CONFIGS = {
    "PIT_BRAWL": FitConfig(
        "pit_brawl",
        skull_bash,
        [{}, {}, {}, {"move": 4, "deploy": "random"}, {"width": 7, "length": 11, "team_size": 3}],
        game_count=1500,
    ),
    "LEAGUE": FitConfig(
        "league",
        skull_bash,
        [{}, {}, {}, {"roster": "random"}, {"roster": "random", "team_size": 4, "max_rounds": 5}],
        game_count=2000,
        td_lambda=0.8,
    ),
    "CIRCUIT_WEIGHTS": FitConfig(
        "race",
        race,
        [
            {"loadout": "mirror"},
            {"loadout": "mirror"},
            {"loadout": "mirror", "track": "random"},
            {"loadout": "random", "track": "random"},
            {},
        ],
        game_count=1500,
        min_weight=0,
    ),
    "ARENA_WEIGHTS": FitConfig(
        "race",
        race,
        [
            {"mode": "last_rig"},
            {"mode": "last_rig", "loadout": "random", "max_rounds": 15},
            {"scenario": "survive_kragg"},
        ],
        game_count=1000,
        min_weight=0,
    ),
    "ON_FOOT": FitConfig(
        "skirmish",
        skirmish,
        [{}, {}, {"max_rounds": 5}, {"loadout": "random"}, {"loadout": "random", "players": 4}],
        game_count=4000,
    ),
}
RANDOM_ACTION_PROBABILITY = 0.03  # so that the data covers positions after mistakes
RIDGE_COEFFICIENT = 1e-4
NEWTON_STEPS = 10


class TurnSamples(NamedTuple):
    """The features of the games that were at the start of a turn after one step of the batch."""

    slots: Array
    features: Array  # shape (games, seats, features)
    contender_mask: Array  # shape (games, seats); whether each seat can still win


def compile_feature_writer(module: ModuleType) -> Any:
    """Return a compiled function that writes `module`'s features for every game at the start of a turn."""
    compute_features, is_contender = module.compute_features, module.is_contender

    def write_features(states: Any, rules: Any, workspaces: Any, features: Any, contender_mask: Any) -> None:
        for slot in range(len(states)):
            position = states[slot].position
            if not position.over and get_turn_index(position, rules[0]) > 0:
                for seat in range(features.shape[1]):
                    contender_mask[slot, seat] = is_contender(position, rules[0], seat)
                    if contender_mask[slot, seat]:
                        for feature_index, value in enumerate(
                            compute_features(position, rules[0], workspaces[0], seat)
                        ):
                            features[slot, seat, feature_index] = value

    return numba.njit(write_features)


def collect_samples(config: FitConfig, write_features: Any, rules: Any, seed: int) -> tuple[list[TurnSamples], Array]:
    """Play games under `rules`, and return the samples of each step and each seat's share of each win."""
    game_count = config.game_count
    engine, rng = Engine.create_empty(config.game, game_count, rules, "vector", 1), np.random.default_rng(seed)
    slots, shape = engine.all_slots, (game_count, engine.ruleset.player_count)
    engine.reseed_slots(seed)
    engine.restart_slots(slots)
    history = []
    while not engine.over.all():
        features = np.zeros((*shape, len(config.module.ValueFeatures._fields)), np.float32)
        contender_mask = np.zeros(shape, np.bool_)
        write_features(engine.states, engine.rule_records, engine.workspaces, features, contender_mask)
        if len(rows := np.flatnonzero(contender_mask.any(axis=1))):
            history.append(TurnSamples(rows, features[rows], contender_mask[rows]))
        scripted_actions, random_actions = (
            engine.choose_actions(slots, Bot.SCRIPTED),
            engine.choose_actions(slots, Bot.RANDOM),
        )
        actions = np.where(rng.random(game_count) < RANDOM_ACTION_PROBABILITY, random_actions, scripted_actions)
        engine.play_actions(slots, actions, np.full(shape, Bot.NONE, np.int64))
    return history, compute_win_shares(engine.compute_scores(slots), engine.ruleset.rules.sides)


def fit_weights(config: FitConfig, datasets: list[tuple[list[TurnSamples], Array]]) -> Array:
    """Return the weights that bounded Newton steps fit to `datasets`, the results of `collect_samples`."""
    feature_count = len(config.module.ValueFeatures._fields)
    weights = np.zeros(feature_count)
    for step in range(NEWTON_STEPS):
        gradient, hessian, sample_count = np.zeros(feature_count), np.zeros((feature_count, feature_count)), 0
        td_lambda = 1.0 if step < NEWTON_STEPS // 2 else config.td_lambda  # Monte Carlo targets at first
        for history, win_shares in datasets:
            targets = win_shares.copy()
            for slots, features, contender_mask in reversed(history):
                probabilities = softmax(np.where(contender_mask, features @ weights, MIN_LOGIT), axis=1)
                centered = features - np.einsum("gs,gsk->gk", probabilities, features)[:, None]
                rows = centered.reshape(-1, feature_count)
                gradient += (targets[slots] - probabilities).ravel() @ rows
                hessian += rows.T @ (probabilities.reshape(-1, 1) * rows)
                targets[slots] = td_lambda * targets[slots] + (1 - td_lambda) * probabilities
                sample_count += len(slots)
        ridge = RIDGE_COEFFICIENT * sample_count
        cholesky_factor = np.linalg.cholesky(hessian + ridge * np.eye(feature_count))
        right_hand_side = np.linalg.solve(cholesky_factor, gradient + hessian @ weights)
        weights = lsq_linear(cholesky_factor.T, right_hand_side, (config.min_weight, np.inf), method="bvls").x
    return weights


def main(name: str, seed: int = 0) -> None:
    """Fit the set of weights `name`, such as LEAGUE."""
    if name not in FIT_CONFIGS:
        raise typer.BadParameter(format_unknown_name("set of weights", name, FIT_CONFIGS))
    config = FIT_CONFIGS[name]
    write_features, feature_names = compile_feature_writer(config.module), config.module.ValueFeatures._fields
    datasets = [
        collect_samples(config, write_features, rules, seed + index) for index, rules in enumerate(config.rules)
    ]
    weights = zip(feature_names, fit_weights(config, datasets).round(3), strict=True)
    lines = "".join(f"    {feature_name}={weight},\n" for feature_name, weight in weights if weight)
    print(f"{name} = ValueFeatures(\n{lines})")


if __name__ == "__main__":
    typer.run(main)
