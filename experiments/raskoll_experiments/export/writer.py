"""Writes the files of an export."""

import json
from pathlib import Path

from raskoll_agents.policies.levels import Level
from raskoll_agents.policies.network import LogitPolicy
from raskoll_agents.policies.onnx_policy import describe_spaces
from raskoll_agents.registry import load, match_difficulty, resolve_rules
from raskoll_env.core.rules.loader import RulesLike, export_rules
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_env.core.serialization.files import PathLike
from raskoll_env.core.serialization.output_directory import OutputDirectory
from raskoll_experiments.export.graph import build_model
from raskoll_experiments.export.samples import create_samples

GRAPH_FILE, INTERFACE_FILE, SAMPLES_FILE = "policy.onnx", "interface.json", "samples.json"
INTERFACE_FORMAT, SAMPLES_FORMAT, FORMAT_VERSION = "raskoll-export", "raskoll-export-samples", 1


def export_agent(game: str, agent: PathLike, out: PathLike, *, rules: RulesLike = None) -> Path:
    """Write `policy.onnx`, `interface.json` and `samples.json` for a policy.

    Args:
        game: The game's name.
        agent: `"pretrained"`, the directory of a PPO run or a Stable-Baselines3 zip, at any level such as `easy@`.
        out: The output directory. Only the unedited files of an earlier export are replaced.
        rules: The rules that the graph will play under. For a run directory, the default is the run's own.

    Returns:
        The absolute path of `out`.

    Raises:
        ValueError: The agent is not a policy or cannot play these rules, or a file would be overwritten.
    """
    rules = resolve_rules(game, [agent], rules)
    level = _load_level(agent, game, rules)
    ruleset = get_ruleset(game, rules, level.network.observation)
    interface = {
        "format": INTERFACE_FORMAT,
        "format_version": FORMAT_VERSION,
        "game": game,
        "game_version": ruleset.spec.version,
        "is_deterministic": not level.rank_decay,
        "feature_shape": ruleset.shape,
        **describe_spaces(ruleset),
        "rules": export_rules(game, rules),
    }
    # The directory's manifest identifies earlier outputs, so no file is recognized by its content.
    file_recognizers = dict.fromkeys((GRAPH_FILE, INTERFACE_FILE, SAMPLES_FILE), lambda content: False)
    with OutputDirectory(out, file_recognizers) as directory:
        model = build_model(level.network, ruleset, level.rank_decay)
        samples = {
            "format": SAMPLES_FORMAT,
            "format_version": FORMAT_VERSION,
            "samples": create_samples(level, ruleset),
        }
        directory.write(GRAPH_FILE, model.SerializeToString())
        directory.write(INTERFACE_FILE, json.dumps(interface, indent=2) + "\n")
        directory.write(SAMPLES_FILE, json.dumps(samples) + "\n")
    return directory.path


def _load_level(agent_name: PathLike, game: str, rules: RulesLike) -> Level:
    """Return the policy `agent_name` as a level, which is at full strength unless the name says otherwise."""
    agent = None if match_difficulty(agent_name) else load(agent_name, game, rules)
    if isinstance(agent, LogitPolicy):
        return Level(agent, rank_decay=0)
    if isinstance(agent, Level):
        return agent
    raise ValueError(
        f"{agent_name} is not a policy network, and needs the simulator or Python to choose its moves; "
        f"call it through `raskoll serve`, or distill it with `raskoll train {game} --imitate {agent_name}`"
    )
