"""Resumable jobs that run in local worker processes or on Ray."""

from raskoll_experiments.jobs.runner import Runner
from raskoll_experiments.jobs.store import Result
from raskoll_experiments.jobs.tasks import Job, job_for, rules_of, seed_for

__all__ = ["Job", "Result", "Runner", "job_for", "rules_of", "seed_for"]
