"""The agents that requests may name: the shipped ones, and those that the operator has named."""

from collections.abc import Collection, Mapping
from functools import lru_cache

import raskoll_env as rk
from raskoll_agents.policies.levels import LEVELS
from raskoll_agents.registry import AGENT_NAMES, SHIPPED_NAME, load
from raskoll_env.core.rules.loader import list_presets
from raskoll_env.core.rules.ruleset import Ruleset, get_ruleset
from raskoll_env.core.validation.errors import require
from raskoll_env.core.validation.names import format_unknown_name, to_snake_case

RULE_DEPENDENT_NAMES = ("optimal", "pretrained", *LEVELS)
CACHED_AGENT_COUNT = 32
SOLVABLE_PRESET = "tiny"


class AgentCatalog:
    """Resolves the agent name of a request, without reading a path or importing a module that it names.

    Args:
        games: The games that are served.
        aliases: The operator's agents: any name that `load` takes, by the name that requests use. They are loaded now.
        max_simulations: The largest `N` in `expert@N` and `search@N`.

    Raises:
        ValueError: An alias is a shipped agent's name, or its agent can play none of `games`.
    """

    def __init__(self, games: Collection[str], aliases: Mapping[str, str], max_simulations: int) -> None:
        self._max_simulations = max_simulations
        self._aliased_agents: dict[str, dict[str, rk.Agent]] = {game: {} for game in games}
        for alias, agent_name in aliases.items():
            require(to_snake_case(alias) not in AGENT_NAMES, f"{alias} is a shipped agent; choose another name")
            error_messages = []
            for game in games:
                try:
                    self._aliased_agents[game][to_snake_case(alias)] = load(agent_name, game)
                except ValueError as error:
                    error_messages.append(str(error))
            require(len(error_messages) < len(games), f"{alias}: {'; '.join(dict.fromkeys(error_messages))}")

    def list_names(self, game: str) -> list[str]:
        """Return the names that requests for `game` may use, without a difficulty or a budget."""
        return [*AGENT_NAMES, *self._aliased_agents[game]]

    def load_agent(self, name: str, ruleset: Ruleset) -> rk.Agent:
        """Return the agent `name` for `ruleset`, or raise `ValueError` if it is unknown or over a limit."""
        game, name = ruleset.spec.name, to_snake_case(name)
        if name in self._aliased_agents[game]:
            return self._aliased_agents[game][name]
        if not (name_match := SHIPPED_NAME.fullmatch(name)):
            raise ValueError(
                f"{format_unknown_name('agent', name, self.list_names(game))} (or expert@N, search@N or SCORE@expert; "
                "any other agent must be given to `raskoll serve --agent`)"
            )
        require(
            int(name_match["simulations"] or 0) <= self._max_simulations,
            f"agent {name} is over this server's limit of {self._max_simulations:,} simulations",
        )
        if name == "optimal":  # the time to solve other rules has no useful bound
            preset_keys = (get_ruleset(game, preset).key for preset in list_presets(game) if preset == SOLVABLE_PRESET)
            require(ruleset.key in preset_keys, "optimal is served only under the rules of the preset tiny")
        return _load_shipped_agent(name, game, ruleset if name in RULE_DEPENDENT_NAMES else None)


@lru_cache(maxsize=CACHED_AGENT_COUNT)
def _load_shipped_agent(name: str, game: str, ruleset: Ruleset | None) -> rk.Agent:
    return load(name, game, None if ruleset is None else ruleset.rules)
