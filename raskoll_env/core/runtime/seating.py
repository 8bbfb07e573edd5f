"""`Seating`: the assignment of agents to seats, and the loop in which they play."""

from collections.abc import Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from raskoll_env.core.kernel.batch_loops import NO_ACTION, Bot
from raskoll_env.core.runtime.agents import Agent, BuiltInAgent, get_agent_engine, request_actions, resolve_agent
from raskoll_env.core.runtime.engine import ActionCallback, Engine
from raskoll_env.core.validation.arguments import Int64Array

CALLER_CONTROLLER = -1  # as a controller index: a seat that the caller plays


class Seating:
    """Plays an engine's games with an agent in each seat. Built-in bots run in compiled code, others in Python.

    Args:
        engine: The games. Every seat is initially `CALLER_CONTROLLER`.
        agents: Agents, or built-in agents' names. A controller is an index into this list, or `CALLER_CONTROLLER`.
        on_actions: Called with slot indices and their actions after every decision, including those of built-in bots.
    """

    def __init__(self, engine: Engine, agents: Sequence[Any], on_actions: ActionCallback | None = None) -> None:
        self.engine = engine
        self.on_actions = on_actions
        self._controllers = np.full((len(engine), engine.ruleset.player_count), CALLER_CONTROLLER, np.int64)
        self._bots = np.full_like(self._controllers, Bot.NONE)
        self._set_agents([self._validate_agent(agent) for agent in agents])

    def _validate_agent(self, agent: Any) -> Agent:
        resolved_agent = resolve_agent(agent)
        get_agent_engine(resolved_agent, self.engine)  # refuses an unknown `observation` before any game starts
        return resolved_agent

    def _set_agents(self, agents: list[Agent]) -> None:
        self.agents = agents
        bots = [agent.bot if isinstance(agent, BuiltInAgent) else Bot.NONE for agent in agents]
        self._python_agent_indices = [agent_index for agent_index, bot in enumerate(bots) if bot is Bot.NONE]
        self._bots_by_controller = np.array([*bots, Bot.NONE], np.int64)  # the last is for CALLER_CONTROLLER

    def add_agents(self, agents: Sequence[Any], reserved_controllers: Int64Array) -> list[int]:
        """Return a controller for each of `agents`, which are agents or built-in agents' names.

        A new agent replaces one that has no seat and is not among `reserved_controllers`, so memory stays bounded.
        """
        agents_by_controller = dict(enumerate(self.agents))
        used_controllers = set(np.union1d(self._controllers, reserved_controllers).tolist())
        controllers = []
        for agent in map(self._validate_agent, agents):
            matching_controllers = (index for index, entry in agents_by_controller.items() if entry is agent)
            free_controllers = (index for index in count() if index not in used_controllers)
            controllers.append(controller := next(chain(matching_controllers, free_controllers)))
            agents_by_controller[controller] = agent
            used_controllers.add(controller)
        self._set_agents(list(agents_by_controller.values()))
        return controllers

    def assign_seats(self, slot_indices: Int64Array, controllers: Int64Array) -> None:
        """Set the controller of each seat in these slots from `controllers`, which has shape `(rows, seats)`."""
        self._controllers[slot_indices] = controllers
        self._bots[slot_indices] = self._bots_by_controller[controllers]

    def advance_games(self, slot_indices: Int64Array, actions: Int64Array | None = None) -> None:
        """Apply the caller's legal `actions`, if any, and play each game until the caller must decide or it ends."""
        engine = self.engine
        if actions is None:
            actions = np.full(len(slot_indices), NO_ACTION, np.int64)
        engine.play_actions(slot_indices, actions, self._bots, self.on_actions)
        while self._python_agent_indices and len(slot_indices):
            current_controllers = self._controllers[slot_indices, engine.player[slot_indices]]
            needs_agent = (current_controllers != CALLER_CONTROLLER) & ~engine.over[slot_indices]
            slot_indices, current_controllers = slot_indices[needs_agent], current_controllers[needs_agent]
            actions = np.empty(len(slot_indices), np.int64)
            for agent_index in self._python_agent_indices:
                if (agent_rows := current_controllers == agent_index).any():
                    actions[agent_rows] = request_actions(self.agents[agent_index], engine, slot_indices[agent_rows])
            engine.play_actions(slot_indices, actions, self._bots, self.on_actions)
