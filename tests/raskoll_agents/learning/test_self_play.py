import json
import runpy

import numpy as np
import pytest
import torch

import raskoll_env as rk
from examples import styles
from raskoll_agents import Budget, Run
from raskoll_agents.games.local_grid_features import LocalGridFeatures
from raskoll_agents.learning import actor_critic, opponent_pool
from raskoll_agents.learning.muon import Muon, orthogonalize_matrix
from raskoll_agents.learning.self_play import FIXED_OPPONENT_CONTROLLER
from raskoll_env.core.rules.ruleset import get_ruleset
from tests.raskoll_agents.support import REPOSITORY_ROOT

SMALL_RULES = {"width": 5, "length": 7, "team_size": 2, "max_rounds": 4}


@pytest.fixture
def learner(tmp_path):
    hyperparameters = {"hidden": [8], "num_envs": 32, "n_steps": 4, "pool_share": 0.5, "spar_share": 0.25}
    options = {"opponent": "self", "spar": "scripted", "imitate": "none", "settings": hyperparameters}
    run = Run("pit_brawl", Budget(steps=1), tmp_path, rules=SMALL_RULES, seed=0, **options)
    run._learner._configure_ppo()
    return run._learner


def test_learner_has_one_seat_only_in_slots_with_an_opponent(learner):
    env, seats = learner._env, set()
    env.reset()
    for _ in range(60):
        seats |= set(env.seat_indices.tolist())
        env.step(env.action_masks().float().multinomial(1)[:, 0])
    opponent_slot_count = 8 + 12
    single_seats = {2 * slot_index + slot_index % 2 for slot_index in range(opponent_slot_count)}
    assert seats == single_seats | set(range(2 * opponent_slot_count, 64))


def test_reconfiguring_ppo_keeps_the_same_controllers(learner):
    initial_controllers = learner._env._controllers.clone()
    learner._configure_ppo()
    assert torch.equal(learner._env._controllers, initial_controllers)


@pytest.mark.parametrize(("pool_share", "expected_slot_count"), [(0, 0), (0.99, 8)])
def test_spar_share_covers_no_slots_or_all(tmp_path, pool_share, expected_slot_count):
    hyperparameters = {"hidden": [8], "num_envs": 8, "n_steps": 4, "spar_share": pool_share}
    options = {"opponent": "self", "spar": "scripted", "imitate": "none", "settings": hyperparameters}
    run = Run("pit_brawl", Budget(steps=1), tmp_path, rules=SMALL_RULES, **options)
    run.train()
    assert (run._learner._env._controllers == FIXED_OPPONENT_CONTROLLER).sum() == expected_slot_count


def test_slot_group_counts_only_complete_games(learner):
    slot_group = learner._env.pool_groups[0]
    sampled_member, all_done = slot_group.member, torch.ones(32, dtype=torch.bool)
    slot_group.record_step(all_done, torch.full((32,), 1.0))  # these games started before this member
    slot_group.rotate_if_due()
    assert sampled_member.mean_return == 0
    slot_group.record_step(all_done, torch.full((32,), -0.5))
    slot_group.rotate_if_due()
    assert sampled_member.mean_return == -0.5


def test_pool_prioritizes_hard_members_and_evicts_the_easiest(learner):
    past_policies = opponent_pool.OpponentPool(0)
    for mean_return in np.linspace(-0.9, 0.9, opponent_pool.MAX_POOL_SIZE):
        past_policies.add_policy(learner.model.policy)
        past_policies.members[-1].mean_return = mean_return
    sampled_indices = [past_policies.members.index(past_policies.sample_member()) for _ in range(2000)]
    assert sampled_indices.count(0) > 2 * sampled_indices.count(6) > 4 * sampled_indices.count(11) > 0
    weakest_member = past_policies.members[-1]
    past_policies.add_policy(learner.model.policy)
    assert weakest_member not in past_policies.members


def test_orthogonalize_moves_singular_values_near_one():
    torch.manual_seed(0)
    singular_values = torch.linalg.svdvals(orthogonalize_matrix(torch.randn(40, 10) * torch.logspace(0, 1.5, 10)))
    assert 0.6 < singular_values.min() <= singular_values.max() < 1.25


def test_muon_updates_parameters_moved_after_construction():
    layer = torch.nn.Linear(3, 2)
    optimizer, initial_weights = Muon(layer.parameters(), 0.1, matrix_count=1), layer.weight.detach().double()
    layer.double()  # as a move to a GPU does, this swaps each parameter's data
    layer(torch.ones(3).double()).sum().backward()
    optimizer.step()
    assert (layer.weight < initial_weights).all()


def test_local_grid_features_encode_basher_offsets_and_states():
    own_bashers = [{"square": [5, 6]}, {"square": [0, 0]}]
    enemy_bashers = [{"square": [6, 8], "stunned": True}, {"square": [2, 7], "activated": True}]
    game = rk.Game("pit_brawl", position={"bashers": [own_bashers, enemy_bashers], "skull": [4, 7]})
    game.step("activate 0")
    network_inputs = LocalGridFeatures(get_ruleset("pit_brawl")).append_to(game.features(0)[None])[0]
    assert {
        LocalGridFeatures.names[cell_index]
        for cell_index in np.flatnonzero(network_inputs[-len(LocalGridFeatures.names) :])
    } == {
        "by_focus[0,0].ours",
        "by_focus[1,2].stunned",
        "by_focus[-3,1].theirs",
        "by_skull[1,-1].ours_spent",
        "by_skull[2,1].theirs_stunned",
        "by_skull[-2,0].theirs_spent",
    }


def test_example_trains_on_a_batch(capsys):
    example_namespace = runpy.run_path(REPOSITORY_ROOT / "examples" / "self_play_ppo.py")
    assert 0 < example_namespace["main"]("skirmish", 1) < 1
    assert "16,384 steps" in capsys.readouterr().out


def test_pool_game_ends_against_the_opponent_that_started_it(learner):
    policy, past_policies, slot_count = learner.model.policy, opponent_pool.OpponentPool(0), 8
    for action in range(3):  # each member always takes its own action
        member_policy = actor_critic.clone_frozen(policy)
        member_policy.action_net.bias[action] = 1000
        past_policies.add_policy(member_policy)
    slot_group, rng = (
        opponent_pool.OpponentSlotGroup(past_policies, policy, slice(0, slot_count)),
        np.random.default_rng(0),
    )
    network_inputs = torch.zeros(slot_count, *policy.observation_space.shape)
    mask = torch.ones(slot_count, policy.action_space.n, dtype=torch.bool)
    current_games, finished_games = [set() for _ in range(slot_count)], []
    for _ in range(300):
        for slot_index, action in enumerate(
            slot_group.select_actions(torch.arange(slot_count), network_inputs, mask).tolist()
        ):
            current_games[slot_index].add(action)
        done_flags = rng.random(slot_count) < 0.2
        slot_group.record_step(torch.tensor(done_flags), torch.zeros(slot_count))
        for slot_index in np.flatnonzero(done_flags):
            finished_games.append(frozenset(current_games[slot_index]))
            current_games[slot_index].clear()
        slot_group.rotate_if_due()
    assert set(finished_games) == {frozenset([action]) for action in range(3)}


def test_event_rewards_go_to_the_acting_seat(tmp_path):
    options = {"opponent": "self", "imitate": "none", "settings": {"hidden": [8], "num_envs": 16, "shaping": 0}}
    run = Run("pit_brawl", Budget(steps=1), tmp_path, rules=SMALL_RULES, event_rewards={"Contest": 0.25}, **options)
    env, contest_count = run._learner._env, 0
    env.reset()
    for _ in range(20):
        games, actions = [env._batch.game(slot) for slot in range(16)], env._batch.sample()
        rewards = env.step(torch.tensor(actions))[1]
        for game, action, slot_rewards in zip(games, actions, rewards, strict=True):
            is_acting_seat = np.arange(2) == game.player
            game.step(action)
            step_contest_count = sum(event.kind == "contest" for event in game.events)
            np.testing.assert_allclose(slot_rewards, game.returns + 0.25 * step_contest_count * is_acting_seat)
            contest_count += step_contest_count
    assert contest_count > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event_rewards": {"contets": 0.1}}, "did you mean 'contest'"),
        ({"event_rewards": {"contest": 5}}, "less than or equal to 1"),
        ({"event_rewards": {"contest": float("nan")}}, "event_rewards.contest"),
        ({"event_rewards": {"contest": 0.1}, "algorithm": "td"}, "only to --algorithm ppo"),
    ],
)
def test_invalid_event_rewards_are_refused(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        Run("pit_brawl", Budget(steps=1), tmp_path, **options)


def test_styles_example_keeps_the_last_policy_of_each_style(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(styles, "GAME_COUNT", 20)
    monkeypatch.setattr(styles, "SETTINGS", {"num_envs": 16, "n_steps": 8})
    styles.main(128, tmp_path)
    assert [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()] == ["pretrained", *styles.STYLES]
    for style, event_rewards in styles.STYLES.items():
        training_summary = json.loads((tmp_path / style / "policy.json").read_text())["training"]
        assert (training_summary["event_rewards"], "selection" in training_summary) == (event_rewards, False)
