"""The benchmark tasks. A change to a task, its game or its opponent raises the task's version."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from raskoll_env.core.rules.variants import RuleVariations
from raskoll_env.core.validation.names import format_unknown_name, to_snake_case

NAMESPACE = "raskoll-benchmark"


@dataclass(frozen=True)
class Task:
    """A benchmark task: one seat of a game, with `opponent` in every other seat.

    Attributes:
        name: The key in `TASKS`.
        summary: A one-line description.
        game: The game's name.
        rules: Changes to the game's rulebook.
        budget: The number of decisions that an algorithm may train on.
        seed: The seed of the evaluation games.
        games: The number of evaluation games.
        random_return: The mean return of `random` in those games. The opponent's own is 0, by symmetry.
        vary: The rule values that training games sample.
        unseen: The rule values that replace `vary` in evaluation.
        opponent: The name of the built-in opponent.
        version: The version in `label` and `id`.
    """

    name: str
    summary: str
    game: str
    rules: Mapping[str, Any]
    budget: int
    seed: int
    games: int
    random_return: float
    vary: RuleVariations = field(default_factory=dict)
    unseen: RuleVariations = field(default_factory=dict)
    opponent: str = "scripted"
    version: int = 0

    @property
    def label(self) -> str:
        """The name with its version, such as `tiny-v1`."""
        return f"{self.name}-v{self.version}"

    @property
    def id(self) -> str:
        """The env id for `gymnasium.make` and `gymnasium.make_vec`."""
        return f"{NAMESPACE}/{self.label}"

    @property
    def is_superseded(self) -> bool:
        """Whether the task has a later version."""
        return self.version < TASKS[self.name].version

    @property
    def env_options(self) -> dict[str, Any]:
        """The options that configure a single-agent env as this task."""
        return {
            "game": self.game,
            "rules": self.rules,
            "vary": self.vary,
            "opponent": self.opponent,
        }

    def normalize_return(self, mean_return: float) -> float:
        """Rescale `mean_return` so that `random` scores 0 and the opponent scores 1."""
        return 1 - mean_return / self.random_return


_THREE_A_SIDE = {
    "team_size": 3,
    "width": 7,
    "length": 9,
    "start_rows": 2,
    "move": 3,
    "pass_range": 4,
    "max_rounds": 12,
    "deploy": "random",
}

_TASK_VERSIONS = (
    Task(
        "tiny",
        "A Pit Brawl small enough to solve",
        "pit_brawl",
        {"base": "tiny"},
        budget=2**18,
        seed=7_301_948_265_110,
        games=8192,
        random_return=-0.9857,
    ),
    # With straight moves, `scripted` never passes a Basher that stands in the middle of its goal row.
    Task(
        "tiny",
        "A Pit Brawl small enough to solve",
        "pit_brawl",
        {"base": "tiny", "movement": "legs"},
        budget=2**18,
        seed=6_418_027_395_561,
        games=8192,
        random_return=-0.988,
        version=1,
    ),
    Task(
        "three_a_side",
        "Pit Brawl in a Pit of 7 by 9",
        "pit_brawl",
        _THREE_A_SIDE,
        budget=2**20,
        seed=2_846_017_593_421,
        games=4096,
        random_return=-0.9995,
    ),
    Task(
        "skirmish",
        "Two standard crews on foot",
        "skirmish",
        {},
        budget=2**20,
        seed=9_162_730_458_832,
        games=4096,
        random_return=-1,
    ),
    Task(
        "management",
        "A campaign's shopping, while bots play its games",
        "campaign",
        {"autoplay": True},
        budget=2**18,
        seed=5_019_384_726_643,
        games=1024,
        random_return=-0.5596,
    ),
    # With the rulebook's budget and schedule, buying the first item on offer is half as good as `scripted`.
    Task(
        "management",
        "A campaign's shopping on a low budget, while bots fight its games",
        "campaign",
        {"autoplay": True, "budget": 3, "schedule": ["last_rig", "skirmish"] * 2},
        budget=2**18,
        seed=1_972_546_803_317,
        games=2048,
        random_return=-0.5313,
        version=1,
    ),
    Task(
        "mirror_race",
        "Four like rigs, once round the oval",
        "race",
        {"loadout": "mirror"},
        budget=2**20,
        seed=3_728_651_049_954,
        games=2048,
        random_return=-0.6672,
    ),
    Task(
        "arena",
        "Last Rig Standing, with four like rigs",
        "race",
        {"loadout": "mirror_armed", "mode": "last_rig"},
        budget=2**20,
        seed=8_495_203_617_265,
        games=2048,
        random_return=-0.5037,
    ),
    # Among four rigs, a passive one ranks well because its rivals wreck each other.
    Task(
        "arena",
        "Last Rig Standing, as a duel of like rigs",
        "race",
        {"loadout": "mirror_armed", "mode": "last_rig", "players": 2, "max_rounds": 20},
        budget=2**20,
        seed=4_105_839_276_748,
        games=2048,
        random_return=-0.8701,
        version=1,
    ),
    Task(
        "unseen_rules",
        "Three a side, scored under rule values that training lacks",
        "pit_brawl",
        _THREE_A_SIDE,
        vary={"move": [2, 4], "pass_target": [3, 5], "block_bonus": [0, 2]},
        unseen={"move": [3, 5], "pass_target": [2, 4], "block_bonus": [1, 3]},
        budget=2**20,
        seed=1_637_482_905_576,
        games=4096,
        random_return=-1,
    ),
    Task(
        "unseen_tracks",
        "The mirror race on three tracks, scored on generated ones",
        "race",
        {"loadout": "mirror"},
        vary={"track": ["oval", "dogleg", "switchback"]},
        unseen={"track": ["random"]},
        budget=2**20,
        seed=6_270_915_834_187,
        games=2048,
        random_return=-0.7503,
    ),
    Task(
        "pit_brawl",
        "Pit Brawl as printed",
        "pit_brawl",
        {},
        budget=2**23,
        seed=4_953_068_172_398,
        games=2048,
        random_return=-1,
    ),
    Task(
        "league",
        "League Edition as printed, with its draft",
        "league",
        {},
        budget=2**24,
        seed=7_584_129_360_709,
        games=2048,
        random_return=-1,
    ),
)
TASKS = {task.name: task for task in _TASK_VERSIONS}
"""The current version of each benchmark task, by name."""

TASKS_BY_LABEL = {task.label: task for task in _TASK_VERSIONS}
"""Every version of each benchmark task, by label."""


def get_task(name: str) -> Task:
    """Return the task whose label or env id is `name`, or the current version if `name` has none.

    Raises:
        ValueError: If there is no such task.
    """
    task_name = to_snake_case(name.rpartition("/")[2])
    for key, task in (TASKS | TASKS_BY_LABEL).items():
        if task_name == to_snake_case(key):
            return task
    raise ValueError(format_unknown_name("task", name, TASKS))
