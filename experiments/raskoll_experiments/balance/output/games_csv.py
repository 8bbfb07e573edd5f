"""`games.csv`, which has a row for every game of a report."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from raskoll_experiments.balance.trials import Experiment, TrialResult

KEY_COLUMNS = ("rules", "players", "trial", "seed", "slot")
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def format_games_csv(experiments: Sequence[Experiment[Any]]) -> str:
    """Return the CSV text for every trial of `experiments`. A column that a trial lacks has empty cells."""
    trial_tables = [
        _build_columns(trial_result) for experiment in experiments for trial_result in experiment.results.values()
    ]
    column_names = list(dict.fromkeys([*KEY_COLUMNS, *(name for table in trial_tables for name in table)]))
    csv_buffer = io.StringIO()
    csv_writer = csv.writer(csv_buffer, quoting=csv.QUOTE_NONNUMERIC)
    csv_writer.writerow(column_names)
    for table in trial_tables:
        empty_column = [""] * len(table["slot"])
        csv_writer.writerows(zip(*(table.get(name, empty_column) for name in column_names), strict=True))
    return csv_buffer.getvalue()


def _escape_formulas(cells: Iterable[str]) -> list[str]:
    """Prefix `'` to each cell that a spreadsheet would evaluate."""
    return [f"'{cell}" if cell.lstrip(" ").startswith(FORMULA_PREFIXES) else cell for cell in cells]


def _build_columns(trial_result: TrialResult) -> dict[str, Sequence[Any]]:
    experiment, analyzer = trial_result.experiment, trial_result.experiment.analyzer
    constant_cells = (
        experiment.rules_label or "given",
        experiment.agent_label,
        trial_result.trial.name,
        str(trial_result.seed),
    )
    columns: dict[str, Sequence[Any]] = {
        name: [cell] * len(trial_result)
        for name, cell in zip(KEY_COLUMNS, _escape_formulas(constant_cells), strict=False)
    }
    columns["slot"] = range(len(trial_result))
    columns |= {name: trial_result[name].tolist() for name in ("ending", "rounds", "decisions")}
    for name in ("first_mover", *analyzer.LOT_TITLES):
        columns[name] = ["" if seat < 0 else seat for seat in trial_result[name].tolist()]
    for seat, scores in enumerate(trial_result["scores"].T):
        columns[f"score_{seat}"] = scores.round(4).tolist()
    text_columns = dict(analyzer.format_teams(trial_result.columns))
    if analyzer.start_titles:
        text_columns["start"] = np.array(list(analyzer.start_titles))[trial_result["start"]].tolist()
    for name, rows in text_columns.items():
        for seat, cells in enumerate(zip(*rows, strict=True)):
            columns[f"{name}_{seat}"] = _escape_formulas(cells)
    return columns
