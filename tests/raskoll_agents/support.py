"""Stored fixtures, and helpers that write or edit policy files."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np

import raskoll_env as rk
from raskoll_agents.policies.network import Layer, Network
from raskoll_agents.policies.policy_files import METADATA_FILE, WEIGHTS_FILE, save_policy
from raskoll_env.core.rules.ruleset import get_ruleset

REPOSITORY_ROOT = Path(__file__).parents[2]
FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
POLICY_FIXTURE = FIXTURE_DIRECTORY / "policy-v1"  # pit_brawl; predates the feature `rules.contest_dice`
CHECKPOINT_FIXTURE = FIXTURE_DIRECTORY / "checkpoint-v1"  # pit_brawl; half trained, and predates two hyperparameters
RUN_FIXTURE = (
    FIXTURE_DIRECTORY / "run-v1"
)  # league, with an added archetype and varied rules, as the first release wrote it


def write_random_policy(directory, game="league", rules=None):
    """Write a policy with random weights to `directory`, and return it."""
    game_ruleset, rng = get_ruleset(game, rules), np.random.default_rng(0)
    layers = [
        Layer(rng.normal(0, 0.3, shape).astype("f4"), rng.normal(0, 0.3, shape[1]).astype("f4"))
        for shape in [(game_ruleset.size, 8), (8, game_ruleset.action_count)]
    ]
    save_policy(directory, Network(layers), game_ruleset, {})
    return Network(layers)


def edit_metadata(directory, **overrides):
    metadata = json.loads((directory / METADATA_FILE).read_text())
    (directory / METADATA_FILE).write_text(json.dumps(metadata | overrides))


def replace_weights(directory, **overrides):
    with np.load(directory / WEIGHTS_FILE) as stored_arrays:
        arrays = {name: array for name, array in {**stored_arrays, **overrides}.items() if array is not None}
    np.savez(directory / WEIGHTS_FILE, **arrays)


def make_env():
    return rk.sb3_vec_env("pit_brawl", 2, "random", on_illegal="random")


def save_model(directory, model):
    for weight in model.policy.parameters():
        weight.data.normal_(std=0.3)
    model.save(directory / "model.zip")
    return directory / "model.zip"


def rewrite_member(path, member_name, transform_content):
    with ZipFile(path) as archive:
        member_contents = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, member_bytes in (
            member_contents | {member_name: transform_content(member_contents[member_name])}
        ).items():
            archive.writestr(name, member_bytes)
    return path
