"""The committed studies, their results, and the page that reports them."""

import json
import re
from contextlib import chdir
from pathlib import Path
from runpy import run_path

import pytest

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.loader import list_presets
from raskoll_experiments.balance.comparisons import diff_rules
from raskoll_experiments.jobs import Runner
from raskoll_experiments.rule_formatting import format_toml_value
from raskoll_experiments.tuning import goals
from raskoll_experiments.tuning.search_space import SearchSpace
from raskoll_experiments.tuning.study_schema import read_study

REPOSITORY_ROOT = Path(__file__).parents[2]
STUDIES_DIRECTORY = REPOSITORY_ROOT / "experiments/studies"
SCRIPT_NAMESPACE = run_path(str(STUDIES_DIRECTORY / "run.py"))
MEASUREMENTS, TUNING_STUDIES = SCRIPT_NAMESPACE["MEASUREMENTS"], SCRIPT_NAMESPACE["TUNING_STUDIES"]


def read_results(name):
    return json.loads((STUDIES_DIRECTORY / f"results/{name}.json").read_text("utf-8"))


@pytest.mark.parametrize("name", TUNING_STUDIES)
def test_study_file_names_valid_rules_and_sections(name):
    study = read_study(TUNING_STUDIES[name])
    with chdir(STUDIES_DIRECTORY):
        rules = rk.load_rules(study.game, study.rules)
    goals.validate_sections(study.game, study.goals)
    assert SearchSpace(study.game, rules, study.vary).point_count > 1


@pytest.mark.parametrize("name", [*TUNING_STUDIES, *MEASUREMENTS])
def test_stored_result_matches_current_presets_and_game_versions(name):
    study = read_results(name)
    assert study.items() >= SCRIPT_NAMESPACE["HEADER"].items()
    assert study["balanced"] == SCRIPT_NAMESPACE["get_balanced_edits"](name)
    game_names = [study_source.game for study_source in MEASUREMENTS.get(name) or [read_study(TUNING_STUDIES[name])]]
    assert [study_result["game_version"] for study_result in study["results"]] == [
        get_spec(game).version for game in game_names
    ]


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_every_measurement_has_stored_result(name):
    commands = [study_result["command"] for study_result in read_results(name)["results"] if study_result["estimates"]]
    assert commands == [measurement.command for measurement in MEASUREMENTS[name]]


def test_measurement_equals_output_of_its_command(run_cli):
    measurement = SCRIPT_NAMESPACE["Measurement"]("skirmish", "balanced", "scripted", 40, "seats", ("to_hit", "weapon"))
    study_result = SCRIPT_NAMESPACE["run_measurement"](measurement, Runner(workers=1))
    exit_status, stdout, _ = run_cli(*study_result["command"].split()[1:], "--workers", 1, "--json")
    reported_values = [json.loads(stdout)["seats"]["player_0"][key] for key in ("score", "low", "high", "games")]
    assert exit_status == 0
    assert study_result["estimates"]["seats.player_0"] == pytest.approx(reported_values, abs=1e-4)


def test_unknown_study_is_rejected_with_suggestion():
    with pytest.raises(SystemExit, match="did you mean 'league'"):
        SCRIPT_NAMESPACE["main"](["leage"])


def test_rules_option_accepts_each_preset(run_cli, game_name):
    for name in list_presets(game_name):
        exit_status, stdout, _ = run_cli("rules", game_name, "--rules", name)
        Path("exported.toml").write_text(stdout, "utf-8")
        assert exit_status == 0
        assert rk.load_rules(game_name, "exported.toml") == rk.load_rules(game_name, name)


def test_page_lists_each_edit_of_balanced_preset(game_name):
    page = (REPOSITORY_ROOT / "docs/reference/study-results.md").read_text("utf-8")
    documented_edits = re.findall(rf"^\| `{game_name}` \| `(.+?)` \| `(.+?)` \| `(.+?)` \|", page, re.M)
    base_rules = rk.load_rules(game_name)
    if game_name == "campaign":  # its rows omit the edits that it shares with the race
        base_rules = rk.load_rules(
            game_name, diff_rules(*(rk.load_rules("race", name) for name in (None, "balanced"))), warn=False
        )
    balanced_rules = rk.load_rules(game_name, "balanced")
    old_values, new_values = diff_rules(balanced_rules, base_rules), diff_rules(base_rules, balanced_rules)
    assert sorted(documented_edits) == sorted(
        (key, format_toml_value(old_values[key] or 0), format_toml_value(new_values[key])) for key in new_values
    )
