"""`examples/alphazero.py`."""

import ast
from pathlib import Path

import numpy as np
import pytest
import torch

import raskoll_env as rk
from examples import alphazero


def test_imports_only_the_public_packages():
    nodes = list(ast.walk(ast.parse(Path(alphazero.__file__).read_text())))
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {module for module in modules if module.startswith("raskoll")} == {"raskoll_agents", "raskoll_env"}


@torch.no_grad()
def test_action_values_are_expectations_over_the_dice():
    batch = rk.Batch(alphazero.GAME, 8, alphazero.RULES)
    for _ in range(6):
        batch.step(batch.scripted())
    network, outcome_counts = alphazero.Network(batch), []

    def evaluate_game(game):
        return game.returns[0] if game.done else network(game.observe()[None])[1].item() * (1 - 2 * game.player)

    for slot, node in enumerate(alphazero.expand_nodes(network, batch, np.arange(len(batch)))):
        for action in batch.game(slot).legal_actions():
            outcomes = batch.game(slot).outcomes(action)
            expected = sum(probability * evaluate_game(game) for probability, game in outcomes)
            assert node.compute_action_values()[action] == pytest.approx(expected, abs=1e-5)
            outcome_counts.append(len(outcomes))
    assert max(outcome_counts) > 1


def test_training_improves_the_score(monkeypatch):
    monkeypatch.setattr(alphazero, "SIMULATION_COUNT", 4)
    initial_score, final_score = alphazero.main(iteration_count=4, opponent="scripted", game_count=100, seed=0)
    assert final_score.low > initial_score.high
