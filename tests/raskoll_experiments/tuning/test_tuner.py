import json
import re
import shutil
import tomllib
import warnings
from math import inf
from pathlib import Path
from unittest.mock import patch

import pytest

import raskoll_agents
import raskoll_env as rk
from examples.pig import PIG
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_experiments.jobs import Runner
from raskoll_experiments.tuning import goals, search, tune
from raskoll_experiments.tuning.goals import Measurement
from raskoll_experiments.tuning.outputs import StudyDirectory
from raskoll_experiments.tuning.search import minimize_loss, rank_points
from raskoll_experiments.tuning.search_space import SearchSpace
from raskoll_experiments.tuning.study_schema import Goal, ValueRange, read_study

STUDY_FIXTURE = Path(__file__).parent / "fixtures/study-v1"
SCRIPTED_HEADER = 'agent = "scripted"\nluck_adjusted = false\n'
FAST_HEADER = "games = 4\nconfirm.agents = []"


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copy_scripted_study(directory):
    shutil.copytree(STUDY_FIXTURE, directory)
    (directory / "study.toml").write_text(SCRIPTED_HEADER + (STUDY_FIXTURE / "study.toml").read_text())


@pytest.fixture(scope="module")
def tuned_directory(tmp_path_factory):
    """Return a directory with the stored study in `study`, and a new result of it in `out`."""
    directory = tmp_path_factory.mktemp("tuned")
    copy_scripted_study(directory / "study")
    tune(directory / "study/study.toml", directory / "out")
    return directory


def write_study(vary="move = [4, 8]", goals="first_mover = 0.5", header="", game="pit_brawl"):
    header = header if re.search("^agent =", header, re.MULTILINE) else SCRIPTED_HEADER + header
    Path("s.toml").write_text(f'game = "{game}"\n{header}\n[vary]\n{vary}\n[goals]\n{goals}\n')
    return Path("s.toml")


def build_space(vary_section, rules=None):
    return SearchSpace("pit_brawl", rk.load_rules("pit_brawl", rules), read_study(write_study(vary_section)).vary)


@pytest.mark.parametrize(
    ("line", "expected_values"),
    [
        ("move = [4, 7]", [4, 5, 6, 7]),
        ("move = [4, 7, 9]", [4, 7, 9]),
        ("move = { choices = [4, 7] }", [4, 7]),
        ("Move = { min = 2, max = 8, step = 3 }", [2, 5, 8]),
        ("width = [7, 11]", [7, 9, 11]),
        ("catch_scores = [false, true]", [False, True]),
        ('fumble = ["In place", "bounce"]', ["in_place", "bounce"]),
    ],
)
def test_vary_entry_gives_valid_range_or_choices(line, expected_values):
    assert build_space(line).dimensions[0].values == expected_values


def test_value_may_be_valid_only_with_another_change():
    search_space = build_space("width = [3, 11]\nteam_size = [2, 5]", {"start_rows": 1})
    assert search_space.dimensions[1].values[0] == 3
    assert search_space.find_error({"width": 3})


def test_quoted_and_unquoted_dotted_keys_are_equal():
    unquoted_path = write_study("archetypes.brawler.move = [3, 5]", "first_mover.score = 0.5")
    study = read_study(unquoted_path)
    assert study == read_study(
        write_study('"archetypes.brawler.move" = [3, 5]', '"first_mover.score" = { target = 0.5 }')
    )


def test_study_with_bom_and_crlf_is_equal():
    text = (STUDY_FIXTURE / "study.toml").read_text()
    Path("windows.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_study(Path("windows.toml")) == read_study(STUDY_FIXTURE / "study.toml")


def test_expert_measures_and_scripted_confirms_by_default():
    default_study = read_study(write_study()).model_copy(update={"agent": None})
    assert (default_study.agent_name, default_study.confirmation_agents) == ("expert", ["scripted"])
    assert read_study(write_study()).confirmation_agents == ["expert"]
    assert read_study(write_study(header="confirm.agents = []")).confirmation_agents == []


def test_edit_size_grows_with_key_count_and_distance():
    search_space = build_space("move = [6, 10]\ncatch_scores = [false, true]")
    assert [search_space.compute_edit_size(point) for point in [(0, 0), (0, 1), (0, 4), (1, 4)]] == [0, 0.625, 1, 2]
    assert search_space.get_changes((0, 1)) == {"move": 7}


def test_search_changes_only_the_relevant_key():
    search_space = build_space("move = [1, 16]\npass_range = [0, 16]\nblock_bonus = [0, 9]\nwidth = [5, 25]")
    batches = []

    def compute_losses(points):
        batches.append(points)
        move_allowances = [search_space.get_changes(point).get("move", 6) for point in points]
        return [
            max(11 - move_allowance, 0) + search_space.compute_edit_size(point) / 4
            for move_allowance, point in zip(move_allowances, points, strict=True)
        ]

    losses = minimize_loss(search_space, 24, 0, compute_losses)
    assert search_space.get_changes(rank_points(losses)[0]) == {"move": 11}
    assert search_space.get_changes(batches[0][0]) == {}
    assert sum(map(len, batches)) == len(losses)
    assert list(minimize_loss(search_space, 24, 0, compute_losses)) == list(losses)


def test_history_truncation_keeps_best_trial(monkeypatch):
    monkeypatch.setattr(search, "MAX_HISTORY_LENGTH", 16)
    history_sizes, truncate_history = [], search._truncate_history

    def record_truncation(study):
        truncated = truncate_history(study)
        assert truncated.best_value == study.best_value
        history_sizes.append(len(truncated.trials))
        return truncated

    monkeypatch.setattr(search, "_truncate_history", record_truncation)
    value_ranges = {"max_rounds": ValueRange(low=1, high=90), "pass_range": ValueRange(low=0, high=16)}
    search_space = SearchSpace("pit_brawl", rk.load_rules("pit_brawl"), value_ranges)
    minimize_loss(search_space, 40, 0, lambda points: [abs(point[0] - 70) for point in points])
    assert 0 < max(history_sizes) < 16


def test_invalid_edits_are_never_evaluated():
    search_space = build_space("width = [3, 11]\nteam_size = [2, 5]", {"start_rows": 1})
    for trial_count in (12, 100):
        losses = minimize_loss(
            search_space, trial_count, 0, lambda points: [search_space.compute_edit_size(point) for point in points]
        )
        assert all(
            (loss == inf) == bool(search_space.find_error(search_space.get_changes(point)))
            for point, loss in losses.items()
        )
    assert inf in losses.values()


@pytest.mark.parametrize(
    ("lower_bound", "upper_bound", "expected_verdict", "violation"),
    [(0.46, 0.54, "met", 0), (0.52, 0.6, "cannot_tell", 1), (0.3, 0.4, "missed", 3)],
)
def test_goal_is_met_only_if_interval_is_inside_band(lower_bound, upper_bound, expected_verdict, violation):
    goal, measurement = (
        Goal(low=0.45, high=0.55),
        Measurement((lower_bound + upper_bound) / 2, lower_bound, upper_bound),
    )
    assert goals.classify_measurement(goal, measurement) == expected_verdict
    assert goals.compute_total_violation({"a": goal}, {"a": measurement}) == pytest.approx(violation)
    assert goals.compute_total_violation({"a": goal}, {}) == inf


def test_specific_goal_overrides_wildcard():
    measurements = dict.fromkeys(["seats.player_0", "seats.player_1", "draw_rate"], Measurement(0, 0, 0))
    wildcard_goal, specific_goal = Goal(target=0.5), Goal(high=0.4)
    resolved_goals = goals.resolve_goals(
        {"seats.player_1.score": specific_goal, "seats.*": wildcard_goal}, measurements
    )
    assert resolved_goals == {"seats.player_0": wildcard_goal, "seats.player_1": specific_goal}


def test_study_changes_only_the_unbalanced_key(tuned_directory):
    summary = json.loads((tuned_directory / "out/summary.json").read_text())
    assert list(summary["changes"]) == ["max_rounds"]
    assert [level["agent"] for level in summary["levels"]] == ["scripted", "random"]
    draw_rate_goal = summary["levels"][0]["goals"]["draw_rate"]
    assert draw_rate_goal["before"]["low"] > 0.3 > draw_rate_goal["after"]["score"]

    rules = tuned_directory / "out/rules.toml"
    expected = {"format_version": 1, "base": "../study/house.toml", **summary["changes"]}
    assert tomllib.loads(rules.read_text()) == expected
    assert rk.load_rules("pit_brawl", rules).team_size == 2


def test_resumed_study_computes_only_missing_jobs(tuned_directory):
    shutil.copytree(tuned_directory / "out/jobs", "out/jobs")
    for file_path in sorted(Path("out/jobs").glob("*.npz"))[:3]:
        file_path.unlink()
    runner = Runner("out", workers=1)
    summary = tune(tuned_directory / "study/study.toml", runner=runner)
    assert summary == json.loads((tuned_directory / "out/summary.json").read_text())
    assert runner.computed == 3


def test_command_prints_edit_and_both_intervals(tuned_directory, run_cli):
    exit_status, stdout, _ = run_cli("tune", tuned_directory / "study/study.toml", "--out", tuned_directory / "out")
    summary = json.loads((tuned_directory / "out/summary.json").read_text())
    draw_rate_goal = summary["levels"][0]["goals"]["draw_rate"]
    assert (exit_status, "max_rounds" in stdout) == (0, True)
    assert all(f"{draw_rate_goal[stage]['score']:.1%}" in stdout for stage in ("before", "after"))


def test_written_rules_keep_initial_changes_and_track_path():
    shutil.copy(Path(__file__).parents[2] / "raskoll_env/burnt_earth/tracks/fixtures/track-1.toml", "yard.toml")
    header = 'rules = { track = "yard.toml", weapons = { rifle = { cost = 1 } } }'
    study, overrides = read_study(write_study(header=header, game="race")), {"weapons.rifle.cost": 2}
    with StudyDirectory("out") as study_directory:
        study_directory.write_results(study.rules, {"changes": overrides})
    expected = rk.load_rules("race", {"base": study.rules, **overrides})
    assert rk.load_rules("race", "out/rules.toml") == expected


@pytest.mark.parametrize(
    ("header", "message"), [("", "not written by this command"), ('rules = "rules.toml"', "starts from")]
)
def test_user_rules_file_is_never_replaced(run_cli, header, message):
    Path("rules.toml").write_text("move = 5")
    exit_status, _, stderr = run_cli("tune", write_study(header=header), "--out", ".")
    assert (exit_status, message in stderr) == (2, True)
    assert Path("rules.toml").read_text() == "move = 5"


@pytest.mark.parametrize(
    ("section", "text", "message"),
    [
        ("game", "pit_brwl", "did you mean 'pit_brawl'"),
        ("header", "trails = 5", "did you mean 'trials'"),
        ("header", "trials = 0", "trials: input should be"),
        ("header", "format_version = 2", "this release reads up to 1"),
        ("header", 'rules = "absent.toml"', "absent.toml: no such file"),
        ("header", 'agent = "scriptd"', "did you mean 'scripted'"),
        ("header", 'confirm.agents = "nobody"', "unknown agent 'nobody'"),
        ("vary", "", "vary:"),
        ("vary", "mvoe = [4, 8]", "did you mean 'move'"),
        ("vary", "move = 4", "give a range"),
        ("vary", "move = [8, 4]", "above high"),
        ("vary", "move = [4, 99]", "move = 99 is not allowed"),
        ("vary", "move = [4, 1e300]", "over 256 values"),
        ("vary", "move = [4, nan]", "finite"),
        ("vary", "move = [4, 5.5]", "steps of 1 do not lead"),
        ("vary", "move = { low = 4, hihg = 8 }", "did you mean 'high'"),
        ("vary", "move = { from = 4, to = 8 }", "give a range"),
        ("vary", 'fumble = ["bounce", "bonce"]', "'bonce' is not allowed"),
        ("goals", "first_movr = 0.5", "did you mean 'first_mover'"),
        ("goals", "length.ronds = 10", "did you mean 'length.rounds'"),
        ("goals", "first_mover = { targt = 0.5 }", "did you mean 'target'"),
        ("goals", 'first_mover = "50%"', "give a target such as 0.5"),
        ("goals", "first_mover = [47, 53]", "from 0 to 1"),
        ("goals", "first_mover = { target = 0.5, high = 0.6 }", "give either"),
        ("goals", 'first_mover = 0.5\n"first_mover.score" = 0.4', "different goals for first_mover"),
        ("goals", '"comebacks.*.last" = 0.5\n"comebacks.half.*" = 0.4', "different goals for comebacks.half.last"),
        ("goals", "factions = 0.25", "section of a pit_brawl report"),
    ],
)
def test_invalid_study_is_rejected_and_writes_nothing(run_cli, section, text, message):
    sections = {"header": "games = 20\nconfirm.agents = []", section: text}
    exit_status, stdout, stderr = run_cli("tune", write_study(**sections), "--out", "out")
    assert (exit_status, stdout, stderr.count("\n")) == (2, "", 1)
    assert stderr.startswith("error: s.toml: ")
    assert message in stderr
    assert not Path("out").exists()


def run_fast_study(run_cli, vary='fumble = ["in_place", "bounce"]', header=FAST_HEADER, **sections):
    return run_cli("tune", write_study(vary, header=header, **sections), "--out", "out", "--workers", 1, "--json")


def test_unrelated_summary_is_never_replaced(run_cli):
    Path("out").mkdir()
    Path("out/summary.json").write_text('{"accuracy": 0.9}')
    exit_status, _, stderr = run_fast_study(run_cli)
    assert (exit_status, "summary.json" in stderr) == (2, True)
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"summary.json": '{"accuracy": 0.9}'}


def test_edited_result_is_never_replaced(run_cli):
    run_fast_study(run_cli)
    edited_text = Path("out/rules.toml").read_text() + "move = 5\n"
    Path("out/rules.toml").write_text(edited_text)
    assert (run_fast_study(run_cli).status, Path("out/rules.toml").read_text()) == (2, edited_text)


def test_result_is_not_replaced_if_it_is_an_indirect_base(run_cli):
    run_fast_study(run_cli)
    Path("house.toml").write_text('base = "out/rules.toml"')
    exit_status, _, stderr = run_fast_study(run_cli, header=f'{FAST_HEADER}\nrules = "house.toml"')
    assert (exit_status, "starts from" in stderr) == (2, True)


def test_rerun_without_seed_keeps_seed(run_cli):
    header = 'games = 4\nconfirm = { agents = ["random"], games = 2 }'
    first_output, second_output = (json.loads(run_fast_study(run_cli, header=header).out) for _ in range(2))
    assert first_output == second_output
    assert json.loads(Path("out/jobs/seed.json").read_text())["seed"] == first_output["seed"]


def test_version_1_directory_resumes_with_its_study_seed():
    copy_scripted_study(Path("study"))
    stored_summary = json.loads(Path("study/tuned/summary.json").read_text())
    assert rk.load_rules("pit_brawl", "study/tuned/rules.toml").max_rounds == stored_summary["changes"]["max_rounds"]
    study_file = Path("study/study.toml")
    study_file.write_text(study_file.read_text().replace("seed = 1\n", ""))
    summary = tune(study_file, "study/tuned")
    assert (summary["seed"], summary.keys()) == (1, stored_summary.keys())
    assert (
        summary["levels"][0]["goals"]["draw_rate"]["before"]
        == stored_summary["levels"][0]["goals"]["draw_rate"]["before"]
    )


def test_key_order_does_not_affect_search(run_cli):
    lines, header = ["move = [4, 8]", "block_bonus = [0, 3]"], f"{FAST_HEADER}\ntrials = 4\nseed = 0"
    first_output, second_output = (
        run_fast_study(run_cli, "\n".join(ordered_lines), header).out for ordered_lines in (lines, lines[::-1])
    )
    assert json.loads(first_output) == json.loads(second_output)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"header": f"{FAST_HEADER}\nconfirm.games = 4"}, "confirm.games has no effect"),
        ({"vary": "move = { choices = [6] }"}, "vary.move has no effect"),
        ({"vary": "pass_range = [3, 4]", "header": f"{FAST_HEADER}\nrules.team_size = 1"}, "pass_range has no effect"),
        ({"goals": '"seats.*" = 0.5\nseats.player_0 = 0.4\nseats.player_1 = 0.6'}, "goals.seats.* has no effect"),
    ],
)
def test_ineffective_key_is_named_on_stderr(run_cli, sections, message):
    exit_status, _, stderr = run_fast_study(run_cli, **sections)
    assert (exit_status, stderr.count(message)) == (0, 1)


def test_error_names_goal_path_that_no_edit_has(run_cli):
    exit_status, _, stderr = run_fast_study(run_cli, "pass_range = [0, 1]", goals="passes.range_3.odds = 0.5")
    assert (exit_status, "a report has no passes.range_3.odds" in stderr) == (2, True)


def test_study_starts_from_rules_of_run_directory():
    rules = rk.load_rules("pit_brawl", STUDY_FIXTURE / "house.toml")
    hyperparameters = {"num_envs": 8, "n_steps": 4, "hidden": [8]}
    raskoll_agents.Run(
        "pit_brawl", raskoll_agents.Budget(steps=32), "run", rules=rules, settings=hyperparameters
    ).train()
    with pytest.warns(raskoll_agents.UnseenRulesWarning, match="move"):
        summary = tune(write_study("move = [5, 6]", header=f'{FAST_HEADER}\nagent = "run"'), "out")
    expected = rk.load_rules("pit_brawl", {"base": rules, **summary["changes"]})
    assert rk.load_rules("pit_brawl", "out/rules.toml") == expected


def test_study_runs_on_any_registered_game():
    header = "games = 200\nseed = 0\nrules.max_rounds = 1\nconfirm.games = 2"
    with patch.dict(GAME_SPECS):
        with warnings.catch_warnings(action="ignore"):  # another test may have registered its Gymnasium ids
            rk.register_game(PIG)
        summary = tune(write_study("max_rounds = [1, 2, 20]", "draw_rate = { high = 0.1 }", header, game="pig"))
    assert summary["changes"] == {"max_rounds": 20}
