"""Agents for the Raskoll games: trained policies, search, an exact solver, training and evaluation."""

from raskoll_agents.evaluation.matches import MatchResult, match
from raskoll_agents.evaluation.scores import Score
from raskoll_agents.evaluation.solution import Solution, solve
from raskoll_agents.policies.calibration import Calibration
from raskoll_agents.policies.calibration_files import CalibrationWarning
from raskoll_agents.policies.rule_check import UnseenRulesWarning
from raskoll_agents.registry import load, load_calibration, resolve_rules
from raskoll_agents.run import Run
from raskoll_agents.search import Search
from raskoll_agents.solver import Optimal
from raskoll_agents.training.budget import Budget

__all__ = [
    "Budget",
    "Calibration",
    "CalibrationWarning",
    "MatchResult",
    "Optimal",
    "Run",
    "Score",
    "Search",
    "Solution",
    "UnseenRulesWarning",
    "load",
    "load_calibration",
    "match",
    "resolve_rules",
    "solve",
]
