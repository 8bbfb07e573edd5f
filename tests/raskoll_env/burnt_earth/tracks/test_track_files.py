"""Track files that rules name: a file's identity is its content, not its base name."""

from pathlib import Path

import pytest
import tomlkit

import raskoll_env as rk
from raskoll_env.burnt_earth.tracks.schema import SHIPPED_TRACKS, TrackRules
from raskoll_env.core.rules.variants import expand_variants

DOGLEG_TRACK, SWITCHBACK_TRACK, OVAL_TRACK = (
    TrackRules(**SHIPPED_TRACKS[name]) for name in ("dogleg", "switchback", "oval")
)


@pytest.fixture(autouse=True)
def track_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for directory, name in (("quarry", "dogleg"), ("docks", "switchback")):
        Path(directory).mkdir()
        Path(directory, "track.toml").write_text(tomlkit.dumps(SHIPPED_TRACKS[name]))


def make_schedule(*tracks):
    return [{"mode": "race", "track": track} for track in tracks]


def list_scheduled_tracks(rules):
    return [rules.tracks[entry.track] for entry in rules.schedule]


def test_schedule_keeps_track_files_with_same_base_name_distinct():
    schedule = make_schedule("quarry/track.toml", "docks/track.toml", "quarry/track.toml")
    rules = rk.load_rules("campaign", {"schedule": schedule})
    assert list_scheduled_tracks(rules) == [DOGLEG_TRACK, SWITCHBACK_TRACK, DOGLEG_TRACK]
    assert len(rules.tracks) == len(SHIPPED_TRACKS) + 2


def test_track_file_does_not_replace_track_of_base_rules():
    Path("quarry/rules.toml").write_text('schedule = [{mode = "race", track = "track.toml"}]')
    overrides = {"base": "quarry/rules.toml", "schedule": make_schedule("track_toml", "docks/track.toml")}
    assert list_scheduled_tracks(rk.load_rules("campaign", overrides)) == [DOGLEG_TRACK, SWITCHBACK_TRACK]


def test_track_file_does_not_replace_inline_track():
    overrides = {
        "tracks": {"track_toml": SHIPPED_TRACKS["oval"]},
        "schedule": make_schedule("docks/track.toml", "track_toml"),
    }
    assert list_scheduled_tracks(rk.load_rules("campaign", overrides)) == [SWITCHBACK_TRACK, OVAL_TRACK]


@pytest.mark.parametrize("file_name", ["oval", "oval.toml", "random", "auto"])
def test_track_file_does_not_replace_builtin_track(file_name):
    path = Path("quarry/track.toml").rename(file_name)
    rules = rk.load_rules("campaign", {"schedule": make_schedule(path, "oval")})
    assert list_scheduled_tracks(rules) == [DOGLEG_TRACK, OVAL_TRACK]


def test_variants_use_their_own_track_files():
    varied_rules = expand_variants(
        "race", {"track": "quarry/track.toml"}, {"track": ["docks/track.toml", "track_toml"]}
    )
    assert [rules.layout for rules in varied_rules] == [SWITCHBACK_TRACK, DOGLEG_TRACK]
    assert varied_rules[0].tracks["track_toml"] == DOGLEG_TRACK
