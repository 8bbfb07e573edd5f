"""TD learning: its targets, its model, the algorithm and its runs."""

import json
import warnings

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback

import raskoll_agents
import raskoll_env as rk
from raskoll_agents import Budget, Run
from raskoll_agents.learning import ExpectimaxTD, TdHyperparameters
from raskoll_agents.learning.td_rollouts import SelfPlayShard, compute_targets
from raskoll_agents.learning.torch_threads import use_torch_threads
from raskoll_agents.learning.value_model import ModelEvaluator
from raskoll_agents.value.agent import ValueAgent
from raskoll_experiments.cli.app import main
from tests.raskoll_agents.value.support import create_random_agent, create_view

SMALL_SETTINGS = {"hidden": [16, 8], "num_envs": 32, "n_steps": 8, "batch_size": 64}


def create_algorithm(game_name, rules=None, settings=None, **options):
    hyperparameters = TdHyperparameters(**SMALL_SETTINGS | (settings or {}))
    slot_rules = [rk.load_rules(game_name, rules)] * hyperparameters.num_envs
    return ExpectimaxTD(game_name, slot_rules, hyperparameters, **options)


def create_run(directory, game_name="skirmish", step_count=512, **options):
    options = {"algorithm": "td", "settings": SMALL_SETTINGS, "seed": 0, "threads": 1} | options
    return Run(game_name, Budget(steps=step_count), directory, **options)


def test_targets_follow_each_chain_and_stop_at_the_end_of_a_game():
    def to_pairs(probabilities):
        return np.array([[[probability, 1 - probability]] for probability in probabilities], np.float32)

    rollout = {
        "chains": np.array([[0], [1], [0], [1], [0]]),
        "is_over": np.array([[False], [False], [False], [True], [False]]),
        "expectations": to_pairs([0.5, 0.5, 0.6, 0.9, 0.1]),
        "values": to_pairs([0.5, 0.4, 0.8, 1.0, 0.2]),
        "trace_decays": np.full((5, 1), 0.5, np.float32),
    }
    targets, has_target = compute_targets(rollout, chain_count=2)
    assert has_target[:, 0].tolist() == [True, True, True, True, False]
    assert targets[:3, 0, 0] == pytest.approx([0.6 + 0.5 * (1 - 0.8), 0.9, 1])


@pytest.mark.parametrize("game_name", ["skirmish", "pig"])
@pytest.mark.usefixtures("registered_pig")
def test_each_afterstate_becomes_one_sample_across_rollouts(game_name):
    settings = TdHyperparameters(n_steps=3)
    shard = SelfPlayShard(game_name, [rk.load_rules(game_name)] * 16, 0, settings, None)
    evaluator = create_random_agent(game_name).evaluator
    rollouts = [shard.collect_samples(evaluator) for _ in range(40)]
    missing_count = 40 * 3 * 16 - shard.finished_count - sum(len(samples.rows) for samples in rollouts)
    assert 0 <= missing_count <= 2 * 16  # each seat's last afterstate has no target yet
    np.testing.assert_allclose(np.concatenate([samples.targets for samples in rollouts]).sum(axis=1), 1, rtol=1e-5)


def test_random_openings_draft_varied_and_extreme_teams():
    settings = TdHyperparameters(n_steps=2, random_opening_probability=1)
    shard = SelfPlayShard("league", [rk.load_rules("league")] * 64, 0, settings, None)
    shard.engine.restart_slots(shard.engine.all_slots)
    for _ in range(7):
        shard.collect_samples(create_random_agent("league").evaluator)
    teams = shard.engine.positions["bashers"]["archetype"][:, :14].reshape(-1, 7)
    assert {team[0] for team in teams.tolist() if len(set(team)) == 1} == set(range(7))
    assert max(len(set(team)) for team in teams.tolist()) >= 4


@pytest.mark.parametrize("game_name", ["pit_brawl", "skirmish", "campaign", "pig"])
@pytest.mark.usefixtures("registered_pig")
def test_torch_model_and_compiled_network_agree(game_name):
    model, agent, view = (
        create_algorithm(game_name).policy,
        create_random_agent(game_name, hidden=(16, 8)),
        create_view(game_name, step_count=5),
    )
    model.load_network(agent.evaluator)
    for evaluator in (ModelEvaluator(model), model.export_network()):
        np.testing.assert_allclose(ValueAgent(evaluator).action_values(view), agent.action_values(view), atol=1e-5)


def test_weights_do_not_depend_on_the_thread_count():
    algorithms = [create_algorithm("skirmish", settings={"num_envs": 300}, threads=count) for count in (1, 3)]
    first_layers = [algorithm.learn(4800).export_agent().evaluator.layers[0] for algorithm in algorithms]
    np.testing.assert_array_equal(first_layers[0].weight, first_layers[1].weight)


def test_torch_trains_on_one_thread_and_regains_its_thread_count(tmp_path):
    thread_counts = set()
    with use_torch_threads(3):
        run = create_run(tmp_path, threads=2)
        run.train(lambda progress: thread_counts.add(torch.get_num_threads()), curve=False)
        assert (thread_counts, torch.get_num_threads()) == ({1}, 3)


def test_callback_stops_training_and_the_logger_gets_the_loss(capsys):
    class StopAfterThreeRollouts(BaseCallback):
        def _on_step(self):
            return self.n_calls < 3

    algorithm = create_algorithm("pit_brawl", verbose=1).learn(10**9, StopAfterThreeRollouts())
    assert algorithm.num_timesteps == 3 * 32 * 8
    assert "kl_divergence" in capsys.readouterr().out


@pytest.mark.usefixtures("registered_pig")
def test_registered_game_is_learned_from_its_observation():
    algorithm = create_algorithm("pig", settings={"num_envs": 256}, learning_rate=lambda remaining: 0.01 * remaining)
    agent = algorithm.learn(100_000).export_agent()
    assert raskoll_agents.match("pig", [agent, "scripted"], 4000, seed=0).agents[0].score > 0.5


def test_sparse_network_learns_the_tiny_pit():
    agent = create_algorithm("pit_brawl", "tiny", {"num_envs": 64}).learn(30_000).export_agent()
    assert raskoll_agents.match("pit_brawl", [agent, "random"], 400, rules="tiny", seed=0).agents[0].score > 0.85


def test_run_resumes_from_its_weights_and_plays_as_an_agent(tmp_path):
    run, view = create_run(tmp_path), create_view("skirmish")
    run.train(curve=False)
    expected = run.export_network().action_values(view)
    resumed_run = Run.resume(tmp_path, Budget(steps=1024), threads=1)
    np.testing.assert_array_equal(resumed_run.export_network().action_values(view), expected)
    np.testing.assert_array_equal(raskoll_agents.load(tmp_path, "skirmish").action_values(view), expected)
    resumed_run.train(curve=False)
    assert (resumed_run.progress.steps, resumed_run.config.opponent) == (1024, "self")
    assert not np.array_equal(resumed_run.export_network().action_values(view), expected, equal_nan=True)


def test_fine_tuning_keeps_the_values_under_other_player_counts(tmp_path):
    source_run, view = create_run(tmp_path / "source"), create_view("skirmish")
    source_run.train(curve=False)
    vary = {"players": [2, 4], "base": ["rulebook", "balanced"]}
    run = create_run(tmp_path / "tuned", init=tmp_path / "source", vary=vary, opponent="scripted")
    source_agent, agent = source_run.export_network(), Run.resume(run.directory).export_network()
    np.testing.assert_allclose(agent.action_values(view), source_agent.action_values(view), atol=1e-5)
    with warnings.catch_warnings(action="error"):
        raskoll_agents.load(run.directory, "skirmish", {"base": "balanced", "players": 4})


def test_every_varied_base_is_played(tmp_path):
    round_limits = range(1, 8)  # 7 does not divide the 16 variants
    run = create_run(tmp_path, vary={"base": [{"max_rounds": limit} for limit in round_limits]})
    assert {rules.max_rounds for rules in run.config.sample_slot_rules()} == set(round_limits)


@pytest.mark.parametrize("probability", [0, 1])
def test_scripted_start_replaces_a_finished_game_by_one_in_progress(probability):
    settings = TdHyperparameters(**SMALL_SETTINGS, scripted_start_probability=probability)
    shard = SelfPlayShard("pit_brawl", [rk.load_rules("pit_brawl", {"max_rounds": 1})] * 32, 0, settings, None)
    shard.engine.over[:] = True
    shard._restart_games()
    is_started = shard.engine.states["position"]["round_number"] > 0
    assert not shard.engine.over.any()
    assert (is_started.mean() > 0.5) if probability else not is_started.any()


def test_command_trains_against_an_opponent_and_keeps_the_best_checkpoint(tmp_path, capsys):
    options = "--algorithm td --rules tiny --opponent scripted --steps 2048 --hyper num_envs=32 --eval-games 10 --json"
    with pytest.raises(SystemExit, match="0"):
        main(["train", "pit_brawl", *options.split(), "--seed", "0", "--out", str(tmp_path)])
    selection = json.loads(capsys.readouterr().out)["selection"]
    assert selection["best_score"] >= max(selection["start_score"], selection["latest_score"])
    assert {"value.json", "weights.npz", "curve.svg", "checkpoint.npz"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "dqn"}, "unknown algorithm 'dqn'"),
        ({"imitate": "scripted"}, "has no --imitate"),
        ({"spar": "scripted"}, "has no --spar"),
        ({"init": "pretrained"}, "starts from expert or from another td run, not from pretrained"),
        ({"settings": {"ent_coef": 0.1}}, "unknown key 'ent_coef'"),
        ({"vary": {"base": ["rules.toml"]}}, "unknown preset 'rules.toml'"),
        ({"vary": {"base": [{"base": "rules.toml"}]}}, "unknown preset 'rules.toml'"),
    ],
)
def test_invalid_option_is_rejected_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        create_run(tmp_path / "run", **options)
    assert not any(tmp_path.iterdir())


def test_run_interrupted_before_its_first_evaluation_saves_the_trained_network(tmp_path):
    def interrupt_training(progress):
        raise KeyboardInterrupt

    run, view = create_run(tmp_path, step_count=100_000), create_view("skirmish")
    with pytest.raises(KeyboardInterrupt):
        run.train(interrupt_training)
    saved_values = raskoll_agents.load(tmp_path, "skirmish").action_values(view)
    np.testing.assert_array_equal(saved_values, run.export_network().action_values(view))


def test_run_without_selection_saves_its_latest_weights(tmp_path):
    run = create_run(tmp_path, init="expert", settings={"num_envs": 32, "n_steps": 8})
    run.train(curve=False, keep_best=False)
    view = rk.Game("skirmish", seed=0).view()
    saved_values = raskoll_agents.load(tmp_path, "skirmish").action_values(view)
    assert run.selection is None
    np.testing.assert_allclose(saved_values, run.export_network().action_values(view), atol=1e-5)
    assert not np.allclose(saved_values, raskoll_agents.load("expert", "skirmish").action_values(view), equal_nan=True)
