import numpy as np
import pytest

import raskoll_env as rk
from raskoll_agents import load, match
from raskoll_agents.policies.levels import LEVELS
from tests.raskoll_agents.support import POLICY_FIXTURE

RULES_PATH = POLICY_FIXTURE / "rules.toml"


def test_level_action_frequency_matches_its_probabilities():
    batch, best_probabilities = rk.Batch("pit_brawl", 3000, RULES_PATH), []
    best_actions = batch.ask(load(POLICY_FIXTURE, "pit_brawl"))

    class ProbabilityRecorder:
        def act(self, view):
            best_probabilities.append(level_agent.probabilities(view)[np.arange(len(view)), best_actions].mean())
            return level_agent.act(view)

    for name in LEVELS:
        level_agent = load(f"{name}@{POLICY_FIXTURE}", "pit_brawl")
        assert (batch.ask(ProbabilityRecorder()) == best_actions).mean() == pytest.approx(
            best_probabilities[-1], abs=0.03
        )
    assert best_probabilities[0] < best_probabilities[1] < best_probabilities[2] == 1


def test_level_is_reproducible_from_the_seed():
    match_results = [
        match("pit_brawl", [f"easy@{POLICY_FIXTURE}"] * 2, 50, rules=RULES_PATH, seed=seed) for seed in (1, 1, 2)
    ]
    assert match_results[0] == match_results[1]
    assert match_results[0].mean_rounds != match_results[2].mean_rounds


def test_view_random_is_uniform_and_independent_of_the_dice():
    samples = []

    class RandomNumberRecorder:
        def act(self, view):
            samples.extend(view.random())
            return view.mask.argmax(axis=1)

    batches = [rk.Batch("pit_brawl", 50) for _ in range(2)]
    for _ in range(40):
        batches[0].step(batches[0].ask(RandomNumberRecorder()))
        batches[1].step(batches[1].mask.argmax(axis=1))
    assert np.array_equal(batches[0].obs, batches[1].obs)
    assert len(set(samples)) == 2000
    assert np.histogram(samples, 4, (0, 1))[0] == pytest.approx([500] * 4, abs=70)


def test_level_of_a_non_policy_is_refused():
    with pytest.raises(ValueError, match="not scripted"):
        load("easy@scripted", "pit_brawl")
