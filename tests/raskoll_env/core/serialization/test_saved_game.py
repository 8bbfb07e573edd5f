import errno
import json
import os
import stat
from dataclasses import replace
from pathlib import Path

import pytest
import tomlkit

import raskoll_env as rk
from raskoll_env.burnt_earth.tracks.schema import SHIPPED_TRACKS
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_env.core.serialization.files import write_atomically
from tests.support.random_rules import generate_extreme_rules, generate_random_rules

FIXTURE_DIRECTORY = Path(__file__).with_name("saved_games")


@pytest.fixture
def saved_game(game_name, tmp_path):
    """Return a game in progress under random rules, and the path of its saved file."""
    game = rk.Game(game_name, generate_random_rules(game_name, 0, vary_shapes=False), seed=2**64 - 1)
    for _ in range(30):
        game.step(game.ask("random"))
        if game.done:
            game.restart()
    game.save(path := tmp_path / "game.json")
    return game, path


def play_remaining_game(game):
    """Return the key of each remaining position of `game`, and the opening events of the next game."""
    keys = []
    while not game.done:
        game.step(game.ask("random"))
        keys.append(game.key())
    game.restart()
    return keys, game.events


def assert_json_subset(stored_document, loaded_document):
    """Assert that `loaded_document` contains `stored_document`. A later release may add keys at any depth."""
    if isinstance(stored_document, dict):
        for key in stored_document:
            assert_json_subset(stored_document[key], loaded_document[key])
    elif isinstance(stored_document, list):
        for stored_item, loaded_item in zip(stored_document, loaded_document, strict=True):
            assert_json_subset(stored_item, loaded_item)
    else:
        assert stored_document == loaded_document


def test_loaded_game_rolls_same_dice(saved_game):
    game, path = saved_game
    loaded_game = rk.Game.load(str(path))
    assert (loaded_game, loaded_game.seed) == (game, game.seed)
    assert play_remaining_game(loaded_game) == play_remaining_game(game)


def test_format_version_1_fixture_loads(game_name):
    path = FIXTURE_DIRECTORY / f"{game_name}.json"
    stored_document, game = json.loads(path.read_text()), rk.Game.load(path)
    assert_json_subset(stored_document["position"], game.position())
    assert_json_subset(stored_document["rules"], game.rules.model_dump(mode="json"))
    assert play_remaining_game(game)[0]


def test_saved_game_loads_after_game_version_increase(game_name, saved_game, monkeypatch):
    game, path = saved_game
    spec = GAME_SPECS[game_name]
    monkeypatch.setitem(GAME_SPECS, game_name, replace(spec, version=spec.version + 1))
    assert rk.Game.load(path) == game


def test_row_order_survives_saved_games_and_replays(game_name, tmp_path):
    game = rk.Game(game_name, generate_extreme_rules(game_name, 1, use_maximum=True), seed=0)  # full tables
    game.save(tmp_path / "game.json")
    assert rk.Game.load(tmp_path / "game.json").ruleset.rules_json == game.ruleset.rules_json
    rk.Replay.record(game, [game.ask("random")]).save(tmp_path / "replay.json")
    replayed_game = rk.Replay.load(tmp_path / "replay.json").simulate()
    assert replayed_game.ruleset.rules_json == game.ruleset.rules_json


def test_saved_game_cannot_reference_track_file(tmp_path):
    (track := tmp_path / "yard.toml").write_text(tomlkit.dumps(SHIPPED_TRACKS["oval"]))
    rk.Game("race", {"track": track}).save(path := tmp_path / "game.json")
    stored_document = json.loads(path.read_text())
    assert stored_document["rules"]["track"] == "yard_toml"
    stored_document["rules"]["track"] = str(track)
    path.write_text(json.dumps(stored_document))
    with pytest.raises(ValueError, match="unknown track"):
        rk.Game.load(path)


def test_saved_rules_are_not_merged_with_rulebook(tmp_path):
    archetypes = {"ogre": {"move": 3, "brawl": 2, "resilience": 4}}
    game = rk.Game("league", type(rk.load_rules("league"))(archetypes=archetypes))
    game.save(tmp_path / "game.json")
    assert rk.Game.load(tmp_path / "game.json") == game


def test_bom_and_crlf_do_not_change_result(saved_game):
    game, path = saved_game
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert rk.Game.load(path) == game


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"format": "raskoll-replay"}, "not a raskoll-game file"),
        ({"format_version": 99}, "upgrade Raskoll"),
        ({"game_version": 99}, "upgrade Raskoll"),
        ({"game": "chess"}, "unknown game 'chess'"),
        ({"rules": {"base": "other.toml"}}, "cannot name a base"),
        ({"dice": {}}, "dice.key"),
        ({"position": {}}, "position"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_invalid_field_error_names_file(saved_game, override, message):
    _, path = saved_game
    path.write_text(json.dumps(json.loads(path.read_text()) | override))
    with pytest.raises(ValueError, match=f"game.json: .*{message}"):
        rk.Game.load(path)


@pytest.mark.parametrize(
    ("file_content", "message"),
    [
        (b"", "EOF while parsing"),
        (b'{"format": "raskoll-game", ', "line 1"),
        (b"[]", "not a raskoll-game file"),
        (b"[" * 100_000, "recursion"),
        (b" " * 1_000_001, "larger than the limit"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
    ],
    ids=["empty", "cut short", "a list", "deep", "huge", "UTF-16"],
)
def test_invalid_file_error_names_file(tmp_path, file_content, message):
    (path := tmp_path / "game.json").write_bytes(file_content)
    with pytest.raises(ValueError, match=f"game.json: .*{message}"):
        rk.Game.load(path)


def test_full_disk_preserves_existing_file(saved_game, monkeypatch):
    game, path = saved_game
    original_bytes = path.read_bytes()

    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    game.restart()
    with pytest.raises(OSError, match=r"No space left.*game\.json"):
        game.save(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], original_bytes)


@pytest.mark.skipif(os.name != "posix", reason="links, modes and named pipes")
def test_atomic_write_preserves_symlinks_modes_and_pipes(tmp_path):
    file_path, link_path, pipe_path = (tmp_path / name for name in ("f" * 250, "link", "pipe"))
    file_path.touch(0o600)
    link_path.symlink_to(file_path)
    write_atomically(link_path, "text")
    assert (file_path.read_text(), stat.S_IMODE(file_path.stat().st_mode)) == ("text", 0o600)

    os.mkfifo(pipe_path)
    with os.fdopen(os.open(pipe_path, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_atomically(pipe_path, "text")
        assert reader.read() == "text"
