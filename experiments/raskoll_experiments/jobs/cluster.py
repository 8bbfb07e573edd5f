"""Workers on a Ray cluster."""

import logging
import os
import re
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any
from unittest.mock import patch

from raskoll_env.core.validation.extras import require_extra
from raskoll_experiments.jobs.process_pool import SINGLE_THREAD_VARIABLES, override_environment
from raskoll_experiments.jobs.tasks import Task, execute_task_in_worker

with require_extra("ray"):
    import ray
    from ray._private import ray_constants
    from ray._private.node import Node

MAX_RETRIES = 3  # of a job whose worker dies
CONNECT_TIMEOUT_SECONDS = 10
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
LOCAL_NODE_OPTIONS: dict[str, Any] = {
    "num_gpus": 0,
    "resources": {"TPU": 0},  # TPU detection would query a cloud metadata server
    "include_dashboard": False,
    "object_store_memory": 256 * 2**20,
}
LOGGING_OPTIONS: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def restrict_to_loopback() -> Iterator[None]:
    """Make the nodes that start in this block with `LOCAL_NODE_OPTIONS` use only the loopback interface.

    Ray has no public options for this. `patch.object` raises if the private attributes are renamed.
    """
    environment_variables = {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        override_environment(environment_variables),
        # Otherwise Ray replaces 127.0.0.1 with the address of its route to a public DNS server.
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # The API server probes three cloud metadata services, even with the dashboard and usage reports off.
        patch.object(Node, "start_api_server"),
    ):
        yield


def parse_address(address: str) -> tuple[str, int] | None:
    """Return the host and port of `HOST:PORT`, or `None` for `local` and `auto`. Raises `ValueError` otherwise."""
    if address in ("local", "auto"):
        return None
    address_match = re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)
    if not (address_match and 0 < int(address_match[2]) < 2**16):
        raise ValueError(f"a Ray address is local, auto or HOST:PORT, not {address!r:.80}")
    return address_match[1], int(address_match[2])


class Cluster:
    """A connection to Ray, with Ray's own authentication settings.

    Args:
        address: `"local"` to start a node on loopback, which `close` stops; `"auto"`; or the head's `HOST:PORT`.
        workers: The CPU count of a `"local"` node.

    Raises:
        ConnectionError: If no cluster answers at `address`, or the cluster rejects the authentication token.
    """

    def __init__(self, address: str, workers: int) -> None:
        with ExitStack() as stack:
            if not ray.is_initialized():
                _connect(address, workers, stack)
            elif address != "auto":
                raise ValueError('this program is connected to Ray already; use the address "auto"')
            self._cleanup = stack.pop_all()
        self._remote_function = ray.remote(num_cpus=1, max_retries=MAX_RETRIES)(execute_task_in_worker)

    def run_tasks(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, bytes]]:
        """Yield each task with its encoded output, in order of completion."""
        pending_tasks = {self._remote_function.remote(task): task for task in tasks}
        try:
            with redirect_stdout(sys.stderr):  # Ray logs dead workers to stdout, which is for results
                while pending_tasks:
                    (object_ref,), _ = ray.wait(list(pending_tasks))
                    yield pending_tasks.pop(object_ref), ray.get(object_ref)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise ChildProcessError(f"Ray could not finish a job: {error}") from error
        finally:
            for object_ref in pending_tasks:
                ray.cancel(object_ref)

    def close(self) -> None:
        """Disconnect if this object made the connection, and stop a `"local"` node."""
        self._cleanup.close()


def _connect(address: str, worker_count: int, stack: ExitStack) -> None:
    head_address = parse_address(address)
    if head_address is not None:
        try:  # Ray itself would retry for many minutes
            socket.create_connection(head_address, CONNECT_TIMEOUT_SECONDS).close()
        except OSError as error:
            raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from None
    if address == "local" or (head_address is not None and head_address[0] in LOOPBACK_HOSTS):
        stack.enter_context(restrict_to_loopback())
    stack.callback(ray.shutdown)
    if address == "local":
        with override_environment({**SINGLE_THREAD_VARIABLES, "PYTHONPATH": os.pathsep.join(sys.path)}):
            ray.init("local", num_cpus=worker_count, **LOCAL_NODE_OPTIONS, **LOGGING_OPTIONS)
    else:
        ray.init(address, **LOGGING_OPTIONS)
