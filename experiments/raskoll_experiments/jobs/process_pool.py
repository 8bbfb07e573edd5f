"""Worker processes on this machine."""

import multiprocessing
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection
from threading import Thread

from raskoll_experiments.jobs.tasks import Task, execute_task_in_worker

SINGLE_THREAD_VARIABLES = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


@contextmanager
def override_environment(environment_variables: Mapping[str, str]) -> Iterator[None]:
    """Set `environment_variables` for the duration of the block, so that new processes inherit them."""
    previous_values = {name: os.environ[name] for name in environment_variables if name in os.environ}
    os.environ.update(environment_variables)
    try:
        yield
    finally:
        for name in environment_variables:
            os.environ.pop(name, None)
        os.environ.update(previous_values)


class ProcessPool:
    """A pool of `worker_count` processes, which exit as soon as the pool is closed or the parent is killed."""

    def __init__(self, worker_count: int) -> None:
        spawn_context = multiprocessing.get_context("spawn")  # a fork would copy other threads' locks
        self._worker_connection, self._parent_connection = spawn_context.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(
            worker_count, spawn_context, _initialize_worker, (self._worker_connection,)
        )

    def run_tasks(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, bytes]]:
        """Yield each task with its encoded output, in order of completion."""
        try:
            with override_environment(SINGLE_THREAD_VARIABLES):  # `submit` starts the workers
                pending_tasks = {self._executor.submit(execute_task_in_worker, task): task for task in tasks}
            for future in as_completed(pending_tasks):
                yield pending_tasks.pop(future), future.result()
        except BrokenProcessPool:
            raise ChildProcessError(
                "a worker process died: it was killed, ran out of memory, or was started by a "
                'script that lacks `if __name__ == "__main__":`'
            ) from None

    def close(self) -> None:
        """Stop the workers, and cancel the pending tasks."""
        self._parent_connection.close()
        self._executor.shutdown(cancel_futures=True)
        self._worker_connection.close()


def _initialize_worker(connection: Connection) -> None:
    def exit_on_disconnect() -> None:
        multiprocessing.connection.wait([connection])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    Thread(target=exit_on_disconnect, daemon=True).start()
