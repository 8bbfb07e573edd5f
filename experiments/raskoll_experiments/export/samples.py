"""Sample inputs and the Python agent's outputs for them, to check a port against."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import raskoll_env as rk
from raskoll_agents.policies.levels import Level
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_experiments.export.graph import ILLEGAL_LOGIT

SAMPLE_COUNT = 32
GAME_COUNT = 3
MIN_LOGIT_GAP = 1e-3  # between two legal actions; rounding errors could reorder closer ones


def create_samples(level: Level, ruleset: Ruleset) -> list[dict[str, Any]]:
    """Return up to `SAMPLE_COUNT` decisions, spread over a few seeded games of `level` against itself."""
    games = [game for seed in range(GAME_COUNT) for game in _iterate_untied_decisions(level, ruleset, seed)]
    game_indices = np.linspace(0, len(games) - 1, min(SAMPLE_COUNT, len(games))).round().astype(int)
    return [_describe_decision(level, games[index]) for index in game_indices]


def _iterate_untied_decisions(level: Level, ruleset: Ruleset, seed: int) -> Iterator[rk.Game]:
    """Play a game, and yield a copy at each decision whose outputs rounding errors cannot change."""
    game = rk.Game(ruleset.spec.name, ruleset.rules, seed, observation=ruleset.observation)
    while not game.done:
        legal_logits = level.network.get_logits(game.view())[0, game.legal_actions()]
        logit_gaps = np.diff(np.sort(legal_logits))
        if len(logit_gaps) and (logit_gaps.min() if level.rank_decay else logit_gaps[-1]) > MIN_LOGIT_GAP:
            yield game.copy()
        game.step(game.ask(level))


def _describe_decision(level: Level, game: rk.Game) -> dict[str, Any]:
    view = game.view()
    logits = level.rank_actions(view) * np.log(level.rank_decay) if level.rank_decay else level.network.get_logits(view)
    return {
        "position": game.position(),
        "features": view.features[0].tolist(),
        "action_mask": game.action_mask().tolist(),
        "logits": np.where(view.mask, logits, ILLEGAL_LOGIT)[0].tolist(),
        "action": int(logits[0].argmax()),
    }
