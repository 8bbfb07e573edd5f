"""Whether an experiment adjusts its results for luck, and with which value network."""

from collections.abc import Sequence

from raskoll_agents.evaluation.luck import has_expert
from raskoll_agents.registry import split_agent_name
from raskoll_agents.value.files import is_value_directory
from raskoll_env.core.serialization.files import expand_user

EXPERT_AGENT = "expert"
COSTLY_LUCK_GAMES = ("race", "campaign")  # measuring luck takes longer than the games that it saves a fast agent


def is_search_agent(agent_name: str) -> bool:
    """Return whether `agent_name` is the rollout search, which is far slower than the other agents."""
    return split_agent_name(agent_name)[1].partition("@")[0] == "search"


def find_value_network(agent_name: str) -> str | None:
    """Return the name of the value network that `agent_name` plays by, such as `expert` for `expert@100`, or `None`."""
    base_name = split_agent_name(agent_name)[1]
    return base_name if base_name == EXPERT_AGENT or is_value_directory(expand_user(base_name)) else None


def choose_luck_network(game: str, agent_names: Sequence[str], luck_adjusted: bool | None) -> str | None:
    """Return the value network that measures luck in games between `agent_names`, or `None` for raw results.

    Args:
        game: The game's name.
        agent_names: The agents that play. A lone value agent measures its own luck.
        luck_adjusted: Whether to adjust. `None` adjusts wherever that narrows an interval for the time spent. The
            choice depends on no timing, so a seed gives the same result on any machine.

    Raises:
        ValueError: `luck_adjusted` is true, and there is no value network.
    """
    own_networks = list(filter(None, map(find_value_network, agent_names)))
    shipped_networks = [EXPERT_AGENT] * has_expert(game)
    networks = own_networks + shipped_networks if len(agent_names) == 1 else shipped_networks + own_networks
    if luck_adjusted and not networks:
        raise ValueError(f"luck_adjusted needs a value network, and {game} has no expert; play a td run")
    if luck_adjusted is None:
        has_slow_agent = bool(own_networks) or any(map(is_search_agent, agent_names))
        luck_adjusted = has_slow_agent or (game not in COSTLY_LUCK_GAMES and set(agent_names) != {"random"})
    return networks[0] if luck_adjusted and networks else None
