"""Trains the `pretrained` policies of the named games, or of all, and installs them in the package.

    python scripts/pretrain.py [GAME ...]

A recipe starts from the installed policy, distils `expert` into it, and finishes with PPO in self-play. Each stage is a
run in runs/pretrained-GAME-STAGE, which is resumed if it exists. The race and the campaign have no recipe, because
distillation did not improve their policies.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

from raskoll_agents import Budget, Run, load
from raskoll_agents.policies.policy_files import save_policy
from raskoll_agents.registry import PRETRAINED_DIRECTORY
from raskoll_env.core.rules.ruleset import get_ruleset

PPO_SETTINGS = {"n_steps": 64, "muon": False, "vf_coef": 2}
UNSHAPED = {"shaping": 0, "gamma": 1, "gae_lambda": 0.75}


class Recipe(NamedTuple):
    """One game's training."""

    imitation_steps: int
    teacher_temperature: float  # about the value that a small mistake loses
    ppo_steps: int
    ppo_settings: dict[str, Any]  # in addition to `PPO_SETTINGS`
    spar: str | None = "scripted"


RECIPES = {
    "pit_brawl": Recipe(
        4_000_000, 0.004, 6_000_000, UNSHAPED | {"learning_rate": 3e-4, "ent_coef": 0.01, "anchor_coef": 0.02}
    ),
    "league": Recipe(
        1_500_000, 0.004, 1_000_000, UNSHAPED | {"learning_rate": 2e-4, "ent_coef": 0.003, "anchor_coef": 0.05}, None
    ),
    "skirmish": Recipe(
        1_500_000,
        0.006,
        24_000_000,
        {"learning_rate": 6e-4, "gae_lambda": 0.85, "ent_coef": 0.02, "anchor_coef": 0.02, "anchor_drift": 3},
    ),
}


def train_stage(game, stage_name, step_count, **options):
    """Run or resume one stage in self-play, and return it. Its last weights are kept, whatever their score."""
    directory = Path("runs", f"pretrained-{game}-{stage_name}")
    if directory.exists():
        run = Run.resume(directory)
    else:
        run = Run(game, Budget(steps=step_count), directory, opponent="self", seed=0, **options)
    print(f"Training {directory}.")
    run.train(curve=False, keep_best=False)
    return run


def pretrain_game(game):
    """Run the recipe for `game`, and install the final policy."""
    recipe = RECIPES[game]
    imitation_settings = {
        "imitation_share": 1,
        "imitation_epochs": 2,
        "imitation_learning_rate": 2e-3,
        "teacher_temperature": recipe.teacher_temperature,
        "n_steps": 32,
        "shaping": 0,
        "gamma": 1,
    }
    imitation_run = train_stage(
        game, "imitation", recipe.imitation_steps, init="pretrained", imitate="expert", settings=imitation_settings
    )
    ppo_options = {"init": imitation_run.directory, "spar": recipe.spar, "settings": PPO_SETTINGS | recipe.ppo_settings}
    run = train_stage(game, "ppo", recipe.ppo_steps, **ppo_options)
    network = load(run.directory, game)
    varied_rules = network.rule_check.coverage.varied_rules
    ruleset = get_ruleset(game, run.rules)
    save_policy(PRETRAINED_DIRECTORY / game, network, ruleset, run.summarize(), varied_rules, is_compact=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or RECIPES:
        pretrain_game(name)
