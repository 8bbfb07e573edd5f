"""A sample document and a reader for each file format."""

import json
import tomllib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import tomlkit

import raskoll_env as rk
from raskoll_agents import load
from raskoll_env.burnt_earth.tracks.schema import read_track
from raskoll_experiments.benchmark.results import load_results
from raskoll_experiments.tuning.study_schema import read_study
from tests.raskoll_agents.support import POLICY_FIXTURE

TEST_DIRECTORY = Path(__file__).parents[1]
POLICY_DIRECTORY = POLICY_FIXTURE

OGRE_ARCHETYPE = {"move": 3, "brawl": 2, "resilience": 4, "skill": "brutal_slam"}
SAMPLE_BUILDS = [
    {"faction": "gearhead_goblins", "weapons": ["nail_spitter"]},
    {"faction": "chrome_lords", "crew": [{"role": "gunner", "weapons": ["rifle"]}]},
]
BURNT_EARTH_RULES = {
    "budget": 12,
    "factions": {"gearhead_goblins": {"health": 4, "effects": {"foot_move": 1}}},
    "loadout": SAMPLE_BUILDS,
}
SAMPLE_RULES = {
    "league": {
        "format_version": 1,
        "base": "rulebook",
        "team_size": 2,
        "free_zones": 8,
        "rubble": [[1, 5], [2, 6]],
        "roster": [["skull_runner", "ogre_élite"], ["all_rounder", "brawler"]],
        "archetypes": {"skull_runner": {"move": 5}, "ogre_élite": OGRE_ARCHETYPE},
    },
    "race": BURNT_EARTH_RULES | {"mode": "last_rig", "max_rounds": 30},
    "skirmish": BURNT_EARTH_RULES | {"field_piles": [[7, 17]], "field_wreck": "none"},
    "campaign": BURNT_EARTH_RULES | {"schedule": ["last_rig", {"mode": "laps", "track": "dogleg", "laps": 2}]},
}


class FileFormat(NamedTuple):
    file: str
    sample: Callable[[], dict]
    read: Callable[[Path], object]  # returns a value that supports `==`

    def text(self, document):
        if self.file.endswith(".toml"):
            return tomlkit.dumps(document)
        return json.dumps(document, separators=(",\n", ": "), ensure_ascii=False)


def _read_fixture(name):
    text = (path := TEST_DIRECTORY / name).read_text("utf-8")
    return tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)


@cache
def _build_game_in_progress(name):
    game = rk.Game(name, SAMPLE_RULES[name], seed=0)
    for _ in range(15):
        game.step(game.ask("scripted"))
    return game


def _serialize_to_json(game_or_replay):
    with TemporaryDirectory() as directory:
        game_or_replay.save(path := Path(directory, "file.json"))
        return json.loads(path.read_bytes())


def _build_replay_document(name):
    start_game = _build_game_in_progress(name)
    return _serialize_to_json(rk.Replay.record(start_game, [start_game.ask("scripted")], ["Zoë", "Renée"]))


def _read_position(name, path):
    try:
        return rk.Game(name, _build_game_in_progress(name).rules, position=json.loads(path.read_bytes())).key()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None  # Raskoll reads positions from mappings, so it names no file


def _read_save(path):
    game = rk.Game.load(path)
    return game.key(), game.rules, game.ruleset.action_names, game.get_saved_dice()


def _read_replay(path):
    replay = rk.Replay.load(path)
    return replay.simulate().key(), replay.commentary(), list(replay.pictures())


def _read_policy_metadata(path):
    path.with_name("weights.npz").write_bytes((POLICY_DIRECTORY / "weights.npz").read_bytes())
    return [layer.bias.tolist() for layer in load(path.parent, "pit_brawl").layers]


def _build_game_formats(name):
    return {
        f"{name} rules": FileFormat("my.toml", lambda: SAMPLE_RULES[name], partial(rk.load_rules, name)),
        f"{name} position": FileFormat(
            "my.json", lambda: _build_game_in_progress(name).position(), partial(_read_position, name)
        ),
        f"{name} save": FileFormat("my.json", lambda: _serialize_to_json(_build_game_in_progress(name)), _read_save),
    }


FILE_FORMATS = {
    **{label: file_format for name in SAMPLE_RULES for label, file_format in _build_game_formats(name).items()},
    "league replay": FileFormat("my.json", partial(_build_replay_document, "league"), _read_replay),
    "race replay": FileFormat("my.json", partial(_build_replay_document, "race"), _read_replay),
    "track": FileFormat(
        "my.toml", partial(_read_fixture, "raskoll_env/burnt_earth/tracks/fixtures/track-1.toml"), read_track
    ),
    "study": FileFormat(
        "my.toml", partial(_read_fixture, "raskoll_experiments/tuning/fixtures/study-v1/study.toml"), read_study
    ),
    "results": FileFormat(
        "my.json", partial(_read_fixture, "raskoll_experiments/benchmark/fixtures/benchmark-v1.json"), load_results
    ),
    "policy": FileFormat(
        "policy.json", partial(_read_fixture, POLICY_DIRECTORY / "policy.json"), _read_policy_metadata
    ),
}
