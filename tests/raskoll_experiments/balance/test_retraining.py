import json
from pathlib import Path

import pytest

import raskoll_agents
from raskoll_experiments.balance import balance

TINY_RULES = {"team_size": 1, "width": 3, "length": 5, "max_rounds": 2}
BALANCE_OPTIONS = {"games": 10, "sections": ["seats"], "retrain": 5, "seed": 0}


@pytest.fixture(autouse=True)
def limit_training_steps(monkeypatch):
    """Replace the time budget with a few small updates, so that results do not depend on CPU speed."""
    initialize_run, hyperparameters = raskoll_agents.Run.__init__, {"num_envs": 8, "n_steps": 4, "hidden": [8]}

    def initialize_small_run(run, game, _, *args, **kwargs):
        initialize_run(run, game, raskoll_agents.Budget(steps=200), *args, **kwargs, settings=hyperparameters)

    monkeypatch.setattr(raskoll_agents.Run, "__init__", initialize_small_run)
    monkeypatch.setattr("raskoll_agents.registry.PRETRAINED_DIRECTORY", Path("nowhere"))


def read_policy_files(directory):
    return {policy_file.parent: policy_file.read_text() for policy_file in directory.glob("retrained/*/policy.json")}


def test_each_rule_set_trains_one_cached_policy(tmp_path):
    options = BALANCE_OPTIONS | {"against": TINY_RULES | {"max_rounds": 1}, "sweeps": {"max_rounds": [2, 3]}}
    report = balance("league", TINY_RULES, out=tmp_path, **options)
    policy_files = read_policy_files(tmp_path)
    metadata = [json.loads(text) for text in policy_files.values()]
    assert sorted(entry["rules"]["max_rounds"] for entry in metadata) == [1, 2, 3]
    assert {entry["training"]["opponent"] for entry in metadata} == {"self"}
    assert metadata[0]["training"]["vary"] == {"roster": ["draft", "random"]}
    assert report["findings"][0]["players"] == "retrained for 5 min"
    assert [level["players"] for level in report["levels"]] == ["scripted"]

    modification_times = [(directory / "policy.json").stat().st_mtime_ns for directory in policy_files]
    assert balance("league", TINY_RULES, out=tmp_path, **options) == report
    assert [(directory / "policy.json").stat().st_mtime_ns for directory in policy_files] == modification_times


def test_interrupted_retraining_finishes_before_playing(tmp_path, monkeypatch):
    def interrupt_training(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as scoped_monkeypatch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        scoped_monkeypatch.setattr(raskoll_agents.Run, "train", interrupt_training)
        balance("pit_brawl", TINY_RULES, out=tmp_path, **BALANCE_OPTIONS)
    balance("pit_brawl", TINY_RULES, out=tmp_path, **BALANCE_OPTIONS)
    ((directory, text),) = read_policy_files(tmp_path).items()
    assert not directory.suffix
    assert json.loads(text)["training"]["steps"] > 0


def test_cached_policy_is_not_reused_after_source_change(tmp_path, monkeypatch):
    balance("pit_brawl", TINY_RULES, out=tmp_path, **BALANCE_OPTIONS)
    monkeypatch.setattr("raskoll_experiments.jobs.fingerprints.hash_raskoll", lambda: "another version")
    balance("pit_brawl", TINY_RULES, out=tmp_path, **BALANCE_OPTIONS)
    assert len(read_policy_files(tmp_path)) == 2
