import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

import pytest
from filelock import FileLock

import raskoll_env as rk


@pytest.fixture(scope="session")
def run_with_bounds_checks(tmp_path_factory):
    """Yield a callable that runs `function(*args)` in a process whose kernels have bounds checks."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:

        def run_in_process(function, *args):
            return executor.submit(function, *args).result()

        # xdist's workers share this directory, so one compiles and the others load from the cache.
        lock = FileLock(tmp_path_factory.getbasetemp().parent / "compiling.lock")
        with lock, patch.dict(os.environ, NUMBA_BOUNDSCHECK="1"):
            run_in_process(os.getpid)  # starts the process
            for name in rk.GAMES if "PYTEST_XDIST_WORKER" in os.environ else ():
                run_in_process(rk.compile_game, name)
        yield run_in_process
