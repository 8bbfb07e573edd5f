import gymnasium

from raskoll_env.adapters.single_agent import SingleAgentGames
from raskoll_experiments.datasets.episodes import collect_episodes
from tests.support.recurrent_agent import RecurrentAgent


def test_recurrent_planes_agent_plays_each_episode_as_it_would_alone():
    shared_agent = RecurrentAgent()
    envs = SingleAgentGames("pit_brawl", 3, rules="tiny", opponent=shared_agent)
    for episode in list(collect_episodes(envs, shared_agent, 5, seed=0)):
        env, agent = gymnasium.make("raskoll/pit_brawl-v0", rules="tiny", opponent=RecurrentAgent()), RecurrentAgent()
        env.reset(seed=episode.seed)
        for action in episode.actions:
            assert env.unwrapped.game.ask(agent) == action
            terminated = env.step(action)[2]
        assert terminated
