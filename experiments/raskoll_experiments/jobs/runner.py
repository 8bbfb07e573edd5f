"""The job runner: it reuses stored results, distributes the other jobs, and stores their results."""

import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, Protocol, Self

from raskoll_env.core.runtime.threads import count_usable_cores
from raskoll_env.core.serialization.files import PathLike, expand_user
from raskoll_env.core.validation import arguments
from raskoll_experiments.diagnostics import warn_ineffective_option
from raskoll_experiments.jobs.process_pool import ProcessPool
from raskoll_experiments.jobs.store import JobOutput, Result, ResultStore, decode_output
from raskoll_experiments.jobs.tasks import Job, JobFunction, Task, build_tasks, execute_task, warm_up_agent
from raskoll_experiments.terminal import create_progress_bar, escape_control_characters, print_message, stderr_console

MAX_WORKERS = 1024
PROGRESS_LOG_INTERVAL_SECONDS = 30  # when stderr is not a terminal


class WorkerPool(Protocol):
    """The interface of `ProcessPool` and `Cluster`."""

    def run_tasks(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, bytes]]: ...

    def close(self) -> None: ...


class Runner:
    """Runs jobs in local worker processes or on Ray. Use it as a context manager, which stops the workers.

    Args:
        folder: A directory in whose `jobs` subdirectory each result is stored, and from which it is reused.
        ray: `"local"`, `"auto"` or `HOST:PORT`, to run on Ray.
        workers: The number of local processes, by default one per CPU core. With 1, jobs run in this process.
        progress: Whether to report progress on stderr.

    Attributes:
        computed: The number of jobs that have been run.
        reused: The number of stored results that have been reused.
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        ray: str | None = None,
        workers: int | None = None,
        *,
        progress: bool = True,
    ) -> None:
        self.workers = arguments.validate_integer(
            count_usable_cores() if workers is None else workers, "workers", 1, MAX_WORKERS
        )
        self.ray, self.progress = ray, progress
        if ray is not None:
            _import_cluster_module().parse_address(ray)
            if ray != "local" and workers is not None:
                warn_ineffective_option("workers", f"the Ray cluster at {ray} runs one job on each of its CPUs")
        self.computed = self.reused = 0
        self._store = None if folder is None else ResultStore(expand_user(folder) / "jobs")
        self._seed: int | None = None
        self._pool: WorkerPool | None = None
        self._warmed_up_agents = set[tuple[str, str | None]]()  # (game, agent) pairs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the workers, and cancel any pending jobs."""
        if self._pool is not None:
            worker_pool, self._pool = self._pool, None
            worker_pool.close()

    def seed(self, seed: int | None = None) -> int:
        """Choose the seed of the work, which the next `map` stores.

        Args:
            seed: An explicit seed, or `None`.

        Returns:
            `seed` if it is given; otherwise the stored seed, so that the work resumes; otherwise a random seed.
        """
        if seed is None and self._store is not None:
            seed = self._store.read_seed()
        self._seed = arguments.resolve_seed(seed)
        return self._seed

    def map(self, function: JobFunction, jobs: Sequence[Job], description: str) -> list[Result]:
        """Call `function` on each job that has no stored result.

        Raskoll warnings from the jobs are emitted again in this process, also for stored results.

        Args:
            function: A module-level function from a job to a dict of NumPy arrays and JSON values. It must use one
                thread, and depend only on its job.
            jobs: JSON-compatible mappings, such as those from `job_for`.
            description: The label of the progress bar.

        Returns:
            The result of each job, in the order of `jobs`.
        """
        self._warm_up_agents(jobs)
        tasks = build_tasks(function, jobs)
        tasks_by_key = {task.key: task for task in tasks}
        results_by_key: dict[str, Result] = {}

        def collect_output(task_key: str, job_output: JobOutput) -> None:
            results_by_key[task_key] = job_output.result
            for warning in job_output.warnings:
                warnings.warn(warning, stacklevel=1)

        if result_store := self._store:
            result_store.prepare(self._seed)  # after validation, so that a rejected command writes nothing
            for task_key in tasks_by_key:
                if job_output := result_store.get(task_key):
                    collect_output(task_key, job_output)
        self.reused += len(results_by_key)
        pending_tasks = [task for task_key, task in tasks_by_key.items() if task_key not in results_by_key]
        progress_tracker = _track_progress(
            description, len(results_by_key), len(tasks_by_key), self.progress and bool(pending_tasks)
        )
        with progress_tracker as advance_progress, closing(self._run_tasks(pending_tasks)) as completed_tasks:
            for task, encoded_output in completed_tasks:
                if result_store:
                    result_store.put(task.key, encoded_output)
                collect_output(task.key, decode_output(task.key, encoded_output))
                self.computed += 1
                advance_progress()
        return [results_by_key[task.key] for task in tasks]

    def _warm_up_agents(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            for agent in (job.get("agents") or [None]) if "game" in job else ():
                if (job["game"], agent) not in self._warmed_up_agents:
                    warm_up_agent(job, agent)
                    self._warmed_up_agents.add((job["game"], agent))

    def _run_tasks(self, tasks: Sequence[Task]) -> Generator[tuple[Task, bytes], None, None]:
        if not tasks or (self.ray is None and min(self.workers, len(tasks)) == 1):
            yield from ((task, execute_task(task)) for task in tasks)
            return
        self._pool = self._pool or self._start_pool()
        try:
            yield from self._pool.run_tasks(tasks)
        except BaseException:
            self.close()
            raise

    def _start_pool(self) -> WorkerPool:
        if self.ray is None:
            return ProcessPool(self.workers)
        return _import_cluster_module().Cluster(self.ray, self.workers)  # type: ignore[no-any-return]


@contextmanager
def _track_progress(
    description: str, completed_count: int, total_count: int, is_enabled: bool
) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each job, which updates a progress bar or logs a periodic line."""
    if not is_enabled:
        yield lambda: None
        return
    if completed_count:
        print_message(f"{description}: {completed_count:,} of {total_count:,} jobs are done already")
    last_log_time = time.monotonic()
    with create_progress_bar() as progress_bar:
        task_id = progress_bar.add_task(
            escape_control_characters(description), total=total_count, completed=completed_count
        )

        def advance_progress() -> None:
            nonlocal completed_count, last_log_time
            completed_count += 1
            progress_bar.advance(task_id)
            if not stderr_console.is_terminal and time.monotonic() > last_log_time + PROGRESS_LOG_INTERVAL_SECONDS:
                print_message(f"{description}: {completed_count:,} of {total_count:,} jobs")
                last_log_time = time.monotonic()

        yield advance_progress


def _import_cluster_module() -> Any:
    from raskoll_experiments.jobs import cluster  # needs the `ray` extra, and is slow to import

    return cluster
