"""The lobby's form, and the games that it starts."""

import json
import random
from unittest.mock import patch

import pytest

import raskoll_env as rk
from examples.pig import PIG
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_experiments.play.host import Host
from raskoll_experiments.play.lobby import LobbyForm, select_setup


def list_options(settings):
    select_setup(form := LobbyForm(settings))
    return {field["key"]: [option["value"] for option in field["options"]] for field in form.fields}


def test_default_settings_select_the_rulebook(game_name):
    setup = select_setup(LobbyForm({"game": game_name}))
    assert setup.rules == rk.load_rules(game_name)
    assert [name is None for name in setup.player_names] == [True] + [False] * (setup.rules.seats - 1)


def test_any_offered_combination_is_valid(game_name):
    rng = random.Random(0)
    for _ in range(4):
        settings = {"game": game_name}
        while unset_fields := [field for field in list_options(settings).items() if field[0] not in settings]:
            key, values = unset_fields[0]
            settings[key] = "chosen" if "chosen" in values and rng.random() < 0.5 else rng.choice(values)
        setup = select_setup(form := LobbyForm(settings))
        form.require_all_settings()
        assert rk.Game(game_name, setup.rules, seed=0).num_players == len(setup.player_names)


def test_race_settings_reach_the_game():
    settings = {"game": "race", "preset": "balanced", "mode": "laps", "track": "dogleg", "players": "3", "seat": "2"}
    settings |= {"opponent": "random", "loadout": "chosen", "faction_2": "desert_rogues", "rig_2": "truck"}
    (host := Host(seed=0)).start_game(settings | {"item_2_0": "harpoon_gun", "item_2_1": "passenger"})
    rules, rigs = host.session.game.rules, host.session.game.position()["rigs"]
    assert (rules.mode, rules.track, rules.factions) == ("laps", "dogleg", rk.load_rules("race", "balanced").factions)
    assert [rig["faction"] for rig in rigs] == ["chrome_lords", "gearhead_goblins", "desert_rogues"]
    assert (rigs[2]["mounts"], len(rigs[2]["crew"])) == (["harpoon_gun", None], 3)
    assert host.get_state()["lineup"] == "Red and Blue (random) v Yellow (you)"


def test_options_depend_on_earlier_values():
    assert "arena" not in list_options({"game": "race"})["track"]
    assert "arena" in list_options({"game": "race", "mode": "last_rig"})["track"]
    assert "opponent" not in list_options({"people": "2"})
    settings = {"game": "race", "loadout": "chosen", "rig_0": "light_racer", "item_0_0": "pulse_lance"}
    assert "molotovs" in list_options(settings)["item_0_1"]
    assert {"molotovs", "rust_cannon"}.isdisjoint(list_options(settings | {"item_0_1": "molotovs"})["item_0_2"])


def test_difficulty_names_the_opponent():
    difficulty = list_options({})["difficulty"][0]
    for value, expected_name in [(difficulty, f"{difficulty}@expert"), ("full", "expert")]:
        (host := Host()).start_game({"difficulty": value})
        assert host.session.players[1].name == expected_name


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"preset": "rules.toml"}, "unknown preset 'rules.toml'"),
        ({"opponent": "my_bot:AGENT"}, "unknown opponent"),
        ({"game": "leage"}, "did you mean 'league'"),
        ({"track": "oval"}, "unknown setting 'track'"),
    ],
)
def test_start_accepts_only_offered_values(settings, expected_message):
    host = Host()
    with pytest.raises(ValueError, match=expected_message):
        host.start_game(settings)
    assert host.get_state()["game"] is None


def test_lobby_game_is_autosaved_with_its_seating(tmp_path):
    host = Host(autosave_path=(path := tmp_path / "game.json"))
    for seat, expected_names in [("1", ["random", None]), ("0", [None, "random"])]:
        host.start_game({"seat": seat, "opponent": "random"})
        assert json.loads(path.read_text())["players"] == expected_names
    assert host.revision == 2


@patch.dict(GAME_SPECS)
@pytest.mark.filterwarnings("ignore:.*Overriding")  # the libraries' registries outlive each test
def test_registered_game_plays_without_an_expert():
    rk.register_game(PIG)
    assert list_options({"game": "pig"})["opponent"] == ["scripted", "random"]
    (host := Host(seed=0)).start_game({"game": "pig"})
    session = host.session
    while not session.game.done:
        if session.game.player:
            session.advance()
        else:
            (hint,) = session.list_hints()
            session.act(hint["action"])
    state = host.get_state()
    assert (hint["chance"], state["can_review"], state["view"]["board"]) == (None, False, state["svg"])
    with pytest.raises(ValueError, match="pig has no expert"):
        host.review_game()


def write_save(path, player_names):
    rk.Game("pit_brawl", seed=0).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"players": player_names}))
    return path


@pytest.mark.parametrize("name", ["random", "search@1000", "expert@8", "0.4@expert"])
def test_uploaded_save_restores_a_shipped_opponent(tmp_path, name):
    (host := Host()).resume_game(write_save(tmp_path / "game.json", [None, name]))
    assert host.session.players[1].name == name


@pytest.mark.parametrize(
    "name", ["my_bot:AGENT", "runs/mine", "easy@runs/mine", "0.4@search", "expert@1001", "optimal"]
)
def test_uploaded_save_cannot_name_a_module_a_path_or_a_slow_agent(tmp_path, name):
    with pytest.raises(ValueError, match="resume it with raskoll play --load"):
        (host := Host()).resume_game(write_save(tmp_path / "game.json", [None, name]))
    assert host.get_state()["game"] is None


def test_uploaded_save_must_name_every_seat(tmp_path):
    with pytest.raises(ValueError, match="players lists 3 seats, but the game has 2"):
        Host().resume_game(write_save(tmp_path / "game.json", [None, "random", "random"]))
