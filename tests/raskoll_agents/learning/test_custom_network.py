import copy
import json
import shutil

import numpy as np
import onnx
import pytest
import torch

import raskoll_env as rk
from raskoll_agents import Budget, Run, load, match
from raskoll_agents.learning.fast_ppo import compute_logits_and_values
from raskoll_agents.policies.onnx_policy import GRAPH_FILE
from tests.raskoll_agents import networks
from tests.raskoll_agents.support import edit_metadata

SMALL_RULES = {"width": 5, "length": 7, "team_size": 2, "max_rounds": 4}
FAST_SETTINGS = {"num_envs": 32, "n_steps": 8, "batch_size": 128}
CNN_NAME = f"{networks.__name__}:Cnn"


def create_run(output_directory, network, **options):
    options = {"rules": SMALL_RULES, "seed": 0, "opponent": "self", "settings": FAST_SETTINGS} | options
    return Run("pit_brawl", Budget(steps=2048), output_directory, network=network, **options)


def create_batch(observation):
    batch = rk.Batch("pit_brawl", 300, SMALL_RULES, observation=observation)
    for _ in range(8):
        batch.step(batch.sample())
    return batch


def assert_saved_agent_matches_torch(run):
    batch = create_batch(run.config.observation)
    with torch.no_grad():
        expected_logits = compute_logits_and_values(run._learner.model.policy, torch.tensor(batch.features()))[0]
    logits = load(run.directory, "pit_brawl").get_logits(create_batch("vector").view())
    np.testing.assert_allclose(logits[batch.mask], expected_logits.numpy()[batch.mask], atol=1e-5)


@pytest.fixture(scope="module")
def cnn_run(tmp_path_factory):
    torch.set_num_threads(1)
    run = create_run(tmp_path_factory.mktemp("cnn"), CNN_NAME)
    run.initial_graph = (run.directory / GRAPH_FILE).read_bytes()
    run.train(curve=False)
    return run


@pytest.fixture
def copied_directory(cnn_run, tmp_path):
    return shutil.copytree(cnn_run.directory, tmp_path / "copy")


def test_cnn_trains_with_a_teacher_and_the_pool_and_is_saved_as_it_ended(cnn_run):
    assert (cnn_run.config.observation, cnn_run.config.imitate) == ("planes", "scripted")
    assert len(cnn_run._learner._pool.members) > 1
    assert (cnn_run.directory / GRAPH_FILE).read_bytes() != cnn_run.initial_graph
    assert b"networks.py" not in cnn_run.initial_graph
    assert_saved_agent_matches_torch(cnn_run)


def test_transformer_trains_on_vectors(tmp_path):
    run = create_run(tmp_path, networks.Transformer)
    run.train(curve=False)
    assert_saved_agent_matches_torch(run)


def test_directory_plays_under_its_own_rules_without_its_network_code(copied_directory):
    edit_metadata(copied_directory, training={"network": "absent_module:Network"})
    agents = [copy.deepcopy(load(copied_directory, "pit_brawl")), f"easy@{copied_directory}"]
    assert match("pit_brawl", agents, 20, seed=0).mean_rounds <= SMALL_RULES["max_rounds"]


def test_resuming_needs_the_network_to_be_named_and_restores_it(cnn_run, copied_directory):
    with pytest.raises(ValueError, match="name it again as --network"):
        Run.resume(copied_directory)
    resumed_run = Run.resume(copied_directory, Budget(steps=3000), trusted=[CNN_NAME])
    np.testing.assert_equal(resumed_run._learner.get_state(), cnn_run._learner.get_state())
    resumed_run.train(curve=False)
    assert resumed_run.progress.steps >= 3000
    assert_saved_agent_matches_torch(resumed_run)


def test_init_loads_the_weights_of_the_same_network(cnn_run, tmp_path):
    run, view = create_run(tmp_path, CNN_NAME, init=cnn_run.directory), create_batch("vector").view()
    assert run.config.imitate is None
    np.testing.assert_array_equal(run.export_network().get_logits(view), cnn_run.export_network().get_logits(view))


def use_external_initializer(model):
    tensor = model.graph.initializer[0]
    onnx.external_data_helper.set_external_data(tensor, "policy.json")
    tensor.ClearField("raw_data")


def use_external_data_in_a_subgraph(model):
    tensor = onnx.numpy_helper.from_array(np.zeros(4, np.float32))
    onnx.external_data_helper.set_external_data(tensor, "policy.json")
    subgraph = onnx.helper.make_graph([onnx.helper.make_node("Constant", [], ["x"], value=tensor)], "branch", [], [])
    model.graph.node.append(onnx.helper.make_node("If", ["flag"], ["y"], then_branch=subgraph))


@pytest.mark.parametrize(
    ("edit_model", "message"),
    [
        (use_external_initializer, "external data"),
        (use_external_data_in_a_subgraph, "external data"),
        (lambda model: setattr(model.graph.node[0], "domain", "com.microsoft"), "not a standard ONNX operator"),
        (lambda model: model.graph.ClearField("node"), "damaged"),
    ],
)
def test_unsafe_or_damaged_graph_is_refused(copied_directory, edit_model, message):
    model = onnx.load(copied_directory / GRAPH_FILE)
    edit_model(model)
    (copied_directory / GRAPH_FILE).write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match=message):
        load(copied_directory, "pit_brawl")


def test_other_shapes_or_features_are_refused(copied_directory):
    with pytest.raises(ValueError, match="was trained with"):
        load(copied_directory, "pit_brawl", "rulebook")
    features = json.loads((copied_directory / "policy.json").read_text())["features"]
    edit_metadata(copied_directory, features=features[::-1])
    with pytest.raises(ValueError, match="other features or actions"):
        load(copied_directory, "pit_brawl")


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        ("networks.Cnn", {}, "MODULE:CLASS"),
        ("absent_module:Cnn", {}, "No module named"),
        ("torch.nn:Linear", {}, "subclass of .* BaseFeaturesExtractor"),
        (CNN_NAME, {"observation": "vector"}, r"--observation planes.*networks\.py, line"),
        (CNN_NAME, {"observation": "plane"}, "did you mean 'planes'"),
        (CNN_NAME, {"algorithm": "td"}, "network applies only to --algorithm ppo"),
        (networks.WrongWidth, {}, r"must return \(rows, features_dim\)"),
        (networks.DataDependent, {}, "cannot be exported to ONNX"),
        (None, {"observation": "planes"}, "needs --network"),
    ],
)
def test_invalid_network_is_refused_and_leaves_no_directory(tmp_path, network, options, message):
    with pytest.raises(ValueError, match=message):
        create_run(tmp_path / "run", network, **options)
    assert not (tmp_path / "run").exists()
