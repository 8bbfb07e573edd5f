import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_agents import UnseenRulesWarning, load, match, resolve_rules
from raskoll_agents.policies.policy_files import METADATA_FILE, WEIGHTS_FILE
from raskoll_agents.registry import PRETRAINED_DIRECTORY
from tests.raskoll_agents.support import (
    POLICY_FIXTURE,
    RUN_FIXTURE,
    edit_metadata,
    replace_weights,
    write_random_policy,
)


def get_probabilities(agent, game):
    """Return the agent's probabilities in `game`, after checking that `act` takes their argmax."""
    rows = []

    class ProbabilityRecorder:
        def act(self, view):
            rows.extend(agent.probabilities(view))
            return agent.act(view)

    assert game.ask(ProbabilityRecorder()) == rows[0].argmax()
    return rows[0]


def test_policy_round_trips(tmp_path):
    network, game = write_random_policy(tmp_path), rk.Game("league", seed=0)
    assert np.array_equal(get_probabilities(load(tmp_path, "league"), game), get_probabilities(network, game))


def test_probabilities_cover_only_legal_actions(tmp_path):
    game = rk.Game("league", seed=0)
    probabilities = get_probabilities(write_random_policy(tmp_path), game)
    assert probabilities.sum() == pytest.approx(1)
    assert list(np.flatnonzero(probabilities)) == list(game.legal_actions())


def test_format_1_policy_plays_without_torch():
    source_code = (
        "import sys, raskoll_agents as agents;"
        "policy = agents.load(sys.argv[1], 'pit_brawl');"
        "print(agents.match('pit_brawl', [policy, 'random'], 4, rules=sys.argv[2]).games);"
        "print('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", source_code, POLICY_FIXTURE, POLICY_FIXTURE / "rules.toml"]
    assert subprocess.check_output(command, text=True).split() == ["4", "False"]


def test_policy_can_draft_an_added_archetype(tmp_path):
    write_random_policy(tmp_path)
    rules = {"archetypes.ogre": {"move": 2, "brawl": 3, "resilience": 4}, "brawl_dice": 3}
    game = rk.Game("league", rules, seed=0)
    probabilities = get_probabilities(load(tmp_path, "league", rules), game)
    assert probabilities[game.ruleset.get_action_id("draft ogre")] > 1e-6
    assert match("league", [tmp_path, "random"], 4, rules=rules).games == 4


def test_changed_shape_key_is_refused_by_name(tmp_path):
    write_random_policy(tmp_path)
    with pytest.raises(ValueError, match=r"length = 15.*length = 17"):
        load(tmp_path, "league", {"length": 17})


def test_view_of_another_shape_is_refused(tmp_path):
    write_random_policy(tmp_path, rules={"team_size": 3})
    with pytest.raises(ValueError, match="load it with the rules in play"):
        rk.Game("league").ask(load(tmp_path, "league"))


def test_policy_for_another_game_is_refused(tmp_path):
    write_random_policy(tmp_path)
    with pytest.raises(ValueError, match="league, not pit_brawl"):
        load(tmp_path, "pit_brawl")


def test_policy_of_another_game_version_is_remapped_by_name(tmp_path):
    network, game = write_random_policy(tmp_path), rk.Game("league", seed=0)
    metadata = json.loads((tmp_path / METADATA_FILE).read_text())
    (first_weights, _), (last_weights, bias) = network.layers
    # That version had its features and actions in reverse, bounds twice as wide, and one more key.
    replace_weights(tmp_path, weight_0=2 * first_weights[::-1], weight_1=last_weights[:, ::-1], bias_1=bias[::-1])
    edit_metadata(
        tmp_path,
        game_version=metadata["game_version"] + 1,
        rules=metadata["rules"] | {"retired_key": 1},
        features={name: 2 * divisor for name, divisor in reversed(metadata["features"].items())},
        feature_order=metadata["feature_order"][::-1],
        actions=metadata["actions"][::-1],
    )
    with pytest.warns(UserWarning, match="was trained on league v"):
        loaded_policy = load(tmp_path, "league")
    assert np.allclose(get_probabilities(loaded_policy, game), get_probabilities(network, game))


def test_metadata_with_bom_and_crlf_loads(tmp_path):
    network, game = write_random_policy(tmp_path), rk.Game("league", seed=0)
    (tmp_path / METADATA_FILE).write_text((tmp_path / METADATA_FILE).read_text(), "utf-8-sig", newline="\r\n")
    assert np.array_equal(get_probabilities(load(tmp_path, "league"), game), get_probabilities(network, game))


def flip_bit(path):
    file_bytes = bytearray(path.read_bytes())
    file_bytes[1000] ^= 1
    path.write_bytes(file_bytes)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:500])


@pytest.mark.parametrize(
    ("corrupt_files", "message"),
    [
        (lambda directory: (directory / METADATA_FILE).unlink(), "not a run directory"),
        (lambda directory: (directory / WEIGHTS_FILE).unlink(), f"{WEIGHTS_FILE}: missing"),
        (lambda directory: truncate_file(directory / METADATA_FILE), METADATA_FILE),
        (lambda directory: truncate_file(directory / WEIGHTS_FILE), f"{WEIGHTS_FILE}: missing or damaged"),
        (lambda directory: flip_bit(directory / WEIGHTS_FILE), "checksum"),
        (lambda directory: edit_metadata(directory, format_version=3), "upgrade Raskoll"),
        (lambda directory: edit_metadata(directory, features=3), f"{METADATA_FILE}: features"),
        (lambda directory: edit_metadata(directory, actions=["end"]), "do not match"),
        (lambda directory: replace_weights(directory, bias_0=None), "bias_0"),
        (lambda directory: replace_weights(directory, bias_0=np.full(8, np.nan)), "not finite"),
        (lambda directory: replace_weights(directory, bias_0=np.full(8, None)), "allow_pickle=False"),
    ],
)
def test_damaged_run_is_refused_with_the_cause(tmp_path, corrupt_files, message):
    write_random_policy(tmp_path)
    corrupt_files(tmp_path)
    with pytest.raises(ValueError, match=message):
        load(tmp_path, "league")


def reorder_keys(json_value, order_keys):
    if not isinstance(json_value, dict):
        return json_value
    return {key: reorder_keys(json_value[key], order_keys) for key in order_keys(list(json_value))}


@pytest.mark.parametrize("order_keys", [sorted, reversed])
@pytest.mark.parametrize(
    ("source_directory", "game"),
    [
        (POLICY_FIXTURE, "pit_brawl"),
        (RUN_FIXTURE, "league"),
        *((PRETRAINED_DIRECTORY / game, game) for game in rk.GAMES),
    ],
    ids=["policy-v1", "run-v1", *rk.GAMES],
)
def test_reordered_json_keys_load_the_same_policy(tmp_path, source_directory, game, order_keys):
    directory = shutil.copytree(source_directory, tmp_path / "run")
    (directory / METADATA_FILE).write_text(
        json.dumps(reorder_keys(json.loads((source_directory / METADATA_FILE).read_text()), order_keys))
    )
    np.testing.assert_equal(load(directory, game).layers, load(source_directory, game).layers)
    assert (
        resolve_rules(game, [directory]).model_dump_json() == resolve_rules(game, [source_directory]).model_dump_json()
    )


@pytest.mark.parametrize("format_version", [1, 2])
def test_order_of_several_added_rows_is_kept_or_refused(tmp_path, format_version):
    archetype_stats = {"move": 2, "brawl": 3, "resilience": 4}
    write_random_policy(tmp_path, rules={"archetypes.yeti": archetype_stats, "archetypes.ogre": archetype_stats})
    metadata = json.loads((tmp_path / METADATA_FILE).read_text()) | {"format_version": format_version}
    if format_version == 1:
        del metadata["row_order"], metadata["feature_order"], metadata["varied_rules"]
    (tmp_path / METADATA_FILE).write_text(json.dumps(metadata, sort_keys=True))
    if format_version == 1:
        with pytest.raises(ValueError, match="order of the added archetypes"):
            load(tmp_path, "league")
    else:
        assert list(resolve_rules("league", [tmp_path]).archetypes)[-2:] == ["yeti", "ogre"]


def test_reordered_format_1_policy_of_another_game_version_is_refused(tmp_path):
    directory = shutil.copytree(POLICY_FIXTURE, tmp_path / "run")
    metadata = json.loads((directory / METADATA_FILE).read_text()) | {"game_version": 99}
    (directory / METADATA_FILE).write_text(json.dumps(metadata, sort_keys=True))
    with pytest.raises(ValueError, match="keys were reordered"):
        load(directory, "pit_brawl")


def test_unknown_feature_name_is_refused_or_reported(tmp_path):
    write_random_policy(tmp_path)
    (tmp_path / METADATA_FILE).write_text((tmp_path / METADATA_FILE).read_text().replace('"skull.dx"', '"skull.east"'))
    with pytest.raises(ValueError, match=r"features that league does not have: 'skull\.east'"):
        load(tmp_path, "league")
    edit_metadata(tmp_path, game_version=99)
    with pytest.warns(UnseenRulesWarning) as recorded_warnings:
        load(tmp_path, "league")
    assert [str(warning.message).rpartition(": ")[2] for warning in recorded_warnings[1:]] == [
        "'skull.east'",
        "'skull.dx'",
    ]
