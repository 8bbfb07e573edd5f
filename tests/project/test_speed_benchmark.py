"""The speed benchmark covers every command, and reports what it measured."""

import json

import pytest

import raskoll_env as rk
from benchmarks import cases, report, startup
from benchmarks.report import Measurement
from raskoll_experiments.cli.app import COMMANDS


def test_start_up_of_every_command_is_timed():
    assert {command_line.split()[0] for command_line in startup.COMMAND_LINES} >= {*COMMANDS, "benchmark"}


def test_failed_command_raises_error_with_its_output():
    with pytest.raises(RuntimeError, match="status 2: error: unknown game 'chess'"):
        startup.measure_command("rules chess")


def test_edited_rules_differ_from_the_rulebook_but_keep_its_shapes(game_name):
    rulebook, edited_rules = rk.load_rules(game_name), rk.load_rules(game_name, cases.SAME_SHAPE_RULES[game_name])
    assert edited_rules != rulebook
    assert all(getattr(edited_rules, key) == getattr(rulebook, key) for key in rulebook.get_shape_keys())


def test_report_groups_measurements_into_tables_with_empty_cells(tmp_path):
    measurements = [
        Measurement(cases.INTERFACE_TABLE, cases.BATCH, "league", 2_345_678),
        Measurement(report.RATIO_TABLE, "Batch to Pgx", "league", 0.02512),
        Measurement(cases.INTERFACE_TABLE, "Planes", "league", 999.6),
        Measurement(cases.INTERFACE_TABLE, cases.BATCH, "race", 12),
    ]
    report.write_results({"instruction set": "AVX2"}, measurements, tmp_path)
    assert (tmp_path / "speed.md").read_text().splitlines() == [
        "instruction set: AVX2",
        "",
        "| Steps a second | league | race |",
        "| --- | --- | --- |",
        "| Batch of 4,096 | 2.35M | 12 |",
        "| Planes | 1k |  |",
        "",
        "| Ratio | league |",
        "| --- | --- |",
        "| Batch to Pgx | 0.0251 |",
    ]
    assert json.loads((tmp_path / "speed.json").read_text())["measurements"][0]["value"] == 2_345_678
    assert ">2.35M<" in (tmp_path / "speed.svg").read_text()
