"""What an agent is shown, through every caller."""

import copy

import gymnasium
import numpy as np
import pytest

import raskoll_agents
import raskoll_env as rk
from tests.support.recurrent_agent import RecurrentAgent

GAME, ENV_ID = "pit_brawl", "raskoll/pit_brawl-v0"
SHORT_RULES = {"base": "tiny", "max_rounds": 3}


class CheckingAgent:
    """Plays randomly, and compares its features with those of a game that has the style `observation`."""

    def __init__(self, observation):
        self.observation, self.decision_count = observation, 0

    def act(self, view):
        reference_batch = rk.Batch(GAME, len(view), view.fork().game(0).rules, observation=self.observation)
        reference_batch.load(view.fork().states())
        assert np.array_equal(view.features, reference_batch.features())
        self.decision_count += len(view)
        return view.fork(seed=0).sample()


def play_against(agent, observation):
    envs = gymnasium.make_vec(ENV_ID, 4, opponent=agent, observation=observation, vary={"move": [4, 5]})
    info = envs.reset(seed=0)[1]
    for _ in range(6):
        info = envs.step(info["action_mask"].argmax(axis=1))[-1]


def ask_after_loading_rules(agent, observation):
    batch = rk.Batch(GAME, 2, observation=observation)
    batch.ask(agent)
    batch.load(rk.Game(GAME, {"move": 3}).states(), slots=1)
    batch.ask(agent)


AGENT_CALLERS = {
    "Game.ask": lambda agent, observation: rk.Game(GAME, observation=observation).ask(agent),
    "Game.view": lambda agent, observation: agent.act(rk.Game(GAME, observation=observation).view(agent)),
    "Batch.ask": ask_after_loading_rules,
    "Batch.view": lambda agent, observation: agent.act(rk.Batch(GAME, 3, observation=observation).view([2], agent)),
    "opponent": play_against,
    "match": lambda agent, _: raskoll_agents.match(GAME, [agent, "random"], 2, rules="tiny"),
}


@pytest.mark.parametrize("caller_name", AGENT_CALLERS)
@pytest.mark.parametrize(("agent_style", "caller_style"), [("planes", "vector"), ("vector", "planes")])
def test_agent_is_shown_its_own_observation(caller_name, agent_style, caller_style):
    agent = CheckingAgent(agent_style)
    AGENT_CALLERS[caller_name](agent, caller_style)
    assert agent.decision_count


def test_agent_without_a_style_is_shown_the_callers():
    game, agent = rk.Game(GAME, observation="planes"), rk.policy(lambda features, mask: mask.argmax(axis=1))
    assert np.array_equal(game.view(agent).features[0], game.features())
    assert game.view(CheckingAgent(np.zeros(3))).features.shape == (1, *game.features().shape)


def test_unknown_observation_is_refused_when_the_env_is_created():
    with pytest.raises(ValueError, match=r"CheckingAgent cannot play pit_brawl.*observation.*plane.*planes"):
        gymnasium.make(ENV_ID, opponent=CheckingAgent("plane"))


def test_game_id_lasts_for_one_game_and_its_exact_copies(tmp_path):
    batch = rk.Batch(GAME, 4, seed=3)
    initial_ids = batch.view().game_ids
    for _ in range(5):
        batch.step(batch.sample())
    assert np.array_equal(copy.deepcopy(batch).view().game_ids, initial_ids)
    game = batch.game(2)
    game.save(tmp_path / "game.json")
    for exact_copy in (game.copy(), rk.Game.load(tmp_path / "game.json"), rk.Game(GAME, seed=3, slot=2)):
        assert exact_copy.view().game_ids.tolist() == [initial_ids[2]]

    batch.reset(0)
    batch.load(game.states(), [1, 3])
    new_ids = [*batch.view([0, 1, 3]).game_ids, *game.fork().view().game_ids]
    assert len({*initial_ids, *new_ids}) == 8


def test_episode_starts_marks_each_seats_first_decision_under_an_id():
    batch, seen_keys = rk.Batch(GAME, 4, SHORT_RULES), set()
    for step_index in range(80):
        if step_index % 20 == 5:
            batch.load(batch.states(0), [2, 3], fork=step_index > 40)
        batch.load(batch.states(1), 1)  # an exact copy in its own slot
        view = copy.deepcopy(batch).view()
        keys = list(zip(view.game_ids.tolist(), view.player.tolist(), strict=True))
        assert view.episode_starts.tolist() == [key not in seen_keys for key in keys]
        assert batch.game(1).view().episode_starts[0] == view.episode_starts[1]
        seen_keys.update(keys)
        batch.step(batch.sample())


@pytest.mark.parametrize("agent_seats", [(0,), (0, 1)], ids=["one seat", "both seats"])
def test_recurrent_agent_plays_a_match_as_it_plays_single_games(agent_seats):
    def check_batch(finished_batch):
        for slot, agent_indices in enumerate(finished_batch.agent_indices):
            game = rk.Game(GAME, "tiny", seed=1, slot=slot)
            seat_agents = [RecurrentAgent() if index in agent_seats else "scripted" for index in agent_indices]
            while not game.done:
                game.step(game.ask(seat_agents[game.player]))
            assert game.key() == finished_batch.engine.raw_states[slot, game.ruleset.position_bytes].tobytes()

    agent = RecurrentAgent()
    for _ in range(2):  # the second match repeats the ids of the first
        agents = [agent if index in agent_seats else "scripted" for index in range(2)]
        raskoll_agents.match(GAME, agents, 6, rules="tiny", seed=1, on_heat=check_batch)
    assert len(agent.memories) == 6 * len(agent_seats)


def test_recurrent_opponent_survives_restarts_and_copies():
    def play_steps(envs):
        return [envs.step(envs.action_masks().argmax(axis=1))[0] for _ in range(40)]

    envs = gymnasium.make_vec(ENV_ID, 3, opponent=RecurrentAgent(), rules=SHORT_RULES)
    envs.reset(seed=0)
    first_observations, envs_copy = play_steps(envs), copy.deepcopy(envs)
    assert np.array_equal(play_steps(envs), play_steps(envs_copy))
    envs.reset(seed=0)
    assert np.array_equal(play_steps(envs), first_observations)
