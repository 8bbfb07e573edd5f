"""Workloads in which an agent decides, and the throughput of value learning."""

from itertools import cycle
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium

import raskoll_agents
import raskoll_env as rk
from benchmarks.interfaces import (
    Workload,
    create_midgame_batch,
    get_gym_id,
    list_midgame_games,
    run_vector_steps,
)
from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.runtime.agents import BUILT_IN_AGENTS

OPPONENT_WARMUP_STEP_COUNT = 50


def run_single_decisions(game: str, agent_name: str, rules: Any = None) -> Workload:
    """Ask an agent about one position at a time, as a single env and the play server do."""
    agent = raskoll_agents.load(agent_name, game, rules)
    for position in cycle(list_midgame_games(game, rules)):
        position.ask(agent)
        yield 1, 0


def run_batch_decisions(game: str, agent_name: str, num_envs: int, threads: int) -> Workload:
    """Ask an agent about the same `num_envs` positions repeatedly."""
    agent, batch = raskoll_agents.load(agent_name, game), create_midgame_batch(game, num_envs, True, threads)
    while True:
        batch.ask(agent)
        yield num_envs, 0


class _DelayedAgent:
    """Plays at random until `is_active` is set, which brings games to their middle without the cost of `agent`."""

    def __init__(self, agent: rk.Agent) -> None:
        self.agent, self.is_active = agent, False

    def act(self, view: rk.View) -> Any:
        """Return an action for each row of `view`."""
        return self.agent.act(view) if self.is_active else view.engine.choose_actions(view.slot_indices, Bot.RANDOM)


def run_against_opponent(game: str, agent_name: str, num_envs: int, rules: Any = None) -> Workload:
    """Play randomly against an agent in the Gymnasium vector env."""
    delayed_agent = _DelayedAgent(raskoll_agents.load(agent_name, game, rules))
    opponent = agent_name if agent_name in BUILT_IN_AGENTS else delayed_agent  # the env runs its own bots in kernels
    workload = run_vector_steps(gymnasium.make_vec(get_gym_id(game), num_envs, rules=rules, opponent=opponent))
    for _ in range(OPPONENT_WARMUP_STEP_COUNT):
        next(workload)
    delayed_agent.is_active = True
    return workload


def measure_td_rate(game: str, thread_count: int, step_count: int, **settings: Any) -> float:
    """Return the decisions a second of `train --algorithm td`, over `step_count` rounded up to whole updates."""
    with TemporaryDirectory() as directory:
        budget = raskoll_agents.Budget(steps=step_count)
        run = raskoll_agents.Run(
            game, budget, directory, algorithm="td", seed=0, settings=settings, threads=thread_count
        )
        run.train(curve=False)
    return run.progress.steps / run.progress.seconds
