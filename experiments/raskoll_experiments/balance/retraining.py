"""Self-play training for the rules under test, which an agent trained on other rules would misjudge."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import raskoll_agents
from raskoll_agents.registry import create_agent
from raskoll_agents.training.checkpoints import CHECKPOINT_FILE
from raskoll_agents.training.config import SELF_PLAY
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.trials import play_trial_job
from raskoll_experiments.jobs import job_for
from raskoll_experiments.jobs.tasks import build_tasks
from raskoll_experiments.terminal import create_progress_bar, print_message

PRETRAINED_AGENT = "pretrained"
RETRAINED_DIRECTORY = "retrained"


def retrain_policy(analyzer: GameAnalyzer, budget: raskoll_agents.Budget, seed: int, cache_directory: Path) -> Path:
    """Return the run directory of a policy trained by self-play under the analyzer's rules."""
    run_options = {"seed": seed, "init": _find_initial_policy(analyzer)}
    return train_cached_run(analyzer, budget, run_options, cache_directory, f"Retraining for {budget.minutes:g} min")


def train_cached_run(
    analyzer: GameAnalyzer,
    budget: raskoll_agents.Budget,
    run_options: Mapping[str, Any],
    cache_directory: Path,
    description: str,
) -> Path:
    """Return the directory of a finished self-play run under the analyzer's rules.

    Args:
        analyzer: Holds the game and its rules.
        budget: How long to train.
        run_options: JSON-compatible keyword arguments of `Run`, including `init`.
        cache_directory: Stores the run under the hash of a job, so it is reused only while the rules, `budget`,
            `run_options` and the source code are unchanged.
        description: Labels the progress.
    """
    initial_agents = filter(None, [run_options["init"]])
    job = job_for(analyzer.game, analyzer.rules, initial_agents, budget=[budget.minutes, budget.steps], **run_options)
    (task,) = build_tasks(play_trial_job, [job])
    run_directory = cache_directory / f"{analyzer.game}-{task.key[:13]}"
    if not run_directory.exists():
        partial_directory = run_directory.with_suffix(".unfinished")
        training_run = _create_or_resume_run(analyzer, budget, run_options, partial_directory)
        print_message(f"{description} in {run_directory}")
        is_policy = training_run.config.algorithm == "ppo"  # selecting a value network would favor `scripted`'s style
        with create_progress_bar() as progress_bar:
            task_id = progress_bar.add_task(description, total=1)
            training_run.train(
                lambda progress: progress_bar.update(task_id, completed=progress.share),
                curve=is_policy,
                keep_best=is_policy,
            )
        partial_directory.rename(run_directory)
    return run_directory


def _create_or_resume_run(
    analyzer: GameAnalyzer, budget: raskoll_agents.Budget, run_options: Mapping[str, Any], directory: Path
) -> raskoll_agents.Run:
    if (directory / CHECKPOINT_FILE).exists():
        return raskoll_agents.Run.resume(directory)
    shutil.rmtree(directory, ignore_errors=True)  # left by a run that was killed before its first checkpoint
    rule_variations = dict(run_options.get("vary", {}))
    # Half of the games have random teams, so that the agent can play teams that it would not choose.
    if rule_changes := analyzer.random_team_changes:
        team_key = analyzer.TEAM_KEY
        rule_variations.setdefault(team_key, [analyzer.rules.model_dump(mode="json")[team_key], rule_changes[team_key]])
    all_options = {**run_options, "opponent": SELF_PLAY, "vary": rule_variations}
    return raskoll_agents.Run(analyzer.game, budget, directory, rules=analyzer.rules, **all_options)


def _find_initial_policy(analyzer: GameAnalyzer) -> str | None:
    try:
        create_agent(PRETRAINED_AGENT, analyzer.game, analyzer.rules)
    except ValueError as error:
        print_message(f"Retraining starts by imitating scripted: {error}")
        return None
    return PRETRAINED_AGENT
