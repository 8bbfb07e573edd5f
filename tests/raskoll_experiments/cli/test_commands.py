"""Argument errors, and the `match` and `train` commands."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from raskoll_agents import load

SMALL_RULE_OPTIONS = shlex.split("--set width=5 --set length=7 --set team_size=2 --set max_rounds=4")
FAST_TRAINING_OPTIONS = ["--hyper", "num_envs=16", "--hyper", "hidden=[8]", "--eval-games", 6]


def test_help_lists_commands_without_importing_torch():
    command = [sys.executable, "-X", "importtime", "-m", "raskoll_experiments", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in process.stdout for name in ("rules", "train", "match"))
    assert "raskoll_env" in process.stderr
    assert " torch\n" not in process.stderr


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("rules chess", "unknown game 'chess'"),
        ("rules league --rules absent.toml", "absent.toml: no such file"),
        ("rules league --set widht=9", "did you mean 'width'"),
        ("rules league --set width=8", "must be odd"),
        ("rules league --set width", "KEY=VALUE"),
        ("rules league --set base=rulebook", "--rules"),
        ("match league random", "needs 2 agents"),
        ("match race scripted random", "needs 4 agents, one a seat, not 2; the rule `players`"),
        ("match race random random --set scenario=ambush_kragg", "needs 3 agents"),
        ("rules race --set track=absent.toml", "absent.toml: No such file"),
        ("match league random nobody --json", "unknown agent 'nobody'"),
        ("match league random random --games 0", "games must be"),
        ("match league random random --games 99999999999999999999", "games must be"),
        ("match league random random --threads 0", "threads must be"),
        ("match league random random --seed -1", "seed must be"),
        ("train league", "--minutes or --steps"),
        ("train league --minutes 1 --steps 1", "--minutes or --steps"),
        ("train league --minutes nan", "minutes must be"),
        ("train league --minutes 0", "minutes must be"),
        ("train league --steps 0", "steps must be"),
        ("train league --steps 1 --seed -1", "seed must be"),
        ("train league --steps 1 --opponent nobody --out run", "unknown agent"),
        ("train league --steps 1 --vary move", "--vary takes KEY=V1,V2 or KEY=LOW..HIGH"),
        ("train league --steps 1 --vary width=7,9", "width sets the shapes"),
        ("train league --steps 1 --hyper gamma=2", "settings: gamma"),
        ("train league --resume", "--resume needs --out"),
        ("train league --resume --out run", "no run to resume"),
        ("match league absent.zip random", "absent.zip: no such file"),
        ("train league --steps 1 --set width=8 --out run", "must be odd"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_no_files(run_cli, command_line, expected_message):
    exit_status, stdout, stderr = run_cli(*command_line.split())
    assert (exit_status, stdout) == (2, "")
    assert expected_message in stderr
    assert stderr.count("\n") == 1
    assert not list(Path().iterdir())


def test_messages_escape_markup_and_control_characters(run_cli):
    stderr = run_cli("rules", "league", "--rules", "[/bold]\x1b[2J:smile:").err
    assert r"[/bold]\x1b[2J:smile:" in stderr


def test_missing_extra_prints_install_command(run_cli, monkeypatch):
    for module_name in ("base_learner", "ppo_learner"):
        monkeypatch.delitem(sys.modules, f"raskoll_agents.learning.{module_name}", raising=False)
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    exit_status, _, stderr = run_cli("train", "pit_brawl", "--steps", 1)
    assert exit_status == 2
    assert 'pip install ".[train]"' in stderr
    assert not list(Path().iterdir())


def test_match_table_and_json_have_same_scores(run_cli):
    command_line = ["match", "pit_brawl", "scripted", "random", "--games", 21, "--seed", 5, *SMALL_RULE_OPTIONS]
    json_result, table_text = json.loads(run_cli(*command_line, "--json").out), run_cli(*command_line).out
    assert (json_result["games"], json_result["seed"]) == (21, 5)
    assert f"Draws: {json_result['draw_rate']:.1%}" in table_text
    rows = [row.split() for row in table_text.splitlines()]
    for result_row in json_result["agents"] + json_result["seats"]:
        assert [
            result_row["name"],
            f"{result_row['score']:.3f}",
            f"{result_row['low']:.3f}-{result_row['high']:.3f}",
        ] in rows


def test_match_without_seed_reports_reproducible_seed(run_cli):
    command_line = ["match", "pit_brawl", "random", "random", "--games", 50, "--json", *SMALL_RULE_OPTIONS]
    first_result = json.loads(run_cli(*command_line).out)
    assert json.loads(run_cli(*command_line, "--seed", first_result["seed"]).out) == first_result


def test_trained_run_plays_under_its_own_rules(run_cli):
    exit_status, stdout, stderr = run_cli(
        "train", "pit_brawl", "--steps", 1, "--json", *SMALL_RULE_OPTIONS, *FAST_TRAINING_OPTIONS
    )
    json_result = json.loads(stdout)
    assert exit_status == 0
    assert "100%" in stderr
    assert [score["name"] for score in json_result["against"]] == ["random", "scripted"]

    command_line = ["match", "pit_brawl", json_result["out"], "random", "--games", 2]
    assert run_cli(*command_line, "--rules", Path(json_result["out"], "rules.toml")).status == 0
    assert run_cli(*command_line).status == 0
    assert "trained with width = 5" in run_cli(*command_line, "--rules", "rulebook").err


def test_interrupted_training_reports_run_directory(run_cli, monkeypatch):
    def raise_interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("rich.progress.Progress.update", raise_interrupt)
    exit_status, _, stderr = run_cli(
        "train", "pit_brawl", "--minutes", 9, "--out", "cut", *SMALL_RULE_OPTIONS, *FAST_TRAINING_OPTIONS
    )
    assert exit_status == 130
    assert "The agent so far is in cut" in stderr
    assert load("cut", "pit_brawl").layers


def test_resume_continues_same_command_and_rejects_changes(run_cli):
    command_line = ["train", "pit_brawl", "--out", "run", "--opponent", "self", "--vary", "move=2..4"]
    command_line += ["--json", *SMALL_RULE_OPTIONS, *FAST_TRAINING_OPTIONS]
    first_result = json.loads(run_cli(*command_line, "--steps", 1).out)
    assert "or add --resume" in run_cli(*command_line, "--steps", 1).err
    assert "give a greater total" in run_cli(*command_line, "--resume").err
    for changed_option in ("--set move=1", "--seed 1", "--hyper gamma=0.5", "--imitate none"):
        exit_status, _, stderr = run_cli(*command_line, "--resume", *changed_option.split())
        assert (exit_status, "another choice of" in stderr) == (2, True)
    second_result = json.loads(run_cli(*command_line, "--resume", "--steps", first_result["steps"] + 1).out)
    assert second_result["seed"] == first_result["seed"]
    assert first_result["steps"] < second_result["steps"] < 2.5 * first_result["steps"]


def test_resume_repairs_files_after_kill(run_cli):
    command_line = ["train", "pit_brawl", "--out", "run", *SMALL_RULE_OPTIONS, *FAST_TRAINING_OPTIONS]
    run_cli(*command_line, "--steps", 1)
    rules = Path("run/rules.toml").read_text()
    temporary_path = Path("run/rules.toml").rename("run/." + "0" * 32 + ".draft")
    assert run_cli(*command_line, "--resume", "--steps", 1000).status == 0
    assert Path("run/rules.toml").read_text() == rules
    assert not temporary_path.exists()
