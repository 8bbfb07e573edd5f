"""The cases of the speed benchmark."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from benchmarks import agents, interfaces, storage
from benchmarks.interfaces import Workload
from raskoll_env.core.rules.game_spec import get_spec

PGX = "Pgx's Connect Four"
PETTINGZOO = "PettingZoo's Connect Four"
BATCH = "Batch of 4,096"
LARGE_BATCH = "Batch of 262,144"
DEFAULT_VECTOR_ENV = "Default make_vec of 256"
AEC_ENV = "PettingZoo AEC"

INTERFACE_TABLE = "Steps a second"
OPPONENT_TABLE = "Learner's steps a second in 256 games, by opponent"
DECISION_TABLE = "Decisions a second, one game at a time"
STORAGE_TABLE = "Rate a second"
THREAD_TABLE = "Steps a second, by threads"

OPPONENT_NAMES = ("random", "scripted", "pretrained", "easy", "medium", "hard", "expert")

# Trained policies play only under rules that keep the shapes of the spaces.
_PIT_CHANGES, _LARGE_PIT = {"fumble": "bounce", "guard_after_move": True}, {"width": 21, "length": 31, "team_size": 11}
SAME_SHAPE_RULES: dict[str, Mapping[str, Any]] = {
    "pit_brawl": _PIT_CHANGES | {"move": 7},
    "league": _PIT_CHANGES,
    "race": {"track": "random", "loadout": "random"},
    "skirmish": {"loadout": "random"},
    "campaign": {"loadout": "shop"},
}
NON_DEFAULT_RULES: dict[str, Mapping[str, Any]] = {
    "pit_brawl": _LARGE_PIT,
    "league": _LARGE_PIT,
    "race": {**SAME_SHAPE_RULES["race"], "players": 8},
    "skirmish": {**SAME_SHAPE_RULES["skirmish"], "players": 4},
    "campaign": {**SAME_SHAPE_RULES["campaign"], "players": 3},
}


class BenchmarkCase(NamedTuple):
    """A workload to time, and its row in the report."""

    table: str
    label: str
    create_workload: Callable[[], Workload]
    baseline: str | None = None  # for a row of the table of ratios: a peer, or another label in this table


def list_interface_cases(game: str) -> Iterator[BenchmarkCase]:
    """Yield the cases of `game` whose timings are interleaved with the peers'."""
    run_batch, create_case = partial(interfaces.run_batch, game), partial(BenchmarkCase, INTERFACE_TABLE)
    yield create_case(DEFAULT_VECTOR_ENV, partial(interfaces.run_default_vector_env, game, 256), PGX)
    yield create_case(BATCH, partial(run_batch, 4096), PGX)
    yield create_case("Batch of 1", partial(run_batch, 1))
    yield create_case("Batch of 64", partial(run_batch, 64))
    yield create_case(f"{BATCH}, other rules", partial(run_batch, 4096, rules=NON_DEFAULT_RULES[game]))
    if "planes" in get_spec(game).observation_styles:
        run_planes = partial(run_batch, observation="planes")
        yield create_case("Planes, batch of 1", partial(run_planes, 1))
        yield create_case("Planes, batch of 4,096", partial(run_planes, 4096))
        yield create_case(
            "Planes, batch of 4,096, other rules", partial(run_planes, 4096, rules=NON_DEFAULT_RULES[game])
        )
    for num_envs in (1, 64, 4096):
        yield create_case(f"Scripted, batch of {num_envs:,}", partial(run_batch, num_envs, scripted=True))
    yield create_case("Gymnasium vector of 1,024", partial(interfaces.run_gym_vector_env, game, 1024), BATCH)
    yield create_case("SB3 VecEnv of 1,024", partial(interfaces.run_sb3_vec_env, game, 1024, "random"), BATCH)
    yield create_case(AEC_ENV, partial(interfaces.run_aec_env, game), PETTINGZOO)
    yield create_case("PettingZoo Parallel", partial(interfaces.run_parallel_env, game))
    yield create_case("Gymnasium Env", partial(interfaces.run_gym_env, game))
    yield create_case("Game.copy, then step", partial(interfaces.run_copy_and_step, game))


def list_feature_cases(game: str) -> Iterator[BenchmarkCase]:
    """Yield the cases of `game` for each agent and each stored format, under the rulebook and under other rules."""
    agent_rules = {"": None, ", edited rules": SAME_SHAPE_RULES[game]}
    for (suffix, rules), name in product(agent_rules.items(), OPPONENT_NAMES):
        yield BenchmarkCase(OPPONENT_TABLE, name + suffix, partial(agents.run_against_opponent, game, name, 256, rules))
    # One step of a vector env against `search` would take several seconds.
    for (suffix, rules), name in product(agent_rules.items(), (*OPPONENT_NAMES, "search")):
        yield BenchmarkCase(DECISION_TABLE, name + suffix, partial(agents.run_single_decisions, game, name, rules))
    storage_workloads: dict[str, Callable[..., Workload]] = {
        "Games started from a mapping of rules": storage.run_rule_loading,
        "Games saved and loaded": storage.run_save_and_load,
        "Positions drawn as SVG": storage.run_svg_rendering,
        "Replay steps recorded": storage.run_replay_recording,
        "Replay steps saved and loaded": storage.run_replay_save_and_load,
        "Replay steps simulated": storage.run_replay_simulation,
        "Dataset steps, 1 episode": partial(storage.run_dataset_writing, episode_count=1),
        "Dataset steps, 32 episodes": partial(storage.run_dataset_writing, episode_count=32),
    }
    for label, run_workload in storage_workloads.items():
        for suffix, rules in (("", None), (", other rules", NON_DEFAULT_RULES[game])):
            yield BenchmarkCase(STORAGE_TABLE, label + suffix, partial(run_workload, game, rules=rules))


def list_thread_cases(game: str, include_large_batch: bool) -> Iterator[list[BenchmarkCase]]:
    """Yield pairs of cases of `game`, on one thread and on two. A large batch takes gigabytes of memory."""
    workloads: dict[str, Callable[..., Workload]] = {
        BATCH: partial(interfaces.run_batch, game, 4096),
        "expert, batch of 256": partial(agents.run_batch_decisions, game, "expert", 256),
    }
    if include_large_batch:
        workloads[LARGE_BATCH] = partial(interfaces.run_batch, game, 262_144)
    for label, run_workload in workloads.items():
        yield [
            BenchmarkCase(THREAD_TABLE, label, partial(run_workload, threads=1)),
            BenchmarkCase(THREAD_TABLE, f"{label}, 2 threads", partial(run_workload, threads=2), label),
        ]
    run_default_env = partial(interfaces.run_default_vector_env, game, 256)
    yield [BenchmarkCase(THREAD_TABLE, f"{DEFAULT_VECTOR_ENV}, all cores", run_default_env)]
