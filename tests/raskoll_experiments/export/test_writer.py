import json
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from scipy.special import softmax

import raskoll_env as rk
from raskoll_agents import Budget, Run, load
from raskoll_agents.policies.network import Layer, Network
from raskoll_agents.policies.onnx_runtime import create_session
from raskoll_agents.policies.sb3_zip import ACTIVATIONS
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_experiments.export import export_agent
from raskoll_experiments.export.graph import build_model
from tests.raskoll_agents import networks
from tests.raskoll_agents.support import REPOSITORY_ROOT


def run_graph(model_bytes, features, mask):
    inputs = {"features": np.asarray(features, np.float32), "action_mask": np.asarray(mask, np.float32)}
    return create_session(model_bytes).run(["action", "logits"], inputs)


def create_view(game, rules=None):
    """Return 200 positions from all stages of a game."""
    batch = rk.Batch(game, 200, rules, seed=1)
    for slot in range(len(batch)):
        batch.step(batch.sample())
        batch.reset(slot)
    return batch.view()


def assert_graph_matches_agent(model_bytes, agent, view):
    view = view.for_agent(agent)
    actions, logits = run_graph(model_bytes, view.features, view.mask)
    expected_logits = agent.get_logits(view)
    np.testing.assert_allclose(logits, np.where(view.mask, expected_logits, -1e9), atol=1e-3)
    np.testing.assert_allclose(expected_logits[np.arange(len(view)), actions], expected_logits.max(axis=1), atol=1e-3)


def test_export_agrees_with_the_agent_and_with_its_own_files(tmp_path, game_name):
    model_bytes = (export_agent(game_name, "pretrained", tmp_path) / "policy.onnx").read_bytes()
    assert_graph_matches_agent(model_bytes, load("pretrained", game_name), create_view(game_name))
    assert [(opset.domain, opset.version) for opset in onnx.load_from_string(model_bytes).opset_import] == [("", 15)]

    interface, ruleset = json.loads((tmp_path / "interface.json").read_text()), get_ruleset(game_name)
    assert interface["features"] == [feature.name for feature in ruleset.layout.features]
    assert interface["actions"] == list(ruleset.action_names)
    samples = json.loads((tmp_path / "samples.json").read_text())["samples"]
    actions, logits = run_graph(model_bytes, *([row[key] for row in samples] for key in ("features", "action_mask")))
    assert len(samples) == 32
    assert actions.tolist() == [sample["action"] for sample in samples]
    np.testing.assert_allclose(logits, [sample["logits"] for sample in samples], atol=1e-3)
    game = rk.Game(
        game_name, rk.load_rules(game_name, interface["rules"], warn=False), position=samples[20]["position"]
    )
    np.testing.assert_allclose(game.observe() / interface["divisors"], samples[20]["features"], atol=1e-6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation_of_a_zip_is_exported(activation):
    ruleset, rng = get_ruleset("pit_brawl"), np.random.default_rng(0)
    layers = [
        Layer(rng.normal(size=shape).astype("f4"), rng.normal(size=shape[1]).astype("f4"))
        for shape in [(ruleset.size, 8), (8, ruleset.action_count)]
    ]
    network = Network(layers, activation=ACTIVATIONS[activation])
    assert_graph_matches_agent(build_model(network, ruleset).SerializeToString(), network, create_view("pit_brawl"))


def test_level_samples_from_its_own_distribution(tmp_path):
    model_bytes = (export_agent("pit_brawl", "easy", tmp_path) / "policy.onnx").read_bytes()
    view = rk.Game("pit_brawl", seed=0).view()
    actions, logits = run_graph(model_bytes, view.features.repeat(2000, axis=0), view.mask.repeat(2000, axis=0))
    expected_probabilities = load("easy", "pit_brawl").probabilities(view)[0]
    np.testing.assert_allclose(softmax(logits[0]), expected_probabilities, atol=1e-6)
    np.testing.assert_allclose(
        np.bincount(actions, minlength=logits.shape[1]) / 2000, expected_probabilities, atol=0.06
    )
    assert view.mask[0, actions].all()


@pytest.mark.filterwarnings("ignore::raskoll_experiments.export.graph.OpsetWarning")
@pytest.mark.parametrize(("network", "expected_opset"), [(networks.Cnn, 15), (networks.Transformer, 18)])
def test_run_with_a_custom_network_is_exported(tmp_path, network, expected_opset):
    run = Run("pit_brawl", Budget(steps=1), tmp_path / "run", rules="tiny", network=network, seed=0)
    model_bytes = (export_agent("pit_brawl", run.directory, tmp_path / "export") / "policy.onnx").read_bytes()
    assert_graph_matches_agent(model_bytes, load(run.directory, "pit_brawl"), create_view("pit_brawl", "tiny"))
    assert onnx.load_from_string(model_bytes).opset_import[0].version == expected_opset


@pytest.mark.parametrize("agent", ["expert", "0.3@expert", "search", "scripted"])
def test_agent_that_needs_the_simulator_is_referred_to_serve(run_cli, tmp_path, agent):
    result = run_cli("export", "pit_brawl", agent, "--out", "export")
    assert (result.status, "raskoll serve" in result.err) == (2, True)
    assert not (tmp_path / "export").exists()


def test_only_an_earlier_export_is_replaced(run_cli, tmp_path):
    for agent in ("pretrained", "easy"):
        assert run_cli("export", "pit_brawl", agent, "--out", "export").status == 0
    assert not json.loads((tmp_path / "export/interface.json").read_text())["is_deterministic"]
    (tmp_path / "samples.json").write_text("{}")
    assert "will not be replaced" in run_cli("export", "pit_brawl", "pretrained", "--out", ".").err
    assert not (tmp_path / "policy.onnx").exists()


@pytest.mark.skipif(shutil.which("npm") is None, reason="needs Node.js")
def test_node_example_agrees_with_python(tmp_path):
    example_directory = shutil.copytree(REPOSITORY_ROOT / "examples/node", tmp_path / "node", symlinks=True)
    subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=example_directory, check=True, capture_output=True)

    def run_example(export_directory):
        command = ["node", example_directory / "check_export.js", export_directory]
        result = subprocess.run(command, capture_output=True, text=True)
        return result.returncode, result.stdout.splitlines()[-1:]

    for agent in ("easy", "pretrained"):
        assert run_example(export_agent("pit_brawl", agent, tmp_path / agent)) == (0, ["32 of 32 samples agree"])
    document = json.loads((samples_path := tmp_path / "pretrained/samples.json").read_text())
    document["samples"][0]["action"] += 1
    samples_path.write_text(json.dumps(document))
    assert run_example(tmp_path / "pretrained") == (1, ["31 of 32 samples agree"])
    shutil.rmtree(example_directory)
