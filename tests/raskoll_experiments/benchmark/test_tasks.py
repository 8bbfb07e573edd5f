"""Task definitions and their score scale."""

import hashlib
import json
from collections import Counter
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.variants import expand_variants
from raskoll_env.tasks import TASKS_BY_LABEL, get_task
from raskoll_experiments.benchmark import evaluate
from raskoll_experiments.benchmark.marks import hash_expert, load_expert_marks, measure_expert_mark

TASK_HASHES_PATH = Path(__file__).parent / "tasks.json"
MAX_TRIVIAL_SCORE = 0.3
PASSIVE_ACTIONS = ("end", "end on foot", "done", "stay", "stop")


@pytest.fixture(params=TASKS_BY_LABEL.values(), ids=TASKS_BY_LABEL)
def task(request):
    return request.param


def hash_task(task):
    """Hash the inputs of a score. The first 60 steps represent the opponent's policy and the dice."""
    rule_variants = [
        *expand_variants(task.game, task.rules, task.vary),
        *expand_variants(task.game, task.rules, task.unseen),
    ]
    batch = rk.Batch(task.game, 4, rule_variants[-1], task.seed)
    for _ in range(60):
        batch.step(batch.scripted())
    task_settings = [task.budget, task.seed, task.games, task.opponent, get_spec(task.game).version]
    text = json.dumps([task_settings, [rules.model_dump(mode="json") for rules in rule_variants], batch.obs.tolist()])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def test_task_hash_matches_its_version(task):
    assert json.loads(TASK_HASHES_PATH.read_text())[task.label] == hash_task(task)


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_task_id_makes_single_and_vector_envs(task):
    env, envs = gymnasium.make(task.id), gymnasium.make_vec(task.id, 2)
    features, info = env.reset(seed=3)
    np.testing.assert_array_equal(features, envs.reset(seed=3)[0][0])
    assert env.unwrapped.game.rules in expand_variants(task.game, task.rules, task.vary)
    assert env.observation_space.contains(env.step(info["action_mask"].argmax())[0])


def test_scripted_scores_one(task):
    assert evaluate(task, "scripted", games=16).score == pytest.approx(1, abs=1e-6)


def test_random_scores_zero(task):
    game_count = 64 if task.random_return == -1 else None  # a mean of -1 holds for any subset of the games
    assert evaluate(task, "random", game_count).score == pytest.approx(0, abs=2e-4)


class TrivialAgent:
    """Takes the first legal action of `preferred_actions`, or else the first or last legal action."""

    def __init__(self, preferred_actions=(), takes_last=False):
        self.preferred_actions, self.takes_last = preferred_actions, takes_last

    def act(self, view):
        action_names = view.engine.ruleset.action_names
        action_order = [action_names.index(name) for name in self.preferred_actions if name in action_names]
        action_order += sorted(range(len(action_names)), reverse=self.takes_last)
        return np.array(action_order)[view.mask[:, action_order].argmax(axis=1)]


TRIVIAL_AGENTS = {
    "first": TrivialAgent(),
    "last": TrivialAgent(takes_last=True),
    "end_or_first": TrivialAgent(PASSIVE_ACTIONS),
    "end_or_last": TrivialAgent(PASSIVE_ACTIONS, takes_last=True),
    "block_or_first": TrivialAgent(("block", *PASSIVE_ACTIONS)),
    "block_or_last": TrivialAgent(("block", *PASSIVE_ACTIONS), takes_last=True),
    "guard_goal": TrivialAgent(("place 1 0", "block", "stun")),
}


@pytest.mark.parametrize(
    ("task_name", "agent_name"),
    [
        (task.name, agent_name)
        for task in rk.TASKS.values()
        for agent_name, agent in TRIVIAL_AGENTS.items()
        if task.game in ("pit_brawl", "league") or "block" not in agent.preferred_actions
    ],
)
def test_trivial_policy_scores_low(task_name, agent_name):
    game_count = 64 if rk.TASKS[task_name].random_return < -0.999 else 256  # the returns hardly vary in the former
    assert evaluate(task_name, TRIVIAL_AGENTS[agent_name], game_count).score < MAX_TRIVIAL_SCORE


@pytest.mark.parametrize(
    ("label", "agent_name"), [("tiny-v0", "guard_goal"), ("management-v0", "first"), ("arena-v0", "last")]
)
def test_superseded_version_rewards_a_trivial_policy(label, agent_name):
    assert get_task(label).is_superseded
    assert evaluate(label, TRIVIAL_AGENTS[agent_name], 128).score > MAX_TRIVIAL_SCORE


def test_expert_marks_are_for_the_shipped_weights():
    mark_hashes = {label: mark.expert_hash for label, mark in load_expert_marks().items()}
    expected = {task.label: hash_expert(task.game) for task in rk.TASKS.values()}
    assert mark_hashes == expected, "run `python scripts/benchmark_reference.py marks`"


@pytest.mark.filterwarnings("ignore::raskoll_agents.UnseenRulesWarning")
def test_expert_mark_is_reproducible():
    mark = load_expert_marks()[rk.TASKS["tiny"].label]
    assert measure_expert_mark(rk.TASKS["tiny"], mark.games).score == pytest.approx(mark.score, abs=0.02)


@pytest.mark.parametrize("name", ["unseen_rules", "unseen_tracks"])
def test_training_and_evaluation_values_are_disjoint(name):
    task = rk.TASKS[name]
    assert task.vary.keys() == task.unseen.keys()
    assert not any(set(task.vary[key]) & set(task.unseen[key]) for key in task.vary)


def test_evaluation_uses_unseen_values():
    observed_moves = set()

    class RecordingAgent:
        def act(self, view):
            observed_moves.add(view.fork().game(0).rules.move)
            return view.mask.argmax(axis=1)

    evaluate("unseen_rules", RecordingAgent(), games=16)
    assert observed_moves == {3, 5}


def test_rule_variant_and_seat_are_sampled_independently():
    env, rule_counts = gymnasium.make("raskoll/pit_brawl-v0", vary={"move": [2, 3]}), Counter()
    env.reset(seed=0)
    for _ in range(400):
        _, info = env.reset()
        rule_counts[env.unwrapped.game.rules.move, info["seat"]] += 1
    assert len(rule_counts) == 4
    assert min(rule_counts.values()) > 70


@pytest.mark.parametrize(
    ("rule_ranges", "message"),
    [
        ({"mvoe": [1]}, "did you mean 'move'"),
        ({"move": 4}, "move needs a list"),
        ({"move": []}, "move needs a list"),
        ({"width": [9, 11]}, "width sets the shapes"),
        ({"move": range(1, 17), "max_rounds": range(1, 101)}, "1,600 combinations"),
    ],
)
def test_invalid_vary_is_rejected(rule_ranges, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make("raskoll/pit_brawl-v0", vary=rule_ranges)


@pytest.mark.parametrize("name", ["Mirror Race", "mirror_race-v0", "raskoll-benchmark/mirror_race-v0"])
def test_task_lookup_accepts_name_label_and_id(name):
    assert get_task(name) is rk.TASKS["mirror_race"]
