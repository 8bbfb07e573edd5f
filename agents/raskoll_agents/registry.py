"""Resolves agent names to agents, and to the rules that they play under."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import raskoll_env as rk
from raskoll_agents.importing import IMPORT_PATH, import_agent
from raskoll_agents.policies.calibration import Calibration
from raskoll_agents.policies.calibration_files import find_or_measure_calibration
from raskoll_agents.policies.levels import LEVELS, Level
from raskoll_agents.policies.network import LogitPolicy
from raskoll_agents.policies.onnx_policy import is_onnx_directory, load_onnx_policy, load_onnx_rules
from raskoll_agents.policies.policy_files import load_policy, load_policy_rules
from raskoll_agents.policies.rule_check import RuleCheck
from raskoll_agents.policies.sb3_zip import load_zip
from raskoll_agents.policies.softmax import ActionValueAgent, SoftmaxAgent
from raskoll_agents.search import Search
from raskoll_agents.solver import Optimal, get_game_graph
from raskoll_agents.value.agent import ValueAgent
from raskoll_agents.value.files import is_value_directory, load_value_agent, load_value_rules
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_env.core.runtime.agents import BUILT_IN_AGENTS, resolve_agent
from raskoll_env.core.runtime.monitoring import record_use
from raskoll_env.core.serialization.files import PathLike, expand_user
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.names import format_unknown_name

type AgentLike = PathLike | rk.Agent

PRETRAINED_DIRECTORY = Path(__file__).with_name("pretrained")
EXPERT_DIRECTORY = Path(__file__).with_name("expert")
AGENT_NAMES = (*BUILT_IN_AGENTS, "search", "expert", "optimal", "pretrained", *LEVELS)
DIFFICULTY_NAME = re.compile(r"(-?[0-9]*\.?[0-9]+)@(.*)")  # SCORE@AGENT
# The names that read no path and import no module. Of the agents with action values, only `expert` ships a calibration.
SHIPPED_NAME = re.compile(
    rf"{'|'.join(AGENT_NAMES)}|[0-9]*\.?[0-9]+@expert|(?:expert|search)@(?P<simulations>[0-9]{{1,12}})"
)


def load(name: PathLike, game: str, rules: RulesLike = None) -> rk.Agent:
    """Return the agent with this name.

    A trained policy emits `UnseenRulesWarning` if `rules`, or the rules of a game that it later plays, differ from
    its training rules.

    Args:
        name: A built-in name such as `"scripted"`, `"expert@100"`, `"0.4@expert"` or `"easy@runs/mine"`; a run
            directory; a Stable-Baselines3 zip; or `"module:name"`.
        game: The game that the agent will play.
        rules: The rules that it will play under. For a run directory, the default is the run's own.

    Raises:
        ValueError: The name is unknown, or the agent cannot play `game` under `rules`.
    """
    agent = create_agent(name, game, rules)
    if rules is not None and (rule_check := get_rule_check(agent)):
        rule_check.warn_if_unseen(get_ruleset(game, rules))
    return agent


def load_action_value_agent(name: PathLike, game: str, rules: RulesLike = None) -> ActionValueAgent:
    """Return the agent as `load` does, or raise `ValueError` if it has no `action_values`."""
    if match_difficulty(name) or not isinstance(agent := load(name, game, rules), ActionValueAgent):
        raise ValueError(
            f"a difficulty needs an agent with action_values, such as expert or search, and {name!s:.200} has none; "
            "for a policy, use easy@ or medium@"
        )
    return agent


def load_calibration(name: PathLike, game: str, rules: RulesLike = None) -> Calibration:
    """Return the calibration behind the names `SCORE@name`, whose `min_score` and `max_score` bound `SCORE`.

    If none is stored for this agent and these rules, it emits `CalibrationWarning`, plays 2,000 games and caches the
    result. The arguments are those of `load`.

    Raises:
        ValueError: The agent cannot be loaded, or has no `action_values`.
    """
    return _load_calibrated_agent(name, game, rules)[1]


def _load_calibrated_agent(name: PathLike, game: str, rules: RulesLike) -> tuple[ActionValueAgent, Calibration]:
    agent, ruleset = load_action_value_agent(name, game, rules), get_ruleset(game, resolve_rules(game, [name], rules))
    return agent, find_or_measure_calibration(agent, str(name), ruleset)


def resolve_rules(game: str, agents: Iterable[AgentLike | None], rules: RulesLike = None) -> rk.Rules:
    """Return the rules that `agents` play under.

    Args:
        game: The game to play.
        agents: Agents or their names. Only run directories matter, with or without a level or a difficulty.
        rules: The rules that the user gave, if any.

    Returns:
        `rules` if they are given, else the rules of the first run directory in `agents`, else the rulebook's.
    """
    if rules is None and (directory := find_run_directory(agents)):
        if is_onnx_directory(directory):
            return load_onnx_rules(directory, game)
        return (load_value_rules if is_value_directory(directory) else load_policy_rules)(directory, game)
    return rk.load_rules(game, rules)


def find_run_directory(agents: Iterable[AgentLike | None]) -> Path | None:
    """Return the first run directory that `agents` name, or `None`."""
    for name in agents:
        if isinstance(name, str):
            name = split_agent_name(name)[1]
        if isinstance(name, str | os.PathLike) and name not in ("", *AGENT_NAMES) and expand_user(name).is_dir():
            return expand_user(name)
    return None


def split_agent_name(name: str) -> tuple[str, str, str]:
    """Split `name` into a level or difficulty with its `@`, the base name, and a value network's `@SIMULATIONS`."""
    prefix, separator, base_name = name.partition("@")
    if not (separator and (prefix in LEVELS or match_difficulty(name))):
        prefix, separator, base_name = "", "", name
    if budget_match := _match_search_budget(base_name):
        return prefix + separator, budget_match[1], f"@{budget_match[2]}"
    return prefix + separator, base_name, ""


def resolve_named_agent(agent: AgentLike, game: str, rules: rk.Rules) -> tuple[str, rk.Agent]:
    """Return the display name and the agent for `agent`, which is a name or an agent object."""
    if isinstance(agent, str | os.PathLike):
        return str(agent), load(agent, game, rules)
    return type(agent).__name__, resolve_agent(agent)


def get_rule_check(agent: rk.Agent) -> RuleCheck | None:
    """Return the rule check of a trained agent, at any level or difficulty, or `None` for any other agent."""
    if isinstance(agent, SoftmaxAgent):
        return get_rule_check(agent.agent)
    network = agent.network if isinstance(agent, Level) else agent
    return network.rule_check if isinstance(network, LogitPolicy | ValueAgent) else None


def may_import_code(name: str) -> bool:
    """Return whether `load` may import a module for `name`."""
    return any(map(IMPORT_PATH.fullmatch, name.split("@")))


def create_agent(name: PathLike, game: str, rules: RulesLike) -> rk.Agent:
    """Return the agent as `load` does, but leave any warning about `rules` until the agent plays."""
    rules = None if rules is None else rk.load_rules(game, rules)
    ruleset = get_ruleset(game, rules)
    name_prefix, separator, name_suffix = name.partition("@") if isinstance(name, str) else ("", "", "")
    if name_prefix in BUILT_IN_AGENTS and not separator:
        return BUILT_IN_AGENTS[name_prefix]
    if difficulty_match := match_difficulty(name):
        return _create_weakened_agent(difficulty_match, game, rules)
    if name_prefix == "search":
        return Search.from_name(str(name))
    if budget_match := _match_search_budget(name):
        agent = _load_value_agent(budget_match[1], game)
        with prefix_errors(f"agent {name}"):
            return replace(agent, simulations=int(budget_match[2]))
    if name_prefix == "expert" and separator:
        raise ValueError(f"agent {name}: expected a number of simulations after the @, as in expert@100")
    if name_prefix == "expert":
        return _load_value_agent(name_prefix, game)
    if name_prefix == "optimal" and not separator:
        if rules is not None:
            get_game_graph(ruleset)  # refuses unsolvable rules before any game starts
        return Optimal()
    if name_prefix == "pretrained" and not separator:
        if not (PRETRAINED_DIRECTORY / game).is_dir():
            raise ValueError(f"{game} has no pretrained policy; train one, and name its run directory")
        record_use(None, "pretrained")
        return load_policy(PRETRAINED_DIRECTORY / game, game, rules, name_prefix)
    if name_prefix in LEVELS:
        is_nested = name_suffix.partition("@")[0] in LEVELS
        network = None if is_nested else create_agent(name_suffix if separator else "pretrained", game, rules)
        if isinstance(network, ValueAgent):
            raise ValueError(
                f"{name_prefix}@ takes a policy, and {name_suffix:.200} is a value network; "
                f"give it a score instead, as in 0.3@{name_suffix:.200}"
            )
        if not isinstance(network, LogitPolicy):
            raise ValueError(f"{name_prefix}@ takes pretrained, a run directory or a zip, not {name_suffix:.200}")
        return Level(network, LEVELS[name_prefix])
    path = expand_user(name)
    if name and is_value_directory(path):
        return _load_value_agent(name, game)
    if name and is_onnx_directory(path):
        return load_onnx_policy(path, game, rules)
    if name and path.is_dir():
        if path.resolve().parent == PRETRAINED_DIRECTORY.resolve():
            record_use(None, "pretrained")
        return load_policy(path, game, rules)
    if path.suffix.lower() == ".zip":
        return load_zip(path, ruleset)
    if IMPORT_PATH.fullmatch(str(name)):
        return import_agent(str(name))
    if path.is_file():
        raise ValueError(f"{name} is a file, but not a .zip; name the run directory instead")
    raise ValueError(
        f"{format_unknown_name('agent', str(name), AGENT_NAMES)} (or a run directory, a .zip or module:name)"
    )


def match_difficulty(name: PathLike) -> re.Match[str] | None:
    """Match `SCORE@AGENT`, unless `name` is a run directory with a search budget."""
    return DIFFICULTY_NAME.fullmatch(name) if isinstance(name, str) and not _match_search_budget(name) else None


def _create_weakened_agent(difficulty_match: re.Match[str], game: str, rules: RulesLike) -> SoftmaxAgent:
    with prefix_errors(f"agent {difficulty_match[0]:.200}"):
        if not 0 <= (score := float(difficulty_match[1])) <= 1:
            raise ValueError(f"the number before the @ is a score against scripted, from 0 to 1, not {score:g}")
        agent, calibration = _load_calibrated_agent(difficulty_match[2], game, rules)
        return calibration.create_agent(agent, score)


def _match_search_budget(name: AgentLike | None) -> re.Match[str] | None:
    """Match `NETWORK@SIMULATIONS`, where the network is `expert` or the directory of a TD run."""
    budget_match = re.fullmatch(r"(.+)@(-?[0-9]{1,12})", name) if isinstance(name, str) else None
    return (
        budget_match
        if budget_match and (budget_match[1] == "expert" or is_value_directory(expand_user(budget_match[1])))
        else None
    )


def _load_value_agent(name: PathLike, game: str) -> ValueAgent:
    directory = EXPERT_DIRECTORY / game if name == "expert" else expand_user(name)
    if not directory.is_dir():
        raise ValueError(f"{game} has no expert; train one with --algorithm td, and name its run directory")
    if directory.resolve().parent == EXPERT_DIRECTORY.resolve():
        record_use(None, "expert")
    return load_value_agent(directory, game, str(name))
