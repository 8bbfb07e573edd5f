"""Per-game network inputs and defaults. The rest of the package contains no knowledge of a particular game."""

from raskoll_agents.games.defaults import get_game_defaults
from raskoll_agents.games.interface import DerivedFeatures

__all__ = ["DerivedFeatures", "get_game_defaults"]
