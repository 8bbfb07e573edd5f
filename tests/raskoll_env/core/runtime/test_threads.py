import os
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from raskoll_env.core.runtime import threads

CGROUP_CASES = {
    "no cgroups": (None, {}, 6),
    "v2 unlimited": ("0::/", {"cpu.max": "max 100000"}, 6),
    "v2 fractional quota": ("0::/", {"cpu.max": "150000 100000"}, 2),
    "v2 quota above affinity": ("0::/", {"cpu.max": "900000 100000"}, 6),
    "v2 quota on a parent": ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
    "v1 quota at the mount root": (
        "4:memory:/docker/x\n3:cpu,cpuacct:/docker/x",
        {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
        1,
    ),
    "v1 unlimited": ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 6),
}


@pytest.mark.parametrize(("cgroup_membership", "cgroup_files", "expected"), CGROUP_CASES.values(), ids=CGROUP_CASES)
def test_usable_cores_respect_affinity_and_cgroup_quota(
    tmp_path, monkeypatch, cgroup_membership, cgroup_files, expected
):
    for name, text in (cgroup_files | ({"membership": cgroup_membership} if cgroup_membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(threads, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(threads, "CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    assert threads.count_usable_cores() == expected


@pytest.mark.parametrize(("row_count", "thread_count"), [(0, 2), (1, 4), (3, 2), (5, 8), (1000, 3), (4097, 2)])
def test_chunks_partition_the_rows(row_count, thread_count):
    rows = []
    threads.run_in_threads(lambda chunk: rows.extend(range(row_count)[chunk]), row_count, thread_count)
    assert sorted(rows) == list(range(row_count))


def test_caller_does_not_wait_for_a_worker_that_has_not_started(monkeypatch):
    release_event, thread_ids = threading.Event(), set()
    with ThreadPoolExecutor(1) as busy_pool:
        monkeypatch.setattr(threads, "_get_thread_pool", lambda: busy_pool)
        blocking_future = busy_pool.submit(release_event.wait, 60)
        threads.run_in_threads(lambda _: thread_ids.add(threading.get_ident()), 1000, 2)
        assert not blocking_future.done()
        release_event.set()
    assert thread_ids == {threading.get_ident()}


def test_error_in_a_worker_reaches_the_caller():
    barrier, caller_id = threading.Barrier(2, timeout=60), threading.get_ident()

    def run_chunk(_):
        barrier.wait()
        if threading.get_ident() != caller_id:
            raise KeyError("in the worker")

    with pytest.raises(KeyError, match="in the worker"):
        threads.run_in_threads(run_chunk, 2, 2)


class SimulatedMachine:
    """A clock and a thread pool, on which threads run `speedup` times as fast as one thread."""

    def __init__(self, monkeypatch, row_seconds):
        self.row_seconds, self.speedup, self.time = row_seconds, 2.0, 0.0
        self.scheduler = threads.AdaptiveScheduler(max_thread_count=4)
        monkeypatch.setattr(threads, "time", SimpleNamespace(perf_counter=lambda: self.time))
        monkeypatch.setattr(threads, "_run_chunks", self._run_chunks)

    def _run_chunk(self, chunk):
        self.rows += range(chunk.start, chunk.stop)
        self.time += (chunk.stop - chunk.start) * self.row_seconds

    def _run_chunks(self, run_chunk, chunks, thread_count):
        start_time, self.thread_count = self.time, thread_count
        for chunk in chunks:
            run_chunk(chunk)
        cpu_seconds = self.time - start_time
        self.time = start_time + cpu_seconds / self.speedup
        return cpu_seconds

    def run_task(self, row_count):
        """Return the number of threads that were used."""
        self.rows, self.thread_count = [], 1
        self.scheduler.run_task(self._run_chunk, row_count)
        assert self.rows == list(range(row_count))
        return self.thread_count


@pytest.mark.parametrize(("row_count", "expected"), [(2, 1), (250, 1), (400, 2), (10_000, 4)])
def test_thread_count_follows_the_cost_of_the_task(monkeypatch, row_count, expected):
    machine = SimulatedMachine(monkeypatch, row_seconds=1e-6)
    assert [machine.run_task(row_count) for _ in range(3)] == [expected] * 3


def test_scheduler_backs_off_while_threads_are_slower(monkeypatch):
    machine = SimulatedMachine(monkeypatch, row_seconds=1e-5)
    machine.speedup = 0.25
    for _ in range(1000):
        machine.run_task(100)
    assert machine.time == pytest.approx(1.0, rel=0.03)
    machine.speedup = 2.0
    assert [machine.run_task(100) for _ in range(200)][-20:] == [4] * 20
