"""The declaration of a report section."""

from collections.abc import Callable, Collection
from enum import IntEnum
from typing import Any, NamedTuple

from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.findings import SectionResult
from raskoll_experiments.balance.trials import Experiment


class SectionTier(IntEnum):
    """When a section is measured. Each tier includes the cases of the lower tiers."""

    ON_REQUEST = 0  # only if it is named
    DEFAULT = 1  # for the main agent and rules
    COMPARED = 2  # for the old rules, and for checking agents by default
    HEADLINE = 3  # for sweeps, and for checking agents that search or are given fewer games


class SectionSpec(NamedTuple):
    """A section, and the games that have it.

    Attributes:
        name: The top-level key of `report.json`.
        measure: Runs the section's trials and returns its data and findings.
        tier: When the section is measured.
        analyzer_type: The section applies to games whose analyzer is of this type.
        preceding_section: For a game's own section, the generic section that it follows in the report.
        sweep_keys: A sweep of one of these rule keys also measures the section.
        min_default_game_count: A smaller report measures the section only if it is named.
    """

    name: str
    measure: Callable[[Experiment[Any]], SectionResult]
    tier: SectionTier = SectionTier.DEFAULT
    analyzer_type: type[GameAnalyzer] = GameAnalyzer
    preceding_section: str = "length"
    sweep_keys: Collection[str] = ()
    min_default_game_count: int = 0
