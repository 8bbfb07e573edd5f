"""A compiled Monte Carlo tree search (MCTS) for any game, with the scripted bot as its default policy."""

from raskoll_agents.search.agent import MAX_SIMULATIONS, Search, SearchResult

__all__ = ["MAX_SIMULATIONS", "Search", "SearchResult"]
