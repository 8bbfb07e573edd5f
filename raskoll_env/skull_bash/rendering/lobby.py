"""Skull-Bash's fields in the lobby."""

from typing import Any

from raskoll_env.core.presentation.lobby import Form, Option
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules

GRID_OPTIONS = (Option("square", "Squares"), Option("hex", "Hexagons"))
ROSTER_OPTIONS = (Option("draft", "Drafted, pick by pick"), Option("random", "Dealt at random"))
DEPLOY_OPTIONS = (
    Option("choose", "The players place their Bashers"),
    Option("fixed", "A set formation"),
    Option("random", "At random"),
)


def select_rules(rules: SkullBashRules, form: Form) -> dict[str, Any]:
    """Add the fields of the edition of `rules` to `form`, and return the selected rule values."""
    rule_changes = {}
    if isinstance(rules, LeagueRules):
        rule_changes["grid"] = form.select("grid", "Pit", GRID_OPTIONS, rules.grid)
        if isinstance(rules.roster, str):
            rule_changes["roster"] = form.select("roster", "Teams", ROSTER_OPTIONS, rules.roster)
    return rule_changes | {"deploy": form.select("deploy", "Line-up", DEPLOY_OPTIONS, rules.deploy)}
