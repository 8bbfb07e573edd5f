import json
import runpy
import subprocess
import sys

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_agents import load, match
from raskoll_agents.games import get_game_defaults
from raskoll_agents.policies.policy_files import METADATA_FILE
from raskoll_agents.registry import PRETRAINED_DIRECTORY
from raskoll_env.core.rules.ruleset import get_ruleset
from tests.raskoll_agents.support import FIXTURE_DIRECTORY, REPOSITORY_ROOT


def test_pretrained_weights_are_small(game_name):
    assert sum(file_path.stat().st_size for file_path in (PRETRAINED_DIRECTORY / game_name).iterdir()) < 2_000_000


@pytest.mark.parametrize("game", ["pit_brawl", "league", "skirmish"])
def test_distilled_policy_matches_its_recipe(game):
    script = runpy.run_path(REPOSITORY_ROOT / "scripts" / "pretrain.py")
    training_metadata = json.loads((PRETRAINED_DIRECTORY / game / METADATA_FILE).read_text())["training"]
    assert training_metadata["steps"] == pytest.approx(script["RECIPES"][game].ppo_steps, rel=0.1)
    assert (script["PPO_SETTINGS"] | script["RECIPES"][game].ppo_settings).items() <= training_metadata[
        "settings"
    ].items()


def test_pretrained_agents_do_not_import_torch():
    source_code = (
        "import sys, raskoll_env as rk, raskoll_agents as agents\n"
        "for name in rk.GAMES:\n"
        "    game = rk.Game(name)\n"
        "    for agent in ('pretrained', 'easy', 'medium', 'hard'):\n"
        "        game.step(game.ask(agents.load(agent, name)))\n"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", source_code], text=True).strip() == "False"


@pytest.mark.filterwarnings("error::raskoll_agents.UnseenRulesWarning")
@pytest.mark.parametrize("game_name", ["race", "campaign"])
def test_pretrained_actions_match_the_first_release(game_name):
    with np.load(FIXTURE_DIRECTORY / "pretrained-actions.npz") as fixture_arrays:
        names, observations, masks, expected_actions = (
            fixture_arrays[f"{game_name}.{field_name}"] for field_name in ("names", "observations", "masks", "actions")
        )
    current_ruleset = get_ruleset(game_name)
    feature_indices = {feature.name: index for index, feature in enumerate(current_ruleset.layout.features)}
    features = np.zeros((len(observations), current_ruleset.size), np.float32)
    features[:, [feature_indices[name.decode()] for name in names]] = observations
    logits = load("pretrained", game_name, "rulebook").compute_logits(features / current_ruleset.divisors, masks)
    assert logits.argmax(axis=1).tolist() == expected_actions.tolist()


def test_pretrained_feature_and_action_names_match_the_game(game_name):
    metadata, current_ruleset = (
        json.loads((PRETRAINED_DIRECTORY / game_name / METADATA_FILE).read_text()),
        get_ruleset(game_name),
    )
    feature_class = get_game_defaults(game_name).derived_features
    derived_names = feature_class.names if feature_class else ()
    assert metadata["feature_order"] == [*(feature.name for feature in current_ruleset.layout.features), *derived_names]
    assert tuple(metadata["actions"]) == current_ruleset.action_names


@pytest.mark.parametrize(
    ("game", "game_count", "min_score"),
    [
        ("pit_brawl", 400, 0.46),
        ("league", 200, 0.55),
        ("skirmish", 400, 0.74),
        ("race", 400, 0.2),
        ("campaign", 100, 0.15),
    ],
)
def test_pretrained_score_against_scripted_is_near_the_documented_one(game, game_count, min_score):
    opponents = ["scripted"] * (rk.load_rules(game).seats - 1)
    assert match(game, ["pretrained", *opponents], game_count, seed=9001, threads=1).agents[0].score > min_score


@pytest.mark.parametrize("name", ["pretrained", "easy"])
@pytest.mark.parametrize(("game", "key"), [("pit_brawl", "team_size"), ("race", "players")])
def test_changed_shape_key_is_refused_by_name(name, game, key):
    with pytest.raises(ValueError, match=f"^pretrained was trained with {key} = "):
        load(name, game, {key: 3})
