"""Run the named studies of docs/guides/studies.md, or all of them, and replace their stored results.

    python experiments/studies/run.py [STUDY ...]

A study is a file for `raskoll tune`, or a list of `raskoll balance` measurements. Finished jobs are stored in
runs/studies, so an interrupted study resumes.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import raskoll_env as rk
from raskoll_env.core.rules.loader import list_presets
from raskoll_env.core.serialization.files import write_atomically
from raskoll_env.core.serialization.output_directory import OutputDirectory
from raskoll_env.core.validation.names import format_unknown_name
from raskoll_experiments.balance import balance, estimates_in
from raskoll_experiments.balance.comparisons import diff_rules
from raskoll_experiments.jobs import Runner
from raskoll_experiments.tuning import tune

STUDIES_DIRECTORY = Path(__file__).parent
HEADER = {"format": "raskoll-study", "format_version": 1}
SEED = 100  # differs from the seeds on which the presets were tuned
DECIMALS = 4
ADAPTATION_STEP_COUNT = 200_000
MATCHUP_SEGMENTS = (".table.", ".nash.")  # not stored, because of their size
MECHANIC_PATHS = {
    f"mechanics.{name}.as_written" for name in ("pass", "brutal_mark", "push", "pit_repair", "board", "drift", "melee")
}
STAR_PREFIXES = tuple(f"wares.{name}." for name in rk.load_rules("race").stars)


class Measurement(NamedTuple):
    """The arguments of one `raskoll balance` command. `sections` is comma-separated."""

    game: str
    base: str  # a preset, or a rules file relative to the repository's root
    agent: str
    game_count: int
    sections: str
    change: tuple[str, int | str] | None = None  # a rule key and its value

    @property
    def rules(self) -> rk.Rules:
        """`base` with `change` applied."""
        changes = dict([self.change] if self.change else [])
        base = self.base if self.base in list_presets(self.game) else STUDIES_DIRECTORY.parents[1] / self.base
        return rk.load_rules(self.game, {"base": rk.load_rules(self.game, base), **changes})

    @property
    def adaptation_step_count(self) -> int | None:
        """The value of `--adapt`, if any. `expert` has trained on every mode and player count of the rulebook."""
        return None if self.agent != "expert" else 0 if self.base == "rulebook" else ADAPTATION_STEP_COUNT

    @property
    def is_raw(self) -> bool:
        """Whether measuring luck would cost more than it saves."""
        return self.agent != "expert" or self.game in ("race", "campaign")

    @property
    def command(self) -> str:
        """The command that writes a report with the same estimates."""
        change = " --set {}={}".format(*self.change) if self.change else ""
        adaptation = "" if self.adaptation_step_count is None else f" --adapt {self.adaptation_step_count}"
        return (
            f"raskoll balance {self.game} --rules {self.base}{change} --agents {self.agent}{adaptation} "
            f"--games {self.game_count} --sections {self.sections}{' --raw' * self.is_raw} --seed {SEED} --out report"
        )


def list_measurements(
    game: str, bases: Sequence[str], game_counts: tuple[int, int], sections: str, change: tuple[str, Any] | None = None
) -> list[Measurement]:
    """Return a measurement of each of `bases` by `expert` and by `scripted`, whose games are `game_counts`."""
    return [
        Measurement(game, base, agent, game_count, sections, change)
        for base in bases
        for agent, game_count in zip(("expert", "scripted"), game_counts, strict=True)
    ]


RULEBOOK, BALANCED, BOTH_PRESETS = ["rulebook"], ["balanced"], ["rulebook", "balanced"]
PLAY_SECTIONS, PLANTED_PATH = "first_mover,draw_rate,endings,mechanics", "experiments/studies/planted/{}.toml"
MEASUREMENTS = {
    "pit-brawl": [
        *list_measurements("pit_brawl", BOTH_PRESETS, (2000, 4000), PLAY_SECTIONS),
        *list_measurements("pit_brawl", RULEBOOK, (1000, 4000), "first_mover,draw_rate", ("fumble", "bounce")),
    ],
    "league": [
        *list_measurements("league", RULEBOOK, (4000, 4000), f"{PLAY_SECTIONS},archetypes"),
        Measurement("league", "balanced", "expert", 4000, f"{PLAY_SECTIONS},archetypes,equilibrium"),
        Measurement("league", "balanced", "scripted", 4000, f"{PLAY_SECTIONS},archetypes"),
    ],
    "skirmish": [
        *list_measurements("skirmish", RULEBOOK, (3000, 10_000), PLAY_SECTIONS),
        Measurement("skirmish", "balanced", "expert", 4000, f"{PLAY_SECTIONS},equilibrium"),
        Measurement("skirmish", "balanced", "scripted", 10_000, PLAY_SECTIONS),
        *list_measurements("skirmish", BOTH_PRESETS, (400, 2000), "factions", ("players", 4)),
    ],
    "race": [
        *list_measurements("race", RULEBOOK, (600, 2000), "factions,mechanics"),
        Measurement("race", "balanced", "expert", 1200, "factions,mechanics,first_mover,equilibrium"),
        Measurement("race", "balanced", "scripted", 4000, "factions,mechanics,first_mover,starts"),
        *(
            measurement
            for mode in ("laps", "last_rig")
            for bases, game_counts in ((RULEBOOK, (300, 2000)), (BALANCED, (1000, 4000)))
            for measurement in list_measurements("race", bases, game_counts, "factions", ("mode", mode))
        ),
    ],
    "campaign": [
        *list_measurements("campaign", RULEBOOK, (100, 1000), "factions"),
        *list_measurements("campaign", BALANCED, (320, 2000), "factions,first_mover"),
    ],
    "star-prices": [Measurement("race", preset, "scripted", 4000, "wares") for preset in BOTH_PRESETS],
    "planted-faults": [
        *list_measurements("league", [PLANTED_PATH.format("short-passes")], (500, 4000), "first_mover"),
        *list_measurements("race", [PLANTED_PATH.format("recoil")], (300, 4000), "factions"),
        *list_measurements("race", [PLANTED_PATH.format("slingshot")], (300, 4000), "factions"),
    ],
}
TUNING_STUDIES = {path.stem: path for path in sorted(STUDIES_DIRECTORY.glob("*.toml"))}


def run_measurement(measurement: Measurement, runner: Runner) -> dict[str, Any]:
    """Return the command, the game version and each estimate as `[score, low, high, games]`."""
    report = balance(
        measurement.game,
        measurement.rules,
        agents=[measurement.agent],
        games=measurement.game_count,
        sections=measurement.sections.split(","),
        adapt=measurement.adaptation_step_count,
        luck_adjusted=False if measurement.is_raw else None,
        seed=SEED,
        runner=runner,
    )
    estimates = {
        path: [round(estimate[key], DECIMALS) for key in ("score", "low", "high", "games")]
        for path, estimate in estimates_in(report)
        if is_stored_path(path)
    }
    return {"command": measurement.command, "game_version": report["game_version"], "estimates": estimates}


def is_stored_path(path: str) -> bool:
    """Return whether the estimate at `path` is written to the results."""
    if path.startswith("wares."):
        return path.startswith(STAR_PREFIXES)
    if path.startswith("mechanics."):
        return path in MECHANIC_PATHS
    return not any(segment in path for segment in MATCHUP_SEGMENTS)


def run_tuning_study(path: Path, runner: Runner) -> dict[str, Any]:
    """Return the command and the main keys of the summary for the study file at `path`."""
    summary = tune(path, runner=runner)
    command = f"raskoll tune experiments/studies/{path.name} --out tuned"
    return {"command": command} | {key: summary[key] for key in ("game_version", "changes", "verdict", "levels")}


def get_balanced_edits(study_name: str) -> dict[str, Any]:
    """Return the edits of the `balanced` preset of each game in the study. Stored results are stale if they differ."""
    games = dict.fromkeys(measurement.game for measurement in MEASUREMENTS.get(study_name, ()))
    return {game: diff_rules(rk.load_rules(game), rk.load_rules(game, "balanced")) for game in games}


def write_results(study_name: str, results: list[dict[str, Any]]) -> None:
    """Write one line for each result, which keeps diffs readable."""
    header = json.dumps(HEADER | {"balanced": get_balanced_edits(study_name)}).removesuffix("}")
    lines = ",\n".join(map(json.dumps, results))
    write_atomically(STUDIES_DIRECTORY / "results" / f"{study_name}.json", f'{header}, "results": [\n{lines}\n]}}\n')


def main(study_names: list[str]) -> None:
    """Run each of `study_names`, or every study if the list is empty."""
    known_names = [*TUNING_STUDIES, *MEASUREMENTS]
    for name in study_names:
        if name not in known_names:
            sys.exit(format_unknown_name("study", name, known_names))
    for name in study_names or known_names:
        with OutputDirectory(Path("runs/studies", name)) as output, Runner(output.path) as runner:
            if name in TUNING_STUDIES:
                write_results(name, [run_tuning_study(TUNING_STUDIES[name], runner)])
            else:
                write_results(name, [run_measurement(measurement, runner) for measurement in MEASUREMENTS[name]])


if __name__ == "__main__":
    main(sys.argv[1:])
