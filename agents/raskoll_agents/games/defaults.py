"""The tuned defaults of the built-in games. Each search budget takes 5 to 20 ms a decision."""

from raskoll_agents.games.interface import GameDefaults
from raskoll_agents.games.local_grid_features import LocalGridFeatures

# Return variance is high in Skull-Bash, so larger updates degrade the initial policy.
SKULL_BASH_WARM_START_SETTINGS = {
    "n_steps": 64,
    "muon": False,
    "learning_rate": 3e-4,
    "gae_lambda": 0.75,
    "ent_coef": 0.02,
    "vf_coef": 2.0,
    "anchor_coef": 0.03,
}
RACE_SEARCH_SETTINGS = {"simulations": 250, "base_depth": -2.0, "depth_per_doubling": 3.0, "margin": 0.002}
SKIRMISH_TD_SETTINGS = {"hidden": [64, 32], "batch_size": 256, "td_lambda": 0.8, "min_probability": 0.03}
# A race decision has many successors, so its samples are costly and are used twice.
RACE_TD_SETTINGS = SKIRMISH_TD_SETTINGS | {"n_steps": 8, "n_epochs": 2, "temperature": 0.001, "min_probability": 0.1}

GAME_DEFAULTS = {
    "pit_brawl": GameDefaults(
        {"simulations": 5000, "base_depth": -2.4, "depth_per_doubling": 0.8, "playout_cost": 1000},
        SKULL_BASH_WARM_START_SETTINGS,
        LocalGridFeatures,
    ),
    "league": GameDefaults(
        {"simulations": 2500, "base_depth": -1.7, "depth_per_doubling": 0.6, "margin": 0.012, "playout_cost": 1000},
        SKULL_BASH_WARM_START_SETTINGS,
        LocalGridFeatures,
    ),
    "race": GameDefaults(RACE_SEARCH_SETTINGS, td_settings=RACE_TD_SETTINGS),
    "skirmish": GameDefaults(
        {"simulations": 2000, "base_depth": -1.0, "depth_per_doubling": 0.8}, td_settings=SKIRMISH_TD_SETTINGS
    ),
    "campaign": GameDefaults(
        RACE_SEARCH_SETTINGS | {"margin": 0.001, "prior_deviation": 0.1, "playout_cost": 200},
        td_settings=RACE_TD_SETTINGS | {"temperature": 0.0003, "td_lambda": 0.85, "epsilon": 0.002},
    ),
}


def get_game_defaults(game: str) -> GameDefaults:
    """Return the overrides for `game`, which are empty for a game that is not built in."""
    return GAME_DEFAULTS.get(game, GameDefaults())
