"""Job descriptions, and the tasks that carry them to workers."""

import hashlib
import json
import os
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import raskoll_agents
import raskoll_env as rk
from raskoll_env.core.rules.game_spec import GAME_SPECS, get_spec
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_env.core.serialization.files import PathLike
from raskoll_env.core.validation.models import validate_model
from raskoll_experiments.diagnostics import find_user_location, format_error, intercept_warnings
from raskoll_experiments.jobs import fingerprints
from raskoll_experiments.jobs.file_tracking import get_data_files, track_data_files
from raskoll_experiments.jobs.store import JobOutput, Result, encode_output
from raskoll_experiments.user_games import find_game_import_path, import_game

type Job = Mapping[str, Any]
"""JSON-compatible data. The runner reads the optional keys `game`, `rules` and `agents`, which `job_for` sets."""

type JobFunction = Callable[[Any], Result]


def job_for(game: str, rules: RulesLike, agents: Iterable[PathLike], **details: Any) -> Job:
    """Build a job that plays a game.

    Args:
        game: The name of a registered game.
        rules: Anything that `load_rules` accepts. The job holds the complete rules, so any edit changes its hash.
        agents: The names of all the agents that the job loads. Their files are part of its hash.
        **details: More JSON-compatible keys for the job's function, such as `seed`.

    Returns:
        A mapping with the keys `game`, `rules`, `agents` and those of `details`.
    """
    complete_rules = json.loads(get_ruleset(game, rules).rules_json)
    return {"game": game, "rules": complete_rules, "agents": [os.fspath(agent) for agent in agents], **details}


def rules_of(job: Job) -> rk.Rules:
    """Return the validated rules of a `job` that `job_for` built."""
    return validate_model(get_spec(job["game"]).schema, job.get("rules", {}), "a job's rules, which `job_for` fills in")


def seed_for(seed: int, *purpose: str | int) -> int:
    """Derive an independent seed for one part of the work.

    Args:
        seed: The seed of the whole work.
        *purpose: Labels that identify the part.

    Returns:
        A 52-bit seed.
    """
    return int(_hash_json([seed, *purpose])[:13], 16)


def _hash_json(json_value: Any) -> str:
    return hashlib.sha256(json.dumps(json_value).encode()).hexdigest()


@dataclass(frozen=True)
class Task:
    """A job as it is sent to a worker.

    Attributes:
        function: The module-level function to call.
        job_json: The job as JSON, so that `function` gets the same types in any process.
        key: The hash under which the result is stored.
        raskoll_hash: The hash of Raskoll's source, which the worker's must match.
        library_versions: The version of each library, which the worker's must match where it has the library.
        agent_hashes: The hash of each agent's files, which the worker's must match.
        game_import_path: `module:name` of a user's game, which the worker registers.
        working_directory: The directory that relative paths start from.
    """

    function: JobFunction
    job_json: str
    key: str
    raskoll_hash: str
    library_versions: dict[str, str]
    agent_hashes: dict[str, str]
    game_import_path: str | None
    working_directory: Path


def build_tasks(function: JobFunction, jobs: Sequence[Job]) -> list[Task]:
    """Return a task for each job. Its key covers the job, `function`, the agents, the game and the libraries."""
    if "<" in function.__qualname__:
        raise TypeError(f"workers need a module-level function, not {function.__qualname__}")
    raskoll_hash = fingerprints.hash_raskoll()
    function_id = [function.__module__, function.__qualname__, fingerprints.hash_module(function.__module__)]
    agent_hashes = {name: fingerprints.hash_agent(name) for name in {name for job in jobs for name in _get_agents(job)}}
    game_paths = {game: find_game_import_path(game) for game in {job["game"] for job in jobs if "game" in job}}
    game_modules = {game: _get_game_modules(game, path) for game, path in game_paths.items()}
    game_hashes = {
        game: list(map(fingerprints.hash_module, module_names)) for game, module_names in game_modules.items()
    }

    versions_by_modules: dict[frozenset[str], dict[str, str]] = {}
    tasks = []
    for job in jobs:
        game, job_json = job.get("game"), json.dumps(job)
        agent_modules = filter(None, map(fingerprints.get_module_name, _get_agents(job)))
        module_names = frozenset({function.__module__, *agent_modules, *game_modules.get(game, ())})
        if module_names not in versions_by_modules:
            versions_by_modules[module_names] = fingerprints.get_library_versions(module_names)
        library_versions = versions_by_modules[module_names]
        job_agent_hashes = {name: agent_hashes[name] for name in _get_agents(job)}
        task_key = _hash_json(
            [raskoll_hash, library_versions, function_id, job_json, job_agent_hashes, game_hashes.get(game)]
        )[:32]
        tasks.append(
            Task(
                function,
                job_json,
                task_key,
                raskoll_hash,
                library_versions,
                job_agent_hashes,
                game_paths.get(game),
                Path.cwd(),
            )
        )
    return tasks


def _get_agents(job: Job) -> Sequence[str]:
    return job.get("agents", ())  # type: ignore[no-any-return]


def _get_game_modules(game: str, import_path: str | None) -> list[str]:
    """Return the modules that define a user's game, or none for a built-in game."""
    if game in rk.GAMES or game not in GAME_SPECS:
        return []
    return [GAME_SPECS[game].schema.__module__, *([import_path.partition(":")[0]] if import_path else [])]


def warm_up_agent(job: Job, agent: str | None) -> None:
    """Make one decision with `agent`, which rejects an invalid agent and compiles the kernels that workers load."""
    rules = rules_of(job)
    game = rk.Game(job["game"], rules, seed=0)
    if agent is not None:
        track_data_files([agent])
        game.ask(raskoll_agents.load(agent, job["game"], rules))


def execute_task(task: Task) -> bytes:
    """Run `task` in this process, and return its encoded `JobOutput`."""
    _check_versions(task)
    job, emitted_warnings = json.loads(task.job_json), list[Warning]()
    directory = task.working_directory if task.working_directory.is_dir() else Path.cwd()
    with chdir(directory), intercept_warnings(emitted_warnings.append):
        _check_agent_files(task)
        track_data_files(task.agent_hashes)
        if task.game_import_path and job["game"] not in GAME_SPECS:
            import_game(task.game_import_path)
        agent_modules = filter(None, map(fingerprints.get_module_name, task.agent_hashes))
        fingerprints.check_imported_source([task.function.__module__, *agent_modules])
        job_result = task.function(job)
        _check_agent_files(task)  # a run that is still training may have been saved during the job
    return encode_output(task.key, JobOutput(job_result, emitted_warnings, get_data_files(task.agent_hashes)))


def execute_task_in_worker(task: Task) -> bytes:
    """Run `task`, and prepare any exception for pickling, which drops its traceback and its cause."""
    try:
        return execute_task(task)
    except Exception as error:
        if location := find_user_location(error):
            error.add_note(location)
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:  # the parent process would report only that the worker died
            raise ValueError(f"{type(error).__name__}: {format_error(error)}") from error
        raise


def _check_versions(task: Task) -> None:
    if fingerprints.hash_raskoll() != task.raskoll_hash:
        raise ValueError(
            "a worker has another version of Raskoll; install the same version on every node, "
            "and do not edit it while jobs run"
        )
    for library, expected_version in task.library_versions.items():
        if (version := fingerprints.get_library_version(library)) not in (None, expected_version):
            raise ValueError(
                f"a worker has {library} {version}, but the job needs {expected_version}; "
                "install the same version on every node"
            )


def _check_agent_files(task: Task) -> None:
    for name, expected_hash in task.agent_hashes.items():
        if fingerprints.hash_agent(name) != expected_hash:
            raise ValueError(
                f"agent {name}: its files are different or missing in a worker. They must not change while "
                "jobs run, and every node of a cluster needs them at the same path"
            )
