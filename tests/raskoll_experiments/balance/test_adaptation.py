import json
import sys
from pathlib import Path

import numpy as np
import pytest

import raskoll_agents
import raskoll_env as rk
from raskoll_experiments.balance import adaptation, balance
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.comparisons import find_disagreements
from raskoll_experiments.balance.estimates import estimate_rate
from raskoll_experiments.balance.output.html_report import render_report
from raskoll_experiments.balance.trials import Experiment
from raskoll_experiments.tuning import tune

TINY_RULES = {"team_size": 1, "width": 3, "length": 5, "max_rounds": 2}
BALANCE_OPTIONS = {"agents": ["expert", "scripted"], "games": 12, "sections": ["seats"], "seed": 0}


@pytest.fixture(autouse=True)
def shorten_training(monkeypatch):
    initialize_run, settings = raskoll_agents.Run.__init__, {"num_envs": 8, "n_steps": 4}
    monkeypatch.setattr(
        raskoll_agents.Run, "__init__", lambda *args, **kwargs: initialize_run(*args, **kwargs, settings=settings)
    )
    monkeypatch.setattr(adaptation, "DEFAULT_STEP_COUNT", 64)


def read_runs(directory):
    """Return the metadata of each stage, first stage first."""
    runs = [json.loads(path.read_text()) for path in directory.glob("retrained/*/value.json")]
    return sorted(runs, key=lambda run: run["training"]["init"] != "expert")


def test_expert_adapts_to_edited_rules_in_two_cached_stages(tmp_path):
    report = balance("pit_brawl", TINY_RULES, out=tmp_path, **BALANCE_OPTIONS)
    first_run, second_run = read_runs(tmp_path)
    assert (first_run["training"]["init"], second_run["rules"]["width"]) == ("expert", 3)
    assert Path(second_run["training"]["init"]).parent == tmp_path / "retrained"
    assert (report["players"], report["adaptation"]) == ("expert (adapted)", {"steps": 64, "changed": []})
    assert [level["players"] for level in report["levels"]] == ["scripted", "expert (half adapted)"]
    assert "Would more practice change the answer?" in [finding["title"] for finding in report["findings"]]
    assert balance("pit_brawl", TINY_RULES, out=tmp_path, **BALANCE_OPTIONS) == report
    assert read_runs(tmp_path) == [first_run, second_run]


@pytest.mark.parametrize(
    ("half_adapted_wins", "expected_title"),
    [(1000, "Twice the practice did not change the answer"), (1300, "More practice still changes the answer")],
)
def test_finding_says_whether_last_stage_changed_a_rate(half_adapted_wins, expected_title):
    experiment = Experiment(GameAnalyzer("pit_brawl", rk.load_rules("pit_brawl")), "", "", 2000, 0, None)
    main_data, check_data = ({"draw_rate": estimate_rate(np.arange(2000) < wins)} for wins in (1000, half_adapted_wins))
    check_report = check_data | {"disagrees": find_disagreements(check_data, main_data)}
    finding = adaptation.summarize_adaptation(experiment, main_data, check_report, 100)
    assert finding.title == expected_title
    assert ("Draws fell from 65.0% to 50.0%" in finding.text) == (half_adapted_wins == 1300)


def test_install_without_torch_warns_and_plays_shipped_expert(monkeypatch):
    monkeypatch.setitem(sys.modules, "raskoll_agents.learning.learners", None)
    with pytest.warns(raskoll_agents.UnseenRulesWarning) as emitted_warnings:
        report = balance("pit_brawl", TINY_RULES, **BALANCE_OPTIONS)
    assert 'pip install ".[train]"' in str(emitted_warnings[0].message)
    assert (report["players"], report["adaptation"]["steps"]) == ("expert", 0)
    assert "did not practise the edited rules" in render_report(report)
    with pytest.raises(ModuleNotFoundError, match="train"):
        balance("pit_brawl", TINY_RULES, adapt=64, **BALANCE_OPTIONS)


@pytest.mark.parametrize(
    ("vary_lines", "varied_keys"),
    [("move = [1, 2]", ["move"]), ("width = [3, 5]\nteam_size = { choices = [1, 5] }", [])],
)
def test_study_adapts_expert_to_its_ranges_and_then_to_its_edit(tmp_path, vary_lines, varied_keys):
    header = 'game = "pit_brawl"\ngames = 4\nseed = 1\nrules = { base = "tiny", max_rounds = 2 }'
    (tmp_path / "s.toml").write_text(f"{header}\n[vary]\n{vary_lines}\n[goals]\ndraw_rate = {{ high = 0.1 }}\n")
    summary = tune(tmp_path / "s.toml", tmp_path / "out")
    first_run, second_run = read_runs(tmp_path / "out")
    assert list(first_run["training"]["vary"]) == varied_keys
    assert second_run["rules"].items() >= summary["changes"].items()
    assert [level["agent"] for level in summary["levels"]] == ["expert (adapted)", "expert (half adapted)", "scripted"]
    assert summary["adaptation"] == {"steps": 64, "changed": []}
