"""Data parallelism over a thread pool. The threads of Numba's `parallel=True` would not survive `fork`."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path

MAX_THREADS = 256
DEFAULT_MIN_CHUNK_ROWS = 128
MIN_THREAD_SECONDS = 150e-6  # of work for each thread; several times the latency of waking one
MIN_CHUNK_SECONDS = 60e-6  # of work for each chunk, which takes the GIL once
PROBE_FRACTION = 1 / 64  # of a task's first rows, which are timed before any thread is used
COST_DECAY = 0.75  # the weight that earlier timings keep after each call
MAX_UNTIMED_CALLS = 15  # in a row, while a task is too small for threads
BACKOFF_FACTOR, MAX_BACKOFF_SECONDS = 50, 2.0  # time without threads, for each second that they lost

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")

type ChunkTask = Callable[[slice], None]


def count_usable_cores() -> int:
    """Return how many cores this process may use, given its CPU affinity and its cgroups' CPU quotas, rounded up."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([core_count, *map(math.ceil, _read_cpu_quotas())])


def _read_cpu_quotas() -> Iterator[float]:
    """Yield the quota, in cores, of this process's cgroup and of each ancestor that has one (cgroup v2 or v1)."""
    try:
        memberships = [line.split(":", 2) for line in CGROUP_MEMBERSHIP_FILE.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, cgroup_path in memberships:
        file_names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        for ancestor in (Path(cgroup_path.lstrip("/")), *Path(cgroup_path.lstrip("/")).parents):
            with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                quota_text = " ".join((CGROUP_ROOT / controllers / ancestor / name).read_text() for name in file_names)
                quota, period = map(int, quota_text.split())
                if quota > 0:
                    yield quota / period


@cache
def _get_thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "raskoll")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_thread_pool.cache_clear)  # a child inherits no threads


def _split_rows(row_slice: slice, thread_count: int, min_chunk_rows: int) -> Iterator[slice]:
    """Yield chunks of decreasing size (guided self-scheduling), so that the threads finish together."""
    first_row, end_row = row_slice.start, row_slice.stop
    min_chunk_rows = min(min_chunk_rows, math.ceil((end_row - first_row) / thread_count))
    while first_row < end_row:
        chunk_end = min(first_row + max((end_row - first_row) // (2 * thread_count), min_chunk_rows), end_row)
        yield slice(first_row, chunk_end)
        first_row = chunk_end


def _run_chunks(run_chunk: ChunkTask, chunks: deque[slice], thread_count: int) -> float:
    """Run `chunks` on the calling thread and `thread_count - 1` workers, and return their total CPU seconds."""

    def drain_chunks() -> float:
        start_time = time.thread_time()
        try:
            while chunk := _pop_chunk(chunks):
                run_chunk(chunk)
        finally:
            chunks.clear()  # after an error, the other threads stop too
        return time.thread_time() - start_time

    futures = [_get_thread_pool().submit(drain_chunks) for _ in range(thread_count - 1)]
    try:
        caller_seconds = drain_chunks()
    finally:
        started_futures = [future for future in futures if not future.cancel()]
        wait(started_futures)  # until no worker is writing
    return caller_seconds + sum(future.result() for future in started_futures)


def _pop_chunk(chunks: deque[slice]) -> slice | None:
    try:
        return chunks.popleft()
    except IndexError:
        return None


def run_in_threads(run_chunk: ChunkTask, row_count: int, thread_count: int) -> None:
    """Call `run_chunk` on slices that partition `row_count` rows, on up to `thread_count` threads.

    Each thread takes the next slice when it is free, so the call never waits for a thread that has not started.
    """
    thread_count = min(thread_count, row_count)
    if thread_count <= 1:
        run_chunk(slice(None))
    else:
        chunks = deque(_split_rows(slice(0, row_count), thread_count, DEFAULT_MIN_CHUNK_ROWS))
        _run_chunks(run_chunk, chunks, thread_count)


class AdaptiveScheduler:
    """Runs one recurring task as `run_in_threads` does, on as many threads as its measured cost justifies.

    If a call takes longer than one thread would have, as on a busy machine, later calls use one thread for a while.

    Args:
        max_thread_count: The upper limit on the number of threads.
    """

    def __init__(self, max_thread_count: int) -> None:
        self._max_thread_count = max_thread_count
        self._work_seconds = self._row_count = 0.0  # decayed sums over the earlier calls
        self._backoff_end_time = 0.0
        self._untimed_call_count = 0

    def should_bypass(self, row_count: int) -> bool:
        """Return whether the caller should run a small task directly, which saves the overhead of `run_task`."""
        is_small = row_count * self._work_seconds < MIN_THREAD_SECONDS * self._row_count
        self._untimed_call_count = (self._untimed_call_count + 1) % (MAX_UNTIMED_CALLS + 1)
        return is_small and self._untimed_call_count > 0

    def run_task(self, run_chunk: ChunkTask, row_count: int) -> None:
        """Call `run_chunk` on slices that partition `row_count` rows, of which there must be at least one."""
        first_row = 0
        if not self._row_count:
            first_row = math.ceil(row_count * PROBE_FRACTION)
            self._run_serially(run_chunk, slice(0, first_row))
        row_slice, row_seconds = slice(first_row, row_count), self._work_seconds / self._row_count
        remaining_count = row_count - first_row
        thread_count = min(self._max_thread_count, remaining_count, remaining_count * row_seconds // MIN_THREAD_SECONDS)
        if thread_count > 1 and time.perf_counter() >= self._backoff_end_time:
            self._run_threaded(run_chunk, row_slice, int(thread_count), math.ceil(MIN_CHUNK_SECONDS / row_seconds))
        elif remaining_count:
            self._run_serially(run_chunk, row_slice)

    def _run_serially(self, run_chunk: ChunkTask, row_slice: slice) -> None:
        start_time = time.perf_counter()  # some systems count a thread's CPU time only in ticks of 10 ms or more
        run_chunk(row_slice)
        self._record_cost(time.perf_counter() - start_time, row_slice)

    def _run_threaded(self, run_chunk: ChunkTask, row_slice: slice, thread_count: int, min_chunk_rows: int) -> None:
        start_time = time.perf_counter()
        cpu_seconds = _run_chunks(run_chunk, deque(_split_rows(row_slice, thread_count, min_chunk_rows)), thread_count)
        end_time = time.perf_counter()
        lost_seconds = end_time - start_time - cpu_seconds
        self._backoff_end_time = end_time + min(BACKOFF_FACTOR * lost_seconds, MAX_BACKOFF_SECONDS)
        self._record_cost(cpu_seconds, row_slice)

    def _record_cost(self, work_seconds: float, row_slice: slice) -> None:
        self._work_seconds = COST_DECAY * self._work_seconds + work_seconds
        self._row_count = COST_DECAY * self._row_count + row_slice.stop - row_slice.start
