"""Tunes the weights of Skull-Bash's scripted bot by self-play, and saves improvements to its `weights.toml`.

The method is simultaneous perturbation stochastic approximation (SPSA). Each game adds a random perturbation to one
seat's weights and subtracts it from the other's. The update follows the perturbations that won.
"""

import time
from typing import Any

import numpy as np
import tomlkit
import typer
from numpy.typing import NDArray

from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.runtime.seating import CALLER_CONTROLLER, Seating
from raskoll_env.skull_bash.scripted.weights import BOT_WEIGHTS, WEIGHTS_FILE

type Vector = NDArray[np.float64]

# Alternate iterations use these rule variants, so that the weights do not overfit the default rules.
RULE_VARIANTS: dict[str, list[dict[str, Any]]] = {
    "pit_brawl": [
        {"width": 15, "length": 23},
        {"move": 4, "deploy": "random"},
        {"width": 7, "length": 11, "team_size": 3},
        {"pass_target": 2, "fumble": "bounce"},
    ],
    "league": [
        {"roster": "random"},
        {"roster": "random", "width": 15, "length": 21},
        {"roster": "random", "pass_rule": "at_least_range", "team_size": 4},
        {"roster": "random", "grid": "hex", "max_rounds": 5},
    ],
}
# Without lower bounds, self-play can converge on policies that both ignore the Skull.
LOWER_BOUNDS = {
    "near_skull": 15,
    "stunned_near_skull": 5,
    "progress": 50,
    "progress_per_round": 10,
    "pass_success": 300,
    "front_row": 200,
}
GAMES_PER_ITERATION = 512
VALIDATION_GAME_COUNT = 2000
PERTURBATION_SCALE = 0.35  # relative to a weight's magnitude
MIN_PERTURBATION = 20.0


def unflatten_weights(game: str, flat_weights: Vector) -> dict[str, Any]:
    """Split the last axis of `flat_weights` into rounded integer arrays, keyed by weight name."""
    sizes = [np.size(value) for value in BOT_WEIGHTS[game].values()]
    parts = np.split(np.rint(flat_weights).astype(int), np.cumsum(sizes)[:-1], axis=-1)
    return {
        name: part if part.shape[-1] > 1 else part[..., 0] for name, part in zip(BOT_WEIGHTS[game], parts, strict=True)
    }


def play_weight_pairs(
    game: str, rules: Any, first_weights: Vector, second_weights: Vector, seed: int, threads: int
) -> Vector:
    """Play one game for each pair of rows of `first_weights` and `second_weights`, and return seat 0's returns."""
    game_count = len(first_weights)
    engine = Engine.create_empty(game, game_count, rules, "vector", threads)
    engine.reseed_slots(seed)
    engine.restart_slots(engine.all_slots)
    seat_rule_records = [engine.rule_records[engine.slots["rules"]] for _ in range(2)]
    engine.slots["rules"] = engine.all_slots
    seatings = [Seating(engine, ["scripted"]) for _ in range(2)]
    for seat, weights in enumerate((first_weights, second_weights)):
        for name, column in unflatten_weights(game, weights).items():
            seat_rule_records[seat]["bot_weights"][name] = column
        seatings[seat].assign_seats(engine.all_slots, np.where(np.arange(2) == seat, 0, CALLER_CONTROLLER))
    while not engine.over.all():
        for engine.rule_records, seating in zip(seat_rule_records, seatings, strict=True):
            seating.advance_games(engine.all_slots)
    return engine.compute_scores(engine.all_slots)[:, 0].astype(np.float64)


def tune_weights(game: str, minutes: float = 5, seed: int = 0, rate: float = 3, threads: int = 2) -> None:
    """Tune the weights of `pit_brawl` or `league`."""
    rng = np.random.default_rng(seed)
    initial_weights = np.hstack(list(BOT_WEIGHTS[game].values())).astype(np.float64)
    sizes = [np.size(value) for value in BOT_WEIGHTS[game].values()]
    lower_bounds = np.repeat([LOWER_BOUNDS.get(name, -np.inf) for name in BOT_WEIGHTS[game]], sizes)
    weights, history = initial_weights.copy(), list[Vector]()
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        signs = rng.choice([-1.0, 1.0], (GAMES_PER_ITERATION, len(weights)))
        magnitudes = np.maximum(PERTURBATION_SCALE * abs(weights), MIN_PERTURBATION)
        perturbations = signs * magnitudes
        rules = RULE_VARIANTS[game][len(history) // 2 % len(RULE_VARIANTS[game])] if len(history) % 2 else None
        game_seed = int(rng.integers(2**53))
        returns = play_weight_pairs(game, rules, weights + perturbations, weights - perturbations, game_seed, threads)
        rate_decay = max(0.2, (deadline - time.monotonic()) / (60 * minutes))
        weights = weights + rate_decay * rate * magnitudes * (returns @ signs) / GAMES_PER_ITERATION
        weights = np.maximum(weights, lower_bounds)
        history.append(weights)
    tuned_weights = np.mean(history[-len(history) // 3 :], axis=0)  # averaging the iterates reduces their noise

    print(f"Tuned over {len(history) * GAMES_PER_ITERATION:,} games.")
    save_if_stronger(game, tuned_weights, initial_weights, seed, threads)


def save_if_stronger(game: str, tuned_weights: Vector, initial_weights: Vector, seed: int, threads: int) -> None:
    """Save `tuned_weights` if they beat `initial_weights` by more than two standard errors, over both seats."""
    new_weights, old_weights = (
        np.tile(weights, (VALIDATION_GAME_COUNT // 2, 1)) for weights in (tuned_weights, initial_weights)
    )
    first_returns, second_returns = (
        play_weight_pairs(game, None, *pair, seed, threads)
        for pair in ((new_weights, old_weights), (old_weights, new_weights))
    )
    scores = (2 + first_returns - second_returns) / 4  # of each pair of games, which share their dice
    margin = 2 * scores.std() / np.sqrt(len(scores))
    print(f"The new weights score {scores.mean():.3f} \u00b1 {margin:.3f} against the old.")
    if scores.mean() - margin <= 0.5:
        print(f"The gain is not significant, so {WEIGHTS_FILE.name} is unchanged.")
        return
    document = tomlkit.parse(WEIGHTS_FILE.read_text("utf-8"))
    document[game] = {name: value.tolist() for name, value in unflatten_weights(game, tuned_weights).items()}
    WEIGHTS_FILE.write_text(tomlkit.dumps(document), "utf-8")


if __name__ == "__main__":
    typer.run(tune_weights)
