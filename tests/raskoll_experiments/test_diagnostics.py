"""How commands report warnings and errors from user code, in their own process and in workers."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from raskoll_env.core.rules.game_spec import GAME_SPECS

AGENT_SOURCE = """\
import warnings
import raskoll_env as rk

class UnpicklableError(ValueError):
    def __init__(self, shape, dtype):
        super().__init__(f"invalid shape {shape}")

class Agent:
    def act(self, view):
        if len(view) > 1:  # only in a job: the runner's warm-up has one row
            self.act_in_job()
        return view.mask.argmax(axis=1)

class WarningAgent(Agent):
    def act_in_job(self):
        warnings.warn("two\\nlines", rk.IneffectiveRuleWarning)

class RaisingAgent(Agent):
    def act_in_job(self):
        raise ValueError("invalid shape")

class RaisesUnpicklable(Agent):
    def act_in_job(self):
        raise UnpicklableError(3, "int8")

class FailsToConstruct:
    def __init__(self):
        raise ValueError("invalid shape")
"""
TOURNAMENT_ARGUMENTS = ["tournament", "pit_brawl", "--rules", "tiny", "--games", 8, "--seed", 0, "random", "scripted"]


@pytest.fixture(autouse=True)
def agent_module(run_cli, monkeypatch):
    Path("diagnosed.py").write_text(AGENT_SOURCE)
    monkeypatch.delitem(sys.modules, "diagnosed", raising=False)
    monkeypatch.syspath_prepend(Path.cwd())


@pytest.mark.parametrize("worker_count", [1, 2])
def test_job_warning_prints_once_on_one_line_also_from_stored_results(run_cli, worker_count):
    for _ in range(2):
        exit_status, _, stderr = run_cli(
            *TOURNAMENT_ARGUMENTS, "diagnosed:WarningAgent", "--workers", worker_count, "--out", "out"
        )
        assert exit_status == 0
        assert [line for line in stderr.splitlines() if "lines" in line] == [r"warning: two\nlines"]


@pytest.mark.parametrize(
    ("agent", "worker_count", "line_number"),
    [("RaisingAgent", 1, 20), ("RaisingAgent", 2, 20), ("RaisesUnpicklable", 2, 24), ("FailsToConstruct", 1, 28)],
)
def test_agent_error_names_file_and_line_once(run_cli, agent, worker_count, line_number):
    exit_status, _, stderr = run_cli(*TOURNAMENT_ARGUMENTS, f"diagnosed:{agent}", "--workers", worker_count)
    assert exit_status == 2
    assert "invalid shape" in stderr
    assert stderr.count(f"diagnosed.py, line {line_number}") == 1


def test_game_import_error_names_file_and_line(run_cli):
    Path("broken_game.py").write_text("\nint('six')\n")
    assert "broken_game.py, line 2" in run_cli("rules", "broken_game:SPEC").err


@pytest.mark.parametrize(
    ("options", "expected_warning"),
    [
        (["--rules", "tiny", "--rules", "rulebook"], "an earlier --rules"),
        (["--set", "move=2", "--set", "Move=3"], "an earlier --set move"),
    ],
)
def test_replaced_option_prints_a_warning(run_cli, options, expected_warning):
    exit_status, _, stderr = run_cli("rules", "pit_brawl", *options)
    assert (exit_status, stderr) == (0, f"warning: {expected_warning} has no effect: the last one replaces it\n")


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_user_game_loads_by_import_path_in_command_and_workers(run_cli):
    with patch.dict(GAME_SPECS):
        line = [
            "tournament",
            "examples.pig:PIG",
            "scripted",
            "random",
            "diagnosed:WarningAgent",
            "--games=8",
            "--seed=0",
        ]
        tournament_results = [
            json.loads(run_cli(*line, "--json", "--workers", worker_count).out) for worker_count in (1, 2)
        ]
    assert tournament_results[0] == tournament_results[1]
    assert tournament_results[0]["game"] == "pig"


def test_import_path_of_another_type_is_rejected_as_a_game(run_cli):
    assert "game diagnosed:Agent: expected a GameSpec" in run_cli("rules", "diagnosed:Agent").err
