"""`raskoll train`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from raskoll_agents import Budget, Run
from raskoll_agents.evaluation.matches import MAX_GAMES
from raskoll_agents.training.budget import Progress
from raskoll_agents.training.config import NO_TEACHER, SELF_PLAY
from raskoll_env.core.serialization.files import write_atomically
from raskoll_experiments.cli.options import (
    GameArgument,
    JsonOption,
    RulesOption,
    SeedOption,
    SetOption,
    define_agent_option,
    parse_assignments,
    parse_sweeps,
    resolve_rule_options,
)
from raskoll_experiments.rule_formatting import format_rules_file
from raskoll_experiments.terminal import (
    create_progress_bar,
    escape_control_characters,
    print_json,
    print_message,
    print_scores,
    stdout_console,
)


def train(
    game: GameArgument,
    minutes: Annotated[float | None, typer.Option(help="Train for this long.")] = None,
    steps: Annotated[int | None, typer.Option(help="Or train for this many decisions.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty directory. The default is under runs/."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    algorithm: Annotated[str | None, typer.Option(help="ppo by default, or td for a value network.")] = None,
    opponent: Annotated[
        str | None, define_agent_option("In the other seats, or self. The default is random, or self for td.")
    ] = None,
    imitate: Annotated[
        str | None,
        define_agent_option("The teacher, or none. The default is scripted, but none against random."),
    ] = None,
    init: Annotated[str | None, define_agent_option("Start from this agent, to fine-tune it.")] = None,
    spar: Annotated[str | None, define_agent_option("In self-play, play half of the games against it.")] = None,
    network: Annotated[
        str | None, typer.Option(metavar="MODULE:CLASS", help="Your Stable-Baselines3 features extractor.")
    ] = None,
    observation: Annotated[str | None, typer.Option(help="What --network takes: vector or planes.")] = None,
    reward: Annotated[
        list[str] | None, typer.Option(metavar="EVENT=WEIGHT", help="Add a reward for each event of this kind.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=LOW..HIGH", help="Train over a rule's values, or KEY=V1,V2."),
    ] = None,
    hyper: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set a hyperparameter.")] = None,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    threads: Annotated[int | None, typer.Option(help="Thread count. The default is 1, or every core for td.")] = None,
    eval_games: Annotated[
        int, typer.Option(min=1, max=MAX_GAMES, help="Final evaluation games against each built-in agent.")
    ] = 2000,
    rules: RulesOption = None,
    settings: SetOption = None,
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train an agent by imitation and PPO, or by TD learning. Its directory is then its name."""
    agent_names = [name for name in (init, opponent, spar, imitate) if name and name not in (SELF_PLAY, NO_TEACHER)]
    inherits_rules = resume and rules is None and not settings
    run_options: dict[str, Any] = {
        "rules": None if inherits_rules else resolve_rule_options(game, rules, settings, agent_names),
        "algorithm": algorithm,
        "opponent": opponent,
        "imitate": imitate,
        "init": init,
        "spar": spar,
        "network": network,
        "observation": observation,
        "event_rewards": parse_assignments(reward, "--reward") or None,
        "vary": parse_sweeps(vary or (), "--vary") or None,
        "settings": parse_assignments(hyper, "--hyper") or None,
        "seed": seed,
    }
    explicit_options = {name: value for name, value in run_options.items() if value is not None}
    if not resume:
        run = Run(game, Budget(minutes, steps), out, device=device, threads=threads, **explicit_options)
        print_message(f"Training {game} against {run.config.opponent} into {run.directory}, seed {run.seed}.")
    elif out is None:
        raise ValueError("--resume needs --out, the run directory")
    else:
        budget = None if minutes is None and steps is None else Budget(minutes, steps)
        run = Run.resume(out, budget, device=device, threads=threads, trusted=[*agent_names, *filter(None, [network])])
        _check_options_unchanged(run, {"game": game, **explicit_options})
        totals_text = f"{run.progress.steps:,} steps and {run.progress.seconds / 60:.1f} minutes"
        if run.progress.share < 1:
            print_message(f"Resuming {run.directory} after {totals_text}.")
        else:
            print_message(f"{run.directory} has had {totals_text}. To train it further, give a greater total.")
    if not (rules_file := run.directory / "rules.toml").exists():
        write_atomically(rules_file, format_rules_file(game, run.rules))
    try:
        _train_with_progress_bar(run)
    except KeyboardInterrupt:
        print_message(f"Stopped after {run.progress.steps:,} steps. The agent so far is in {run.directory}.")
        print_message("To continue, give that directory as --out, with --resume.")
        raise
    if selection := run.selection:
        print_message(
            f"Against {selection.against}, the initial policy scores {selection.start_score:.3f} and the last "
            f"{selection.latest_score:.3f}. The agent is the best, from step {selection.best_steps:,}, with "
            f"{selection.best_score:.3f}."
        )
    print_message(f"Playing {eval_games:,} games against each built-in agent.")
    scores = run.evaluate(eval_games)
    if as_json:
        print_json(
            {
                "game": game,
                "out": str(run.directory),
                "seed": run.seed,
                "steps": run.progress.steps,
                "seconds": run.progress.seconds,
                "games": eval_games,
                "against": [asdict(score) for score in scores],
                "selection": selection and asdict(selection),
            }
        )
    else:
        totals_text = f"{run.progress.steps:,} steps in {run.progress.seconds:.0f} s"
        stdout_console.print(f"{escape_control_characters(str(run.directory))}: {totals_text}", soft_wrap=True)
        print_scores({"Against": scores})


def _check_options_unchanged(run: Run, explicit_options: dict[str, Any]) -> None:
    """Raise `ValueError` if an option given with `--resume` differs from the stored one."""
    config = run.config
    settings = config.settings.model_dump(mode="json", include=set(explicit_options.get("settings", ())))
    stored_options = dict(config) | {"rules": run.rules, "settings": settings}
    stored_options |= {"imitate": config.imitate or NO_TEACHER, "init": config.init or config.imitate}
    for name, value in explicit_options.items():
        if value != stored_options.get(name):
            raise ValueError(
                f"{run.directory} began with another choice of {name}; leave that out to resume it, "
                "or pass the directory to a new run as --init"
            )


def _train_with_progress_bar(run: Run) -> None:
    with create_progress_bar() as progress_bar:
        task_id = progress_bar.add_task("Training", total=1)
        reported_count = len(run.curve)

        def show_progress(progress: Progress) -> None:
            nonlocal reported_count
            status_text = f"{progress.steps:,} steps" + ", imitating" * progress.imitating
            progress_bar.update(task_id, completed=progress.share, description=status_text)
            if new_points := run.curve[reported_count:]:  # a log file gets these lines, but no progress bar
                reported_count += len(new_points)
                latest_scores = {point.against: point.score for point in new_points}
                scores_text = ", ".join(f"{score:.2f} against {name}" for name, score in latest_scores.items())
                print_message(f"{progress.share:4.0%}  {status_text}; {scores_text}")

        run.train(show_progress)
