"""Trains the `expert` of each named game, or of all, and installs it in the package.

Each recipe is a sequence of self-play runs in runs/expert-GAME-STAGE, which are resumed if they exist. A run starts
from the one before it, and the expert is the mean of their weights. The campaign starts from the race's and Skirmish's
experts, so train those first.
"""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from campaign_start import merge_networks

import raskoll_env as rk
from raskoll_agents import Budget, Run, load
from raskoll_agents.policies.network import Layer
from raskoll_agents.registry import EXPERT_DIRECTORY
from raskoll_agents.value.agent import ValueAgent
from raskoll_agents.value.files import save_value_agent
from raskoll_agents.value.network import ValueNetwork
from raskoll_env.core.rules.ruleset import get_ruleset


class Stage(NamedTuple):
    """One run of a recipe."""

    steps: int
    settings: dict[str, Any]  # these override the recipe's


class Recipe(NamedTuple):
    """One game's training. A value that is repeated in `vary` is played more often."""

    stages: list[Stage]
    vary: dict[str, list[Any]]
    settings: dict[str, Any]
    min_probability: float  # of the shipped agent, which can afford more branches than training can


def mix_values(usual_value, *rare_values, usual_count=15):
    """Return `usual_count` copies of `usual_value`, and one of each of the `rare_values`."""
    return [usual_value] * usual_count + list(rare_values)


SKULL_BASH_VARIATIONS = {
    "deploy": mix_values("choose", "random", "random", "fixed"),
    "movement": mix_values("legs", "straight"),
    "stunned_contest": mix_values(False, True),
    "free_zones": mix_values(4, 8, usual_count=31),
}
PRESETS = mix_values("rulebook", "balanced", usual_count=3)
# A varied key would override the presets, so the keys that `balanced` sets are varied here.
PIT_BRAWL_EDITS = [
    {"move": 3, "pass_target": 3, "catch_scores": True},
    {"move": 5, "fumble": "bounce"},
    {"move": 7, "pass_target": 5},
    {"move": 8, "guard_after_move": True},
]
SHORT_SCHEDULES = [["race"], ["skirmish"], ["last_rig", "laps"], ["skirmish", "race"]]

RECIPES = {
    "pit_brawl": Recipe(
        [Stage(14_000_000, {}), Stage(8_500_000, {"learning_rate": 8e-4, "scripted_start_probability": 0.35})],
        SKULL_BASH_VARIATIONS
        | {
            "base": 3 * PRESETS + PIT_BRAWL_EDITS,
            "block_bonus": mix_values(1, 0, 2),
            "pass_range": mix_values(6, 4, 8),
            "team_size": mix_values(5, 3, 6, usual_count=14),
        },
        {"learning_rate": 1e-3, "num_envs": 1024, "batch_size": 1024},
        0.004,
    ),
    "league": Recipe(
        [Stage(17_000_000, {}), Stage(10_900_000, {"scripted_start_probability": 0.35})],
        SKULL_BASH_VARIATIONS
        | {
            "base": PRESETS,
            "roster": mix_values("draft", "random", usual_count=5),
            "fumble": mix_values("in_place", "bounce"),
            "grid": mix_values("square", "hex"),
            "guard_after_move": mix_values(False, True),
            "catch_scores": mix_values(False, True),
            "defender_adds_br": mix_values(False, True),
            "max_rounds": mix_values(8, 6, 10),
        },
        {"learning_rate": 1e-3, "num_envs": 1024, "batch_size": 1024, "td_lambda": 0.8},
        0.004,
    ),
    "skirmish": Recipe(
        [Stage(2_200_000, {})],
        {
            "base": PRESETS,
            "players": mix_values(2, 3, 4, 4, usual_count=13),
            "loadout": mix_values("standard", "random", usual_count=3),
            "cover_penalty": mix_values(1, 0, 2),
            "foot_actions": mix_values(2, 1, 3),
            "down_points": mix_values(2, 1, 3),
        },
        {"hidden": [96, 32], "temperature": 0.005},
        0.004,
    ),
    "race": Recipe(
        [Stage(3_000_000, {}), Stage(480_000, {"learning_rate": 3e-4})],
        {
            "base": PRESETS,
            "players": mix_values(4, 2, 2, 2, 3, 3, 6, 8, usual_count=25),
            "loadout": ["mirror"] * 3 + ["stock"] * 3 + ["random", "shop"],
            "track": ["auto", "random"],
            "mode": mix_values("race", "laps", "last_rig", usual_count=10),
            "skid_spin": mix_values(1, 0, 2, usual_count=30),
            "throttle": mix_values("exact", "up_to", usual_count=31),
        },
        {"learning_rate": 1e-3},
        0.03,
    ),
    "campaign": Recipe(
        [Stage(700_000, {}), Stage(220_000, {"learning_rate": 1e-4})],
        {
            "base": PRESETS,
            "players": mix_values(4, 2, 3, usual_count=14),
            "schedule": [rk.load_rules("campaign").model_dump(mode="json")["schedule"]] * 6 + SHORT_SCHEDULES,
        },
        {"learning_rate": 2e-4, "n_epochs": 1, "random_opening_probability": 0.25},
        0.03,
    ),
}


def write_campaign_start(directory):
    """Write to `directory` a campaign network that is made of the race's and Skirmish's experts."""
    start = ValueAgent(merge_networks(*(load("expert", game).evaluator for game in ("race", "skirmish"))))
    save_value_agent(directory, start, get_ruleset("campaign"), {}, {})


def train_stages(game, **options):
    """Return the finished run of each stage of the game's recipe."""
    recipe, runs, initial_directory = RECIPES[game], [], None
    if game == "campaign":
        (initial_directory := Path("runs", "campaign-start")).mkdir(parents=True, exist_ok=True)
        write_campaign_start(initial_directory)
    for index, stage in enumerate(recipe.stages):
        directory, settings = Path("runs", f"expert-{game}-{index + 1}"), recipe.settings | stage.settings
        if directory.exists():
            run = Run.resume(directory, **options)
        else:
            training = {"algorithm": "td", "seed": index, "vary": recipe.vary, "settings": settings}
            run = Run(game, Budget(steps=stage.steps), directory, init=initial_directory, **training, **options)
        run.train(keep_best=False)  # so that scores against `scripted` select nothing
        runs, initial_directory = [*runs, run], directory
    return runs


def average_networks(networks):
    """Return the network whose weights are the mean of those of `networks`, which reduces the noise of each."""
    layers = [
        Layer(*(np.mean(arrays, axis=0) for arrays in zip(*same_layers, strict=True)))
        for same_layers in zip(*(network.layers for network in networks), strict=True)
    ]
    return ValueNetwork(networks[0].inputs, layers)


def install_expert(network, last_run):
    """Store `network` in the package, with the options and the rules of `last_run`."""
    game = last_run.game
    (directory := EXPERT_DIRECTORY / game).mkdir(parents=True, exist_ok=True)
    training = {key: value for key, value in last_run.summarize().items() if key not in ("selection", "vary")}
    varied_rules = load(last_run.directory, game).rule_check.coverage.varied_rules
    agent = ValueAgent(network, RECIPES[game].min_probability)
    save_value_agent(directory, agent, get_ruleset(game), training, varied_rules, is_compact=True)


def main(
    games: Annotated[list[str] | None, typer.Argument(help="The default is every game.")] = None,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    threads: Annotated[int | None, typer.Option(help="The default is every core.")] = None,
) -> None:
    """Train the experts by TD learning, and install them."""
    for game in games or RECIPES:
        runs = train_stages(game, device=device, threads=threads)
        install_expert(average_networks([run.export_network().evaluator for run in runs]), runs[-1])


if __name__ == "__main__":
    typer.run(main)
