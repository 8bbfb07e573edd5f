"""One benchmark run: metered training, then evaluation."""

import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import raskoll_env as rk
from raskoll_agents.registry import resolve_named_agent
from raskoll_env.core.validation.tracebacks import format_user_location
from raskoll_env.tasks import Task
from raskoll_experiments.benchmark.evaluation import evaluate
from raskoll_experiments.benchmark.meter import BudgetExceededError, Meter, TrackViolationError
from raskoll_experiments.benchmark.results import BUDGET_TOLERANCE, Result, Track
from raskoll_experiments.benchmark.training_task import TrainingTask
from raskoll_experiments.terminal import print_message

CURVE_POINT_COUNT = 8  # the last point is the final score, and each other one uses an eighth of the games

type ReportCallback = Callable[[Any], None]
type TrainFunction = Callable[[TrainingTask, int, ReportCallback], Any]


class MeteredAgent:
    """A wrapper that counts the steps that `agent` simulates while it is evaluated."""

    def __init__(self, agent: Any, task: Task, track: Track) -> None:
        if agent is None:
            raise ValueError("expected an agent, not None")
        self.meter, self.decision_count = Meter(task.game, track == "versus"), 0
        with self.meter.activate():
            _, self._agent = resolve_named_agent(agent, task.game, rk.load_rules(task.game, task.rules))

    def act(self, view: rk.View) -> Any:
        """Return the wrapped agent's actions for `view`."""
        self.decision_count += len(view)
        with self.meter.activate():
            return self._agent.act(view.for_agent(self._agent))


class Trial:
    """One run on `task`, with a budget of `step_budget` decisions."""

    def __init__(self, task: Task, track: Track, step_budget: int, seed: int) -> None:
        self._task, self._track, self._budget, self._seed = task, track, step_budget, seed
        self._meter = Meter(task.game, track == "versus", step_budget * BUDGET_TOLERANCE)
        self._curve: list[tuple[int, float]] = []
        self._latest_agent: Any = None
        self._last_point_index = 0

    def run_algorithm(self, algorithm_name: str, train_function: TrainFunction) -> Result:
        """Run `train_function`, named `algorithm_name`. Any exception becomes a `ValueError` with its file and line."""
        try:
            with redirect_stdout(sys.stderr):  # stdout is for results
                return self._train_and_evaluate(algorithm_name, train_function)
        except (Exception, SystemExit) as error:
            location = format_user_location(error)  # also within an installed algorithm
            message = f"{error} ({location})" if location else str(error)
            if isinstance(error, BudgetExceededError):
                message += ", and had reported no agent; stop when task.steps reaches task.budget"
            elif not isinstance(error, TrackViolationError):
                message = f"{type(error).__name__}: {message}"
            raise ValueError(f"{algorithm_name} on {self._task.name}, seed {self._seed}: {message}") from error

    def _train_and_evaluate(self, algorithm_name: str, train_function: TrainFunction) -> Result:
        task, meter, start_time = self._task, self._meter, time.process_time()
        agent = MeteredAgent(self._train_agent(train_function), task, self._track)
        elapsed_seconds = time.process_time() - start_time
        evaluation = evaluate(task, agent)
        return Result(
            task=task.label,
            algorithm=algorithm_name,
            track=self._track,
            seed=self._seed,
            budget=self._budget,
            steps=meter.step_count,
            shaping=meter.uses_shaping,
            imitation=meter.uses_imitation or agent.meter.uses_imitation,
            score=round(evaluation.score, 4),
            wins=round(evaluation.wins, 4),
            lookahead=round(agent.meter.step_count / max(agent.decision_count, 1), 1),
            seconds=round(elapsed_seconds, 1),
            curve=(*self._curve, (meter.step_count, round(evaluation.score, 4))),
        )

    def _train_agent(self, train_function: TrainFunction) -> Any:
        training_task = TrainingTask(self._task, self._track, self._budget, self._seed, self._meter)
        try:
            with self._meter.activate():
                return train_function(training_task, self._seed, self._report_agent)
        except BudgetExceededError:
            if self._latest_agent is None:
                raise
            print_message(f"{self._task.name}: stopped at its budget, so the last agent reported is scored")
            return self._latest_agent

    def _report_agent(self, agent: Any) -> None:
        """Record `agent`, and evaluate it if the run has entered a new eighth of its budget."""
        self._latest_agent, step_count = agent, self._meter.step_count
        point_index = step_count * CURVE_POINT_COUNT // self._budget
        if self._last_point_index < point_index < CURVE_POINT_COUNT:
            self._last_point_index, task = point_index, self._task
            with self._meter.pause():
                score = evaluate(task, MeteredAgent(agent, task, self._track), task.games // CURVE_POINT_COUNT).score
            self._curve.append((step_count, round(score, 4)))
