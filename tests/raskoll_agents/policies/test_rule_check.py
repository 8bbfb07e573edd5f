import json
import warnings
from pathlib import Path

import gymnasium
import pytest

import raskoll_env as rk
from raskoll_agents import Budget, Run, UnseenRulesWarning, load, match, resolve_rules
from raskoll_experiments.cli.app import main
from tests.raskoll_agents.support import RUN_FIXTURE, write_random_policy

pytestmark = pytest.mark.filterwarnings("error::raskoll_agents.UnseenRulesWarning")


@pytest.mark.parametrize("name", ["pretrained", "easy", "medium", "hard"])
def test_load_under_unseen_rules_warns_with_the_keys(name):
    with pytest.warns(UnseenRulesWarning, match=r"movement = straight \(trained on legs\); move = 4 \(trained on 6\)"):
        load(name, "pit_brawl", {"movement": "straight", "move": 4})


def test_nested_key_is_named_in_full():
    with pytest.warns(UnseenRulesWarning, match=r"weaker: weapons\.rust_cannon\.damage = 3 \(trained on 2\)$"):
        load("pretrained", "race", {"weapons.rust_cannon.damage": 3})


def test_loaded_policy_warns_once_when_it_plays_unseen_rules():
    env = gymnasium.make("raskoll/pit_brawl-v0", rules={"move": 4}, opponent=load("hard", "pit_brawl"), seat=1)
    with pytest.warns(UnseenRulesWarning, match="move = 4") as recorded_warnings:
        [env.reset(seed=seed) for seed in range(8)]
    assert len(recorded_warnings) == 1


def test_values_that_varied_in_training_do_not_warn(tmp_path):
    load("pretrained", "race", {"mode": "last_rig", "loadout": "mirror"})
    rules = resolve_rules("league", [RUN_FIXTURE])
    load(RUN_FIXTURE, "league", {"base": rules, "pass_range": 4, "brawl_dice": 2})
    Run("pit_brawl", Budget(steps=1), tmp_path, rules="tiny", vary={"Move": [1, 3]}, settings={"num_envs": 8})
    load(tmp_path, "pit_brawl", {"base": "tiny", "move": 3})
    with pytest.warns(UnseenRulesWarning, match=r"move = 4 \(trained on [13], [13]\)"):
        load(tmp_path, "pit_brawl", {"base": "tiny", "move": 4})


@pytest.mark.parametrize("prefix", ["", "easy@"])
def test_match_uses_the_rules_of_a_run_directory(tmp_path, prefix):
    write_random_policy(tmp_path, "pit_brawl", {"max_rounds": 1})
    assert match("pit_brawl", ["random", f"{prefix}{tmp_path}"], 4, seed=0).mean_rounds == 1


def test_given_rules_override_those_of_a_run_directory(tmp_path):
    write_random_policy(tmp_path, "pit_brawl", {"max_rounds": 1})
    with pytest.warns(UnseenRulesWarning, match="max_rounds = 2"):
        assert match("pit_brawl", ["random", tmp_path], 4, rules={"max_rounds": 2}, seed=0).mean_rounds == 2


def test_built_in_name_is_not_taken_for_a_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scripted").mkdir()
    assert resolve_rules("pit_brawl", ["scripted", "easy"]) == rk.load_rules("pit_brawl")


def test_match_command_announces_the_rules_and_warns_about_other_policies(tmp_path, capsys):
    write_random_policy(tmp_path, "pit_brawl", {"max_rounds": 1})
    warnings.simplefilter("default")
    with pytest.raises(SystemExit):
        main(["match", "pit_brawl", str(tmp_path), "pretrained", "--games", "2", "--json"])
    stdout, stderr = capsys.readouterr()
    assert json.loads(stdout)["mean_rounds"] == 1
    status_line, warning_line = stderr.splitlines()
    assert status_line.startswith(f"Using the rules of {tmp_path}")
    assert warning_line.startswith("warning: pretrained is playing")
    assert "max_rounds = 1" in warning_line
