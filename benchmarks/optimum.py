"""Computes the exact exploitability of agents in tiny Pit Brawl, and their scores against perfect play."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from raskoll_agents import Budget, Run, Solution, solve

GAME, RULES = "pit_brawl", "tiny"
SEARCH_BUDGETS = (16, 64, 256, 1024, 5000)
TRAINING_STEP_COUNTS = (250_000, 1_000_000, 4_000_000, 16_000_000)
TD_STEP_COUNTS = (1_000_000,)
TD_EXPLORATIONS = {"default": {}, "tenfold": {"temperature": 0.02, "epsilon": 0.05}}

app = typer.Typer(add_completion=False, no_args_is_help=True, help=__doc__)


def print_row(*cells: Any) -> None:
    """Print a row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*headings: str) -> None:
    """Print the header of a Markdown table."""
    print_row(*headings)
    print_row(*["---"] * len(headings))


def evaluate_agent(solution: Solution, agent: Any, by_act: bool = False) -> list[str]:
    """Return the exploitability of `agent` and its score against `optimal`, formatted as table cells."""
    metrics = solution.exploitability(agent, by_act=by_act), solution.score(agent, by_act=by_act)
    return [f"{metric:z.3f}" for metric in metrics]


def train_agent(step_count: int, seed: int, **run_options: Any) -> Any:
    """Return the last agent of a new run of `step_count` steps."""
    with TemporaryDirectory() as run_directory:
        run = Run(GAME, Budget(steps=step_count), Path(run_directory), rules=RULES, seed=seed, **run_options)
        run.train(curve=False)
    return run.export_network()


@app.command("search")
def evaluate_search(
    budgets: Annotated[list[int] | None, typer.Argument(help=f"By default {SEARCH_BUDGETS}")] = None,
    exploit_to: Annotated[int, typer.Option(help="Larger budgets get only a score")] = 1024,
) -> None:
    """Evaluate the built-in agents, and the search at each budget."""
    solution = solve(GAME, RULES)
    print_header("Agent", "Exploitability", "Score against `optimal`")
    for name in ("optimal", "random", "scripted"):
        print_row(f"`{name}`", *evaluate_agent(solution, name))
    for budget in budgets or SEARCH_BUDGETS:
        name = f"search@{budget}"
        if budget <= exploit_to:
            print_row(f"`{name}`", *evaluate_agent(solution, name))
        else:
            print_row(f"`{name}`", "not run", f"{solution.score(name):.3f}")


@app.command("self-play")
def evaluate_self_play(
    steps: Annotated[list[int] | None, typer.Argument(help=f"By default {TRAINING_STEP_COUNTS}")] = None,
    seed: int = 0,
) -> None:
    """Train by self-play without imitation, once for each step count, and evaluate each policy."""
    solution = solve(GAME, RULES)
    print_header("Steps", "Exploitability", "Score", "Exploitability by `act`", "Score by `act`")
    for step_count in steps or TRAINING_STEP_COUNTS:
        policy = train_agent(step_count, seed, opponent="self", imitate="none")
        print_row(f"{step_count:,}", *evaluate_agent(solution, policy), *evaluate_agent(solution, policy, True))


@app.command("td")
def evaluate_td(
    steps: Annotated[list[int] | None, typer.Argument(help=f"By default {TD_STEP_COUNTS}")] = None, seed: int = 0
) -> None:
    """Train a value network by TD learning, once for each step count and exploration, and evaluate each agent."""
    solution = solve(GAME, RULES)
    print_header("Steps", "Exploration", "Exploitability", "Score against `optimal`")
    for step_count, (name, settings) in product(steps or TD_STEP_COUNTS, TD_EXPLORATIONS.items()):
        agent = train_agent(step_count, seed, algorithm="td", settings=settings)
        print_row(f"{step_count:,}", name, *evaluate_agent(solution, agent))


if __name__ == "__main__":
    app()
