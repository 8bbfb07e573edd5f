import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_env.core.serialization import replay_format
from raskoll_env.core.serialization.json_diff import diff_json, patch_json
from tests.support.replay_files import REPLAY_DIRECTORY
from tests.support.rule_variants import SHORT_GAME_RULES

ADJACENT_BASHERS = {"bashers": [[{"square": [5, 6]}], [{"square": [5, 7]}]]}
JSON_VALUES = st.recursive(
    st.none() | st.integers(0, 3),
    lambda child_strategy: (
        st.lists(child_strategy, max_size=3) | st.dictionaries(st.sampled_from("abc"), child_strategy)
    ),
    max_leaves=8,
)


def round_trip_replay(replay, directory):
    replay.save(directory / "game.json")
    return rk.Replay.load(directory / "game.json")


@pytest.fixture
def current_replay_path(tmp_path):
    """Return the path of a replay that the current game version recorded."""
    start_game = rk.Game("pit_brawl", seed=0, position=ADJACENT_BASHERS)
    rk.Replay.record(start_game, ["activate 0", ("brawl N", [6, 1]), "stun"]).save(tmp_path / "new.json")
    return tmp_path / "new.json"


@given(JSON_VALUES, JSON_VALUES)
def test_json_diff_round_trips_without_mutation(old, new):
    original_json = json.dumps(old)
    assert patch_json(old, json.loads(json.dumps(list(diff_json(old, new))))) == new
    assert json.dumps(old) == original_json


@pytest.mark.parametrize("name", rk.GAMES)
def test_replay_reproduces_any_slot_and_episode(name, tmp_path):
    rules = SHORT_GAME_RULES.get(name, {"max_rounds": 2})
    batch = rk.Batch(name, 3, rules, seed=7, autoreset=False)
    for episode in range(2):
        action_history = []
        while not batch.done.all():
            action_history.append(np.where(batch.done, -1, actions := batch.sample()))
            batch.step(actions)
        for slot_index, column in enumerate(np.transpose(action_history)):
            start_game = rk.Game(name, rules, 7, slot=slot_index, episode=episode)
            replay = round_trip_replay(rk.Replay.record(start_game, column[column >= 0]), tmp_path)
            assert replay.simulate() == batch.game(slot_index)
            assert replay.returns == batch.game(slot_index).returns
        batch.reset()


@pytest.mark.parametrize("name", rk.GAMES)
def test_replay_matches_live_positions_pictures_and_commentary(name, tmp_path):
    game = rk.Game(name, SHORT_GAME_RULES.get(name, {"max_rounds": 2}), seed=3)
    agents = ["scripted"] + ["random"] * (game.num_players - 1)
    replay = round_trip_replay(rk.Replay.play(game, agents), tmp_path)
    positions, pictures, events = [game.position()], [game.picture()], list(game.events)
    for step in replay.steps:
        assert step.player == game.player
        game.step(step.action)
        positions.append(game.position())
        pictures.append(game.picture())
        events += game.events
    assert game.done
    assert list(replay.positions()) == positions
    assert list(replay.pictures()) == pictures
    assert replay.commentary() == list(map(str, events))


def test_matchup_names_seats_and_players():
    replay = rk.Replay.record(rk.Game("league"), [], ["scripted", "random"])
    assert replay.format_matchup() == "Rust Dogs (scripted) v Billabong Blighters (random)"


def test_replay_supports_saved_start_and_early_end(tmp_path):
    game = rk.Game("league", {"grid": "hex"}, seed=1)
    for _ in range(50):
        game.step(game.ask("scripted"))
    game.save(tmp_path / "save.json")
    start_game, actions = rk.Game.load(tmp_path / "save.json"), []
    for _ in range(20):
        actions.append(game.ask("scripted"))
        game.step(actions[-1])
    replay = round_trip_replay(rk.Replay.record(start_game, actions), tmp_path)
    assert (replay.simulate(0), replay.simulate(), replay.returns) == (start_game, game, None)


def test_simulated_game_continues_with_recorded_dice():
    replay = rk.Replay.play(rk.Game("league", seed=2), ["scripted", "scripted"])
    remaining_replay = rk.Replay.record(replay.simulate(40), [step.action for step in replay.steps[40:]])
    assert remaining_replay.steps == replay.steps[40:]


def test_forced_dice_are_stored(current_replay_path):
    replay = rk.Replay.load(current_replay_path)
    assert [step.forced for step in replay.steps] == [(), (6, 1), ()]
    assert replay.simulate(2).events[0].dice == (6, 1)


def test_replay_round_trips_through_file_and_pickle(current_replay_path, tmp_path):
    replay = rk.Replay.load(current_replay_path)
    assert round_trip_replay(replay, tmp_path) == pickle.loads(pickle.dumps(replay)) == replay


@pytest.mark.parametrize(
    ("record_replay", "expected_message"),
    [
        (lambda game: rk.Replay.record(game, ["activate 0", "stun"]), "step 2: .*stun.* illegal"),
        (lambda game: rk.Replay.record(game, [], players=["alone"]), "list of 2 names"),
        (lambda game: rk.Replay.play(game, ["random"]), "list of 2"),
        (lambda game: rk.Replay.record(game, []).simulate(1), "steps"),
        (lambda game: rk.Replay.record("pit_brawl", []), "start must be a Game"),
    ],
)
def test_invalid_arguments_raise(record_replay, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        record_replay(rk.Game("pit_brawl", position=ADJACENT_BASHERS))


@pytest.mark.parametrize("path", sorted(REPLAY_DIRECTORY.glob("*.json")), ids=lambda path: path.stem)
def test_committed_replay_of_any_game_version_is_shown(path):
    replay = rk.Replay.load(path)
    assert len(list(replay.pictures())) == len(replay.steps) + 1


@pytest.mark.parametrize(
    ("file_name", "last_commentary", "label"),
    [
        ("pit_brawl-v0.json", "Skull to Spike! The Rust Dogs win.", "The Rust Dogs win."),
        ("race-v0.json", "The line is crossed. Red wins.", "Red wins."),
    ],
)
def test_committed_replay_shows_its_result(file_name, last_commentary, label):
    replay = rk.Replay.load(REPLAY_DIRECTORY / file_name)
    assert (replay.commentary()[-1], replay.returns) == (last_commentary, (1, -1))
    assert label in list(replay.pictures())[-1].label


def test_committed_replay_keeps_accented_names():
    assert rk.Replay.load(REPLAY_DIRECTORY / "format-2.json").players == ("Zoë", "Renée")


def test_committed_replay_of_current_game_version_simulates(game_name):
    """After raising a game's version, commit a replay of the new version and keep the old one."""
    replay = rk.Replay.load(REPLAY_DIRECTORY / f"{game_name}-v{GAME_SPECS[game_name].version}.json")
    assert replay.simulate().position() == list(replay.positions())[-1]


def test_race_steps_store_only_changes(tmp_path):
    replay = rk.Replay.play(rk.Game("race", {"players": 8, "max_rounds": 6}, 0), ["random"] * 8)
    position_size = len(json.dumps(replay.start.position))
    assert np.mean([len(json.dumps(step.changes)) for step in replay.steps]) < position_size / 10


@pytest.mark.parametrize(
    "transform_text",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True),
    ],
)
def test_reformatted_file_loads_identically(stored_replay_path, transform_text):
    original_replay = rk.Replay.load(stored_replay_path)
    stored_replay_path.write_bytes(transform_text(stored_replay_path.read_text()).encode())
    assert rk.Replay.load(stored_replay_path) == original_replay


@pytest.mark.parametrize("kept_length", [0, 1, 500, -100, -2])
def test_truncated_file_is_rejected(stored_replay_path, kept_length):
    stored_replay_path.write_bytes(stored_replay_path.read_bytes()[:kept_length])
    with pytest.raises(ValueError, match=r"replay\.json: truncated"):
        rk.Replay.load(stored_replay_path)


@pytest.mark.parametrize(
    ("old_text", "new_text"),
    [("Dogs win", "Dogs lose"), ('"width":11', '"width":13'), ('"checksum"', '"sum"')],
)
def test_altered_file_is_rejected(stored_replay_path, old_text, new_text):
    stored_replay_path.write_text(stored_replay_path.read_text().replace(old_text, new_text))
    with pytest.raises(ValueError, match=r"replay\.json: .*altered"):
        rk.Replay.load(stored_replay_path)


@pytest.mark.parametrize(
    "edit_document",
    [
        lambda document: document["steps"][1].update(forced=[1, 6]),
        lambda document: document["steps"][1].update(action="slam"),
        lambda document: document["steps"][2].update(changes=[]),
        lambda document: document["steps"][2].update(changes=[[["nowhere", 3], 1]]),
        lambda document: document.update(returns=[1, -1]),
    ],
)
def test_simulate_detects_alteration_with_valid_checksum(current_replay_path, rewrite_replay, edit_document):
    with pytest.raises(ValueError, match="altered"):
        rk.Replay.load(rewrite_replay(current_replay_path, edit_document)).simulate()


def test_other_game_version_is_shown_but_not_simulated(current_replay_path, rewrite_replay):
    def simulate_later_release(document):
        document["game_version"] += 1
        document["rules"]["weather"] = "dust_storm"
        document["steps"][0]["action"] = "whistle"
        document["steps"][0]["changes"].append([["crowd"], "restless"])
        document["steps"][0]["events"][0]["kind"] = "whistle"

    original_replay, later_replay = (
        rk.Replay.load(current_replay_path),
        rk.Replay.load(rewrite_replay(current_replay_path, simulate_later_release)),
    )
    assert later_replay.commentary() == original_replay.commentary()
    assert list(later_replay.pictures()) == list(original_replay.pictures())
    assert not later_replay.can_simulate
    with pytest.raises(ValueError, match="shown but not re-simulated"):
        later_replay.simulate()


@pytest.mark.parametrize(
    ("edit_document", "expected_message"),
    [
        (lambda document: document["rules"].update(Base="other.toml"), "cannot name a base"),
        (lambda document: document.update(format_version=1), "predates the first release"),
        (lambda document: document.update(format_version=3), "upgrade Raskoll"),
        (lambda document: document.update(format="raskoll-game"), "not a raskoll-replay file"),
        (lambda document: document.update(steps=[{}] * 100_001), "over the limit of 100,000"),
        (lambda document: document.pop("start"), "start"),
    ],
)
def test_invalid_file_error_names_cause(stored_replay_path, rewrite_replay, edit_document, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        rk.Replay.load(rewrite_replay(stored_replay_path, edit_document))


def test_oversized_containers_are_rejected(stored_replay_path, rewrite_replay):
    def add_oversized_list(document):
        document["start"]["position"]["crowd"] = [0] * 2000
        document["steps"][0]["changes"].append([["crowd", 0], 1])

    def add_oversized_table(document):
        card = document["rules"]["archetypes"]["brawler"]
        document["rules"]["archetypes"] |= {f"ogre_{number}": card for number in range(100)}

    for edit_document, expected_message in ((add_oversized_list, "crowd"), (add_oversized_table, "archetypes")):
        with pytest.raises(ValueError, match=expected_message):
            list(rk.Replay.load(rewrite_replay(stored_replay_path, edit_document)).pictures())


def test_oversized_replay_is_neither_saved_nor_loaded(stored_replay_path, monkeypatch):
    replay, original_bytes = rk.Replay.load(stored_replay_path), stored_replay_path.read_bytes()
    monkeypatch.setattr(replay_format, "MAX_BYTES", 1000)
    for operation in (replay.save, rk.Replay.load):
        with pytest.raises(ValueError, match="limit of 1,000 bytes"):
            operation(stored_replay_path)
    assert stored_replay_path.read_bytes() == original_bytes
