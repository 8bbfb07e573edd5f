import csv
import json
import re
import shutil
import warnings
from base64 import b64decode
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np
import pytest

import raskoll_env as rk
from examples.pig import PIG
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_experiments.balance import balance, estimates_in
from raskoll_experiments.balance.config import BalanceConfig
from raskoll_experiments.balance.output.html_report import render_report
from raskoll_experiments.balance.registry import get_sections
from raskoll_experiments.balance.report import ReportBuilder
from raskoll_experiments.cli.balance import SECTIONS_HELP
from raskoll_experiments.jobs import Runner

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
STORED_REPORT = FIXTURE_DIRECTORY / "balance-report-1.json"
SMALL_RULES = {"league": {"team_size": 3}, "campaign": {"schedule": ["skirmish", "race"], "players": 2}}
INJECTED_NAME = "=<script>alert(1)</script>$x^$"
FAST_OPTIONS = ("--games", 20, "--workers", 1, "--agents", "scripted")
SINGLE_SECTION_OPTIONS = (*FAST_OPTIONS, "--sections", "first_mover")


def read_csv_rows(directory):
    with (directory / "games.csv").open(encoding="utf-8", newline="") as csv_file:
        return list(csv.DictReader(csv_file))


@pytest.fixture(scope="module", params=rk.GAMES)
def written_report(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    return directory, balance(request.param, SMALL_RULES.get(request.param), games=24, seed=0, out=directory)


def test_json_file_equals_report_and_scores_lie_in_their_intervals(written_report):
    directory, report = written_report
    assert json.loads((directory / "report.json").read_text()) == report
    estimates = dict(estimates_in(report))
    assert {"first_mover", "draw_rate", "seats.player_0", "length.rounds"} <= estimates.keys()
    assert all(estimate["low"] <= estimate["score"] <= estimate["high"] for estimate in estimates.values())


def test_findings_link_to_replays_and_sections(written_report):
    directory, report = written_report
    page = (directory / "report.html").read_text("utf-8")
    for finding in report["findings"]:
        assert finding["players"] == "scripted"
        assert f'href="{finding["replay"]}"' in page
        assert rk.Replay.load((directory / finding["replay"]).with_suffix(".json")).returns
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall(' id="(.*?)"', page))


def test_csv_lists_every_game_and_reproduces_first_mover_rate(written_report):
    directory, report = written_report
    rows = read_csv_rows(directory)
    trial_name = "mirror" if report["game"] in ("race", "campaign") else "as_written"
    first_mover_scores = [float(row[f"score_{row['first_mover']}"]) for row in rows if row["trial"] == trial_name]
    assert len(rows) == report["games_played"]
    assert sum(first_mover_scores) / len(first_mover_scores) == pytest.approx(report["first_mover"]["score"], abs=1e-4)


def test_csv_row_is_reproduced_by_its_seed_and_slot(written_report):
    directory, report = written_report
    for row in [row for row in read_csv_rows(directory) if row["trial"] == "as_written"][:6]:
        game = rk.Game(report["game"], report["rules"], int(row["seed"]), slot=int(row["slot"]))
        events, decision_count = game.events, 0
        while not game.done:
            game.step(game.ask("scripted"))
            events, decision_count = events + game.events, decision_count + 1
        first_event = next(event.details for event in events if event.kind in ("activate", "roll"))
        assert int(row["first_mover"]) == (first_event["basher"][0] if "basher" in first_event else first_event["seat"])
        assert int(row["decisions"]) == decision_count
        best_return = max(game.returns)
        for seat, seat_return in enumerate(game.returns):
            assert (float(row[f"score_{seat}"]) > 0) == (seat_return == best_return)


def test_csv_start_and_build_match_initial_position(tmp_path):
    rules = {"loadout": "random", "track": "dogleg"}
    balance("race", rules, games=5, sections=["seats"], seed=0, out=tmp_path)
    grid = [list(grid_slot[:2]) for grid_slot in rk.load_rules("race", rules).layout.grid]
    for row in read_csv_rows(tmp_path):
        rigs = rk.Game("race", rules, int(row["seed"]), slot=int(row["slot"])).position()["rigs"]
        for seat, rig in enumerate(rigs):
            assert row[f"start_{seat}"] == f"slot_{grid.index(rig['at']) + 1}"
            assert row[f"faction_{seat}"] == rig["faction"]
            assert {*rig["upgrades"], *filter(None, rig["mounts"])} <= {*row[f"build_{seat}"].split()}


@pytest.mark.parametrize(
    ("game", "rules"),
    [
        (
            "pit_brawl",
            {"team_size": 1, "width": 3, "length": 5, "deploy": "fixed", "max_rounds": 1},
        ),
        ("race", {"scenario": "ambush_kragg"}),
        ("race", {"loadout": "mirror", "track": "random"}),
        ("race", {"loadout": "shop", "players": 8, "max_rounds": 2}),
        ("skirmish", {"players": 3, "field_width": 20.5}),
        ("campaign", {"schedule": ["last_rig"], "autoplay": True}),
    ],
)
def test_unusual_rules_give_report_from_two_games(game, rules):
    report = balance(game, rules, games=2, seed=0)
    assert "Findings" in render_report(report)
    assert report["seats"]["player_0"]["verdict"] == "cannot_tell"


@pytest.mark.parametrize("name", [INJECTED_NAME, "+1", "@x", "_漢字"])
@pytest.mark.filterwarnings("ignore::raskoll_env.IneffectiveRuleWarning")  # a new faction must list its rig stats
def test_names_are_escaped_in_html_plots_and_csv(name, tmp_path):
    rules = {"factions": {name: {"health": 3, "move_dice": 1, "move_bonus": 0, "to_hit": 4}}}
    options = {"sections": ["factions"], "sweeps": {"max_rounds": [1]}, "games": 20, "seed": 0}
    balance("skirmish", rules, out=tmp_path, **options)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page.lower()
    (plot,) = re.findall(r'src="data:image/svg\+xml;base64,(.*?)"', page)
    labels = [text.lower() for text in ElementTree.fromstring(b64decode(plot)).itertext()]
    assert name.replace("_", " ") in labels
    cells = {cell for row in read_csv_rows(tmp_path) for cell in row.values()}
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert name in {cell.removeprefix("'") for cell in cells}


def test_stored_report_renders_and_its_paths_are_still_written():
    stored_report = json.loads(STORED_REPORT.read_text("utf-8"))
    assert stored_report["findings"][0]["title"] in render_report(stored_report)
    sections = {path.partition(".")[0] for path, _ in estimates_in(stored_report)}
    fresh_report = balance("league", stored_report["rules"], games=stored_report["games"], sections=sections, seed=0)
    assert fresh_report.keys() >= stored_report.keys()
    assert fresh_report["findings"][0].keys() >= stored_report["findings"][0].keys()
    for path, estimate in estimates_in(stored_report):
        assert estimate.keys() <= dict(estimates_in(fresh_report))[path].keys()


def test_interrupted_report_resumes_with_stored_seed(tmp_path):
    first_report = balance("skirmish", games=30, out=tmp_path, sections=["seats", "factions"])
    next((tmp_path / "jobs").glob("*.npz")).unlink()
    with Runner(tmp_path, workers=1) as runner:
        resumed_report = balance("skirmish", games=30, out=tmp_path, sections=["seats", "factions"], runner=runner)
    assert (resumed_report, runner.computed, runner.reused) == (first_report, 1, 1)


def test_command_prints_findings_or_json(run_cli):
    text_result = run_cli("balance", "skirmish", "--out", "lab", *SINGLE_SECTION_OPTIONS)
    json_result = run_cli("balance", "skirmish", "--out", "lab", *SINGLE_SECTION_OPTIONS, "--json")
    assert (text_result.status, json_result.status) == (0, 0)
    assert json.loads(json_result.out) == json.loads(Path("lab/report.json").read_text())
    assert json.loads(json_result.out)["findings"][0]["title"] in text_result.out


def test_sweep_accepts_numbers_strings_and_lists(run_cli):
    sweeps = ["max_rounds=1,2", "deploy=fixed, random", "field_wreck=[9,9],none"]
    options = [token for sweep in sweeps for token in ("--sweep", sweep)]
    command_result = run_cli("balance", "skirmish", "--out", "lab", *SINGLE_SECTION_OPTIONS, *options, "--json")
    sweep_values = [
        [sweep_point["value"] for sweep_point in row] for row in json.loads(command_result.out)["sweeps"].values()
    ]
    assert sweep_values == [[1, 2], ["fixed", "random"], [[9, 9], "none"]]


@pytest.mark.parametrize("name", ["report.html", "report.json", "games.csv", "replays"])
def test_unrelated_file_is_never_replaced(run_cli, name):
    Path("lab").mkdir()
    Path("lab", name).write_text("user content")
    command_result = run_cli("balance", "skirmish", "--out", "lab", *SINGLE_SECTION_OPTIONS)
    assert (command_result.status, name in command_result.err) == (2, True)
    assert {file_path.name: file_path.read_text() for file_path in Path("lab").iterdir()} == {name: "user content"}


def test_new_report_removes_old_replays_and_keeps_other_files(run_cli):
    run_cli("balance", "skirmish", "--out", "lab", *SINGLE_SECTION_OPTIONS, "--seed", 1)
    Path("lab/replays/user.html").write_text("user content")
    command_result = run_cli("balance", "skirmish", "--out", "lab", *SINGLE_SECTION_OPTIONS, "--seed", 2, "--json")
    replay_stem = Path(json.loads(command_result.out)["findings"][0]["replay"]).stem
    file_names = {file_path.name for file_path in Path("lab/replays").iterdir()}
    assert file_names == {"user.html", f"{replay_stem}.html", f"{replay_stem}.json"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--games", 0], "games"),
        (["--games", 10**7], "games"),
        (["--check-games", 0], "check_games"),
        (["--agents", "scriptd"], "did you mean 'scripted'"),
        (["--agents", ","], "agents must name"),
        (["--sections", "factions"], "its sections: first_mover, seats"),
        (["--adapt", -1], "adapt"),
        (["--sections", ","], "sections must name"),
        (["--best-build"], "no rosters or builds"),
        (["--sweep", "move"], "KEY=V1,V2"),
        (["--sweep", "mve=1,2"], "did you mean 'move'"),
        (["--sweep", "move=1,99"], "move"),
        (["--sweep", "move=" + ",".join("1" * 33)], "limit of 32"),
        (["--against", "gone.toml"], "gone.toml"),
        (["--retrain", 0], "minutes"),
    ],
)
def test_invalid_option_is_rejected_before_any_write(run_cli, options, message):
    command_result = run_cli("balance", "pit_brawl", "--out", "lab", "--games", 2, *options)
    assert (command_result.status, Path("lab").exists()) == (2, False)
    assert message in command_result.err


def test_command_measures_with_expert_and_checks_with_scripted(run_cli):
    options = "--games", 40, "--sections", "first_mover,lots", "--workers", 1, "--json"
    report = json.loads(run_cli("balance", "skirmish", "--out", "lab", *options).out)
    (level,) = report["levels"]
    assert (report["players"], report["luck_adjusted"], "adaptation" in report) == ("expert", True, False)
    assert (level["players"], level["games"], "lots" in level) == ("scripted", 40, True)


def test_help_lists_every_section():
    section_names = {name for game in rk.GAMES for name in get_sections(game)}
    assert section_names <= set(re.findall(r"\w+", SECTIONS_HELP))


def test_luck_has_mean_zero_given_first_mover_and_raw_figures_remain():
    rules, options = {"team_size": 2, "deploy": "fixed"}, {"games": 300, "sections": ["first_mover"], "seed": 0}
    report_builder = ReportBuilder(
        BalanceConfig("pit_brawl", rules, "scripted", 300, "first_mover"), Runner(workers=1), 0
    )
    estimate = report_builder.build_report()[0]["first_mover"]
    trial_result = report_builder.experiments[0].run_baseline()
    scores = trial_result.get_seat_scores(trial_result["first_mover"])
    assert estimate["score"] == pytest.approx((scores.raw - scores.luck).mean(), abs=1e-6)
    assert estimate["raw"].items() <= balance("pit_brawl", rules, luck_adjusted=False, **options)["first_mover"].items()
    assert abs(scores.luck.mean()) < 3.5 * scores.luck.std() / np.sqrt(len(scores))


def test_checking_search_plays_smaller_sample(run_cli):
    options = "--games", 200, "--sections", "first_mover", "--agents", "scripted,search@64", "--workers", 1, "--json"
    report = json.loads(run_cli("balance", "skirmish", "--out", "lab", *options).out)
    (finding,) = report["findings"]
    (check,) = finding["checks"]
    assert (finding["players"], finding["games"]) == ("scripted", 200)
    assert (check["players"], check["games"]) == ("search@64", 5)
    assert "search@64, 5 games" in Path("lab/report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["report.html", "report.json", "games.csv"])
def test_edited_output_is_never_replaced(run_cli, name):
    run_cli("balance", "skirmish", "--out", "lab", *SINGLE_SECTION_OPTIONS)
    path = Path("lab", name)
    edited_text = path.read_text("utf-8").replace("scripted", "my notes")
    path.write_text(edited_text, "utf-8")
    command_result = run_cli("balance", "skirmish", "--out", "lab", *SINGLE_SECTION_OPTIONS)
    assert (command_result.status, name in command_result.err, path.read_text("utf-8")) == (2, True, edited_text)


def test_concurrent_report_in_same_directory_is_rejected(run_cli):
    statuses = []

    class InterleavingRunner(Runner):
        def map(self, *arguments):
            statuses.append(run_cli("balance", "skirmish", "--out", "lab", *SINGLE_SECTION_OPTIONS, "--seed", 2).status)
            return super().map(*arguments)

    balance("skirmish", games=20, sections=["seats"], seed=1, out="lab", runner=InterleavingRunner("lab", workers=1))
    assert statuses == [2]
    assert json.loads(Path("lab/jobs/seed.json").read_text())["seed"] == 1


@pytest.mark.parametrize("sort_keys", [False, True])
def test_version_1_directory_resumes_to_same_report(run_cli, sort_keys):
    shutil.copytree(FIXTURE_DIRECTORY / "balance-v1", "lab")
    stored_report = json.loads(Path("lab/report.json").read_text())
    Path("lab/report.json").write_text(json.dumps(stored_report, sort_keys=sort_keys, indent=4))
    report = balance(
        "pit_brawl", stored_report["edits"], games=20, sections=["draw_rate"], luck_adjusted=False, out="lab"
    )
    assert dict(estimates_in(report)) == dict(estimates_in(stored_report))
    assert report["findings"][0]["replay"] == stored_report["findings"][0]["replay"]
    assert Path("lab/games.csv").read_bytes() == (FIXTURE_DIRECTORY / "balance-v1/games.csv").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sections", "seats", "--check-games", 4], "--check-games) has no effect"),
        (["--sections", "seats", "--agents", "scripted"], "repeating scripted has no effect"),
        (["--sections", "mechanics", "--agents", "random"], "check by random has no effect"),
        (["--sections", "mechanics", "--against", "balanced"], "against has no effect"),
        (["--sections", "seats,starts"], "starts has no effect"),
    ],
)
def test_ineffective_option_is_named_on_stderr(run_cli, options, message):
    command_result = run_cli("balance", "pit_brawl", "--out", "lab", *FAST_OPTIONS, *options, "--json")
    report = json.loads(command_result.out)
    assert message in command_result.err
    assert (report["levels"], "against" in report) == ([], False)


def test_policy_warns_once_about_each_unseen_rule_set(run_cli):
    options = "--agents", "pretrained", "--games", 4, "--sections", "seats", "--workers", 1
    command_result = run_cli("balance", "pit_brawl", "--out", "lab", *options, "--sweep", "movement=straight")
    (warning_line,) = [line for line in command_result.err.splitlines() if "not trained on" in line]
    assert "movement" in warning_line


def test_sweep_plot_distinguishes_values_with_common_prefix():
    guns = [["pistol", "pistol", "pistol", name] for name in ("rifle", "shotgun")]
    report = balance("skirmish", games=2, sections=["draw_rate"], sweeps={"max_rounds": [1, 2]}, seed=0)
    for sweep_point, expected_value in zip(report["sweeps"]["max_rounds"], guns, strict=True):
        sweep_point["value"] = expected_value
    (plot,) = re.findall(r'src="data:image/svg\+xml;base64,(.*?)"', render_report(report))
    assert len({text for text in ElementTree.fromstring(b64decode(plot)).itertext() if "pistol" in text}) == 2


def test_default_analyzer_reports_on_any_registered_game(tmp_path):
    with patch.dict(GAME_SPECS):
        with warnings.catch_warnings(action="ignore"):  # another test may have registered its Gymnasium ids
            rk.register_game(PIG)
        report = balance("pig", games=2000, sweeps={"max_rounds": [1]}, seed=0, out=tmp_path)
    assert report["first_mover"]["low"] > 0.5
    assert report["endings"]["goal"]["score"] > 0.99
    assert report["sweeps"]["max_rounds"][0]["endings"]["round_cap"]["score"] == 1
    assert report["comebacks"]["half"]["leader"]["low"] > report["comebacks"]["half"]["last"]["high"]
    assert len(read_csv_rows(tmp_path)) == report["games_played"]


def test_rules_of_sorted_report_keep_order_of_added_rows():
    row = {"move": 4, "brawl": 0, "resilience": 2}
    report = balance("league", {"archetypes": {"zombie": row, "ogre": row}}, games=2, sections=["seats"], seed=0)
    stored_rules = json.loads(json.dumps(report, sort_keys=True))["rules"]
    assert list(rk.load_rules("league", stored_rules).archetypes)[-2:] == ["zombie", "ogre"]
