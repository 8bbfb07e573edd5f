"""Workloads that write and read rules, saved games, replays and datasets."""

import json
from collections.abc import Callable
from functools import cache
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import raskoll_env as rk
from benchmarks.interfaces import Workload, list_midgame_games
from raskoll_experiments.datasets.making import write_dataset

MAX_REPLAY_STEPS = 300  # of a game's first steps, as a whole campaign would take seconds


def run_rule_loading(game: str, rules: Any = None) -> Workload:
    """Validate a mapping of rule changes, and start a game under it."""
    while True:
        rk.Game(game, rules or {}, seed=0)
        yield 1, 0


def run_save_and_load(game: str, rules: Any = None) -> Workload:
    """Save a game to a file, and load it."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "game.json")
        for position in cycle(list_midgame_games(game, rules)):
            position.save(path)
            rk.Game.load(path)
            yield 1, 0


def run_svg_rendering(game: str, rules: Any = None) -> Workload:
    """Draw positions as SVG."""
    for position in cycle(list_midgame_games(game, rules)):
        position.svg()
        yield 1, 0


@cache
def _record_replay(game: str, rules_json: str) -> tuple[rk.Game, list[int], rk.Replay]:
    """Return a new game, the scripted bot's first actions in it, and their replay."""
    start = rk.Game(game, json.loads(rules_json), seed=0)
    position, actions = start.copy(), list[int]()
    while not position.done and len(actions) < MAX_REPLAY_STEPS:
        actions.append(position.ask("scripted"))
        position.step(actions[-1])
    return start, actions, rk.Replay.record(start, actions)


def _repeat_operation(operation: Callable[[], object], step_count: int) -> Workload:
    while True:
        operation()
        yield step_count, 0


def run_replay_recording(game: str, rules: Any = None) -> Workload:
    """Record a replay from its actions."""
    start, actions, _ = _record_replay(game, json.dumps(rules))
    return _repeat_operation(lambda: rk.Replay.record(start, actions), len(actions))


def run_replay_simulation(game: str, rules: Any = None) -> Workload:
    """Simulate a replay again, which verifies each step."""
    _, actions, replay = _record_replay(game, json.dumps(rules))
    return _repeat_operation(replay.simulate, len(actions))


def run_replay_save_and_load(game: str, rules: Any = None) -> Workload:
    """Save a replay to a file, and load it."""
    _, actions, replay = _record_replay(game, json.dumps(rules))
    with TemporaryDirectory() as directory:
        path = Path(directory, "replay.json")
        while True:
            replay.save(path)
            rk.Replay.load(path)
            yield len(actions), 0


def run_dataset_writing(game: str, episode_count: int, rules: Any = None) -> Workload:
    """Write datasets of `episode_count` episodes, with the default agent and opponent."""
    for seed in count():
        with TemporaryDirectory() as directory:
            dataset = write_dataset(game, episodes=episode_count, rules=rules, seed=seed, out=directory)
        yield dataset.summary.steps, episode_count
