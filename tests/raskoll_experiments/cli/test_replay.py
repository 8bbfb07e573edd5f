"""`match --record` and the `replay` command."""

import json

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

import raskoll_agents
import raskoll_env as rk
from raskoll_agents.evaluation import matches
from raskoll_env.rendering.raster import rasterize_picture
from raskoll_experiments.replay import timing
from raskoll_experiments.replay.viewer import render_viewer
from tests.support.replay_files import REPLAY_DIRECTORY
from tests.support.rule_variants import SHORT_GAME_RULES

RACE_REPLAY_PATH = REPLAY_DIRECTORY / "race-v0.json"
MATCH_COMMAND = ["match", "pit_brawl", "scripted", "random", "--games=2", "--seed=1", "--json"]


@pytest.fixture
def run_cli(run_cli):
    """Wrap the shared fixture, so that each call also asserts the exit status."""

    def run_command(*arguments, exit_status=0):
        command_result = run_cli(*arguments)
        assert command_result.status == exit_status, command_result.err
        return command_result

    return run_command


def create_stateful_agent():
    """Return an agent with its own RNG, so that its actions depend on how games are batched."""
    rng = np.random.default_rng(0)
    return rk.policy(lambda features, mask: (rng.random(mask.shape) * mask).argmax(axis=1))


@pytest.mark.parametrize("create_opponent", [create_stateful_agent, lambda: "random"])
@pytest.mark.parametrize("name", rk.GAMES)
def test_recording_does_not_change_match(name, create_opponent, tmp_path, monkeypatch):
    monkeypatch.setattr(matches, "BATCH_SIZE", 3)
    seat_count = rk.load_rules(name).seats
    options, final_games = {"games": 5, "rules": SHORT_GAME_RULES.get(name, {"max_rounds": 3}), "seed": 4}, []

    def collect_games(batch):
        engine = batch.engine
        final_games.extend(
            rk.Game.from_bytes(engine.ruleset, engine.raw_states[slot_index], 0) for slot_index in batch.slot_indices
        )

    unrecorded_result = raskoll_agents.match(
        name, ["scripted", *[create_opponent()] * (seat_count - 1)], on_heat=collect_games, **options
    )
    recorded_result = raskoll_agents.match(
        name, ["scripted", *[create_opponent()] * (seat_count - 1)], record=tmp_path, **options
    )
    replays = [rk.Replay.load(path) for path in sorted(tmp_path.iterdir())]
    assert recorded_result == unrecorded_result
    assert [replay.simulate() for replay in replays] == final_games
    scripted_seats = [replay.players.index("scripted") for replay in replays]
    assert sorted(scripted_seats[:seat_count]) == list(range(seat_count))


def test_repeated_recording_adds_files_without_overwriting(run_cli, tmp_path):
    directory = tmp_path / "new" / "games"
    assert run_cli(*MATCH_COMMAND, "--record", directory).out == run_cli(*MATCH_COMMAND).out
    (directory / "pit_brawl-0001.json").write_text("mine")
    run_cli(*MATCH_COMMAND, "--record", directory)
    assert sorted(path.stem[-4:] for path in directory.iterdir()) == ["0001", "0002", "0003", "0004"]
    assert (directory / "pit_brawl-0001.json").read_text() == "mine"


def test_record_path_that_is_a_file_is_rejected(run_cli, stored_replay_path):
    assert "it is a file" in run_cli(*MATCH_COMMAND, "--record", stored_replay_path, exit_status=2).err


def test_replay_prints_commentary(run_cli, stored_replay_path):
    commentary = rk.Replay.load(stored_replay_path).commentary()
    assert run_cli("replay", stored_replay_path).out.splitlines()[1:] == commentary
    assert json.loads(run_cli("replay", stored_replay_path, "--json").out)["commentary"] == commentary


def test_other_game_version_prints_notice_and_escapes_text(run_cli, stored_replay_path, rewrite_replay):
    def edit_document(file_path):
        file_path["game_version"] = 999
        file_path["steps"][0]["events"][0]["text"] = "[red]\x1b[2J"

    command_output = run_cli("replay", rewrite_replay(stored_replay_path, edit_document))
    assert "not re-simulated" in command_output.err
    assert "[red]\\x1b[2J" in command_output.out


def test_truncated_replay_is_rejected_without_output(run_cli, stored_replay_path, tmp_path):
    stored_replay_path.write_bytes(stored_replay_path.read_bytes()[:-50])
    assert "truncated" in run_cli("replay", stored_replay_path, "--html", tmp_path / "a.html", exit_status=2).err
    assert list(tmp_path.iterdir()) == [stored_replay_path]


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--out", "game.avi"], "must end in .html, .gif or .mp4"),
        (["--html", "replay.json"], "the replay itself"),
        (["--html", "same", "--gif", "same"], "named twice"),
        (["--gif", "nowhere/game.gif"], "directory nowhere does not exist"),
    ],
)
def test_invalid_output_path_is_rejected(run_cli, stored_replay_path, monkeypatch, options, expected_message):
    monkeypatch.chdir(stored_replay_path.parent)
    original_bytes = stored_replay_path.read_bytes()
    assert expected_message in run_cli("replay", stored_replay_path, *options, exit_status=2).err
    assert (list(stored_replay_path.parent.iterdir()), stored_replay_path.read_bytes()) == (
        [stored_replay_path],
        original_bytes,
    )


def test_gif_has_frame_for_each_step(run_cli, stored_replay_path, tmp_path):
    run_cli("replay", stored_replay_path, "--out", tmp_path / "game.GIF")
    with Image.open(tmp_path / "game.GIF") as gif:
        frame_pairs = zip(ImageSequence.Iterator(gif), rk.Replay.load(stored_replay_path).pictures(), strict=True)
        for frame, picture in frame_pairs:
            error = np.abs(np.asarray(frame.convert("RGB"), int) - np.asarray(rasterize_picture(picture)))
            assert error.max() < 64
            assert error.mean() < 2


def test_mp4_has_expected_duration_and_final_frame(run_cli, tmp_path):
    replay = rk.Replay.load(RACE_REPLAY_PATH)
    run_cli("replay", RACE_REPLAY_PATH, "--out", tmp_path / "race.mp4", "--gif", tmp_path / "race.gif")
    expected_frame = np.asarray(rasterize_picture(list(replay.pictures())[-1]), int)
    with av.open(tmp_path / "race.mp4") as video, Image.open(tmp_path / "race.gif") as gif:
        expected_seconds = sum(timing.compute_frame_durations(replay)) / 1000
        assert video.duration / av.time_base == pytest.approx(expected_seconds, rel=0.15)
        *_, final_frame = video.decode(video=0)
        assert np.abs(final_frame.to_ndarray(format="rgb24") - expected_frame).mean() < 4
        assert gif.n_frames == len(replay.steps) + 1


@pytest.mark.parametrize("format_option", ["--gif", "--mp4"])
def test_overlong_replay_is_rejected_for_animation(run_cli, stored_replay_path, tmp_path, monkeypatch, format_option):
    monkeypatch.setattr(timing, "MAX_STEPS", 2)
    assert "at most 2 steps" in run_cli("replay", stored_replay_path, format_option, tmp_path / "a", exit_status=2).err


def test_empty_replay_exports_one_frame(run_cli, tmp_path):
    rk.Replay.record(rk.Game("league"), []).save(tmp_path / "a.json")
    run_cli("replay", tmp_path / "a.json", "--gif", tmp_path / "a.gif", "--out", tmp_path / "a.html")
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 1
    assert 'max="0"' in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize("name", ["league", "race"])
def test_viewer_is_smaller_than_three_pictures(name):
    game = rk.Game(name, seed=0)
    replay = rk.Replay.play(game, ["random"] * game.num_players)
    assert len(replay.steps) > 100
    assert len(render_viewer(replay)) < 3 * len(replay.simulate().svg())


@pytest.mark.parametrize("name", ["game.html", "game.gif", "game.mp4"])
def test_export_replaces_an_earlier_export_but_no_other_file(run_cli, stored_replay_path, tmp_path, name):
    path = tmp_path / name
    for _ in range(2):
        run_cli("replay", stored_replay_path, "--out", path)
    path.write_text("unrelated")
    assert "was not written by this command" in run_cli("replay", stored_replay_path, "--out", path, exit_status=2).err
    assert path.read_text() == "unrelated"
