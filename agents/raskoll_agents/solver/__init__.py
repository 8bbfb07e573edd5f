"""Exact solution of small two-player games, from their kernels and the probabilities of their dice."""

from raskoll_agents.solver.agent import Optimal
from raskoll_agents.solver.graph import GameGraph, get_game_graph

__all__ = ["GameGraph", "Optimal", "get_game_graph"]
