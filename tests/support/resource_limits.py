"""Calls a function in a child process with limits on memory, CPU time and file size."""

import multiprocessing
import signal
import sys

import psutil
import pytest

if sys.platform == "linux":
    import resource

MEMORY_LIMIT = 1_500_000_000  # bytes, beyond what the imports took
CPU_SECONDS = 30
PRELOADED_MODULES = ["raskoll_experiments.cli.app", "raskoll_experiments.tuning", "tomlkit"]  # slow to import

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="caps on a process")


def run_in_limited_process(function, *args, **kwargs):
    """Return how the call ended: "returned", its exception, or the name of the signal that killed it."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *PRELOADED_MODULES])
    parent_connection, child_connection = context.Pipe()
    child_process = context.Process(target=_call_with_limits, args=(child_connection, function, args, kwargs))
    child_process.start()
    child_process.join()
    return parent_connection.recv() if child_process.exitcode == 0 else signal.Signals(-child_process.exitcode).name


def _set_limit(resource_type, limit_value):
    resource.setrlimit(resource_type, (limit_value, resource.getrlimit(resource_type)[1]))


def _call_with_limits(pipe_connection, function, args, kwargs):
    _set_limit(resource.RLIMIT_CORE, 0)
    _set_limit(resource.RLIMIT_CPU, CPU_SECONDS)
    _set_limit(resource.RLIMIT_AS, psutil.Process().memory_info().vms + MEMORY_LIMIT)
    try:
        function(*args, **kwargs)
        pipe_connection.send("returned")
    except BaseException as error:
        pipe_connection.send(f"{type(error).__name__}: {error!s:.2000}")


def limit_file_size(max_bytes, is_fatal):
    """Make each later write past `max_bytes` fail, or kill the process if `is_fatal` is true."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_fatal else signal.SIG_IGN)
    _set_limit(resource.RLIMIT_FSIZE, max_bytes)
