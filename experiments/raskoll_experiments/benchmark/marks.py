"""The score of `expert` on each task, which reports show as a mark."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from raskoll_agents.registry import EXPERT_DIRECTORY
from raskoll_env.core.serialization.files import write_atomically
from raskoll_env.tasks import Task
from raskoll_experiments.benchmark.evaluation import evaluate
from raskoll_experiments.jobs.fingerprints import hash_agent

MARKS_PATH = Path(__file__).with_name("marks.json")


class ExpertMark(NamedTuple):
    """The normalized `score` of `expert` in a task's first `games` games, with the `expert_hash` of its files."""

    score: float
    games: int
    expert_hash: str


def load_expert_marks() -> dict[str, ExpertMark]:
    """Return the shipped marks, by task label."""
    return {label: ExpertMark(**fields) for label, fields in json.loads(MARKS_PATH.read_text("utf-8")).items()}


def save_expert_marks(marks: Mapping[str, ExpertMark]) -> None:
    """Replace the shipped marks with `marks`, which are keyed by task label."""
    write_atomically(MARKS_PATH, json.dumps({label: mark._asdict() for label, mark in marks.items()}, indent=1) + "\n")


def hash_expert(game: str) -> str:
    """Return a hash of the files of the `expert` for `game`."""
    return hash_agent(str(EXPERT_DIRECTORY / game))[:16]


def measure_expert_mark(task: Task, game_count: int) -> ExpertMark:
    """Evaluate `expert` in the first `game_count` games of `task`."""
    return ExpertMark(round(evaluate(task, "expert", game_count).score, 4), game_count, hash_expert(task.game))
