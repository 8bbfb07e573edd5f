"""Commands accept names of games, presets, agents and rules in any case."""

import json

import pytest

from raskoll_experiments.cli.options import parse_assignments, parse_sweeps
from raskoll_experiments.name_parsing import parse_agent_name


@pytest.mark.parametrize("command", ["match", "tournament"])
def test_game_preset_and_agent_names_are_case_insensitive(run_cli, command):
    def run_command(game, preset, *agents):
        extra_options = ["--workers", 1] * (command == "tournament")
        return run_cli(command, game, *agents, "--rules", preset, "--games", 4, "--seed", 0, *extra_options)

    canonical_result = run_command("pit_brawl", "tiny", "search@2", "scripted")
    assert canonical_result.status == 0
    assert run_command("Pit Brawl", "Tiny", "Search@2", "SCRIPTED").out == canonical_result.out


def test_directory_and_module_names_keep_their_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Easy").mkdir()
    parsed_values = ["Easy", "Runs/Mine", "My_Bots:Ace", "Hard@Runs/Mine", "Self"]
    assert list(map(parse_agent_name, parsed_values)) == [*parsed_values[:3], "hard@Runs/Mine", "self"]


def test_set_accepts_title_case_keys_and_names(run_cli):
    assignments = [
        "Factions.Gearhead Goblins.Health=4.0",
        "Loadout=[{faction=Gearhead Goblins}, {Faction = Chrome Lords , chassis=Heavy Rig}]",
    ]
    stdout = run_cli("rules", "Race", "--json", *(f"--set={assignment}" for assignment in assignments)).out
    rules = json.loads(stdout)
    assert rules["factions"]["gearhead_goblins"]["health"] == 4
    assert [build["faction"] for build in rules["loadout"]] == ["gearhead_goblins", "chrome_lords"]


def test_list_values_need_no_quotes():
    assert parse_sweeps(["track=My Yard.toml, oval"]) == {"track": ["My Yard.toml", "oval"]}
    parsed_values = parse_assignments(["a=[1e-3, true, Zoe\u0308, '2']"])
    assert parsed_values == {"a": [0.001, True, "Zoe\u0308", "2"]}
