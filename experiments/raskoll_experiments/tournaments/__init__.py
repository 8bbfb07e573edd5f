"""Tournaments that rate any number of agents on one Elo scale."""

from raskoll_experiments.tournaments.pairings import Pairing
from raskoll_experiments.tournaments.runner import RatingDifference, Standing, Tournament, tournament

__all__ = ["Pairing", "RatingDifference", "Standing", "Tournament", "tournament"]
