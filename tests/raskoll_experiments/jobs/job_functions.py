"""Job functions, in a module that workers can import quickly."""

import os
import signal
import time
from pathlib import Path

import numpy as np

import raskoll_agents
from raskoll_experiments.jobs import rules_of


def compute_square(job):
    if job["number"] < 0:
        raise ValueError("no negative numbers")
    number = np.int64(job["number"])
    return {"square": number**2, "more": {"range": np.arange(number, dtype=np.int8)}}


def play_match(job):
    match_result = raskoll_agents.match(
        job["game"], job["agents"], 32, rules=rules_of(job), seed=job["seed"], threads=1
    )
    return {"score": match_result.agents[0].score, "rounds": match_result.mean_rounds}


def play_match_or_crash(job):
    """Kill the first worker that runs a job with a `crash_marker` path, and otherwise play the match."""
    if "crash_marker" in job and not Path(job["crash_marker"]).exists():
        Path(job["crash_marker"]).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return play_match(job)


def wait_for_second_worker(job):
    """Block until two workers have reached `job["directory"]`, and return this worker's thread limit and Ray node."""
    directory, deadline = Path(job["directory"]), time.monotonic() + 120
    (directory / str(os.getpid())).touch()
    while len(list(directory.iterdir())) < 2 and time.monotonic() < deadline:
        time.sleep(0.02)
    return {"threads": os.getenv("OMP_NUM_THREADS"), "node": os.getenv("RAY_RAYLET_PID")}
