"""Writes the results of the speed benchmark as JSON, Markdown tables and a chart."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.cases import AEC_ENV, BATCH, DEFAULT_VECTOR_ENV, INTERFACE_TABLE, PETTINGZOO, PGX

PEER_TABLE, RATIO_TABLE = "Peer", "Ratio"
STEP_RATE_COLUMN, GAME_RATE_COLUMN = "Steps a second", "Games a second"
RASKOLL_COLOR, PEER_COLOR = "#b4451f", "#8a8a8a"


class Measurement(NamedTuple):
    """One cell of a table of the report. `column` is usually a game."""

    table: str
    row: str
    column: str
    value: float


def format_si_number(number: float) -> str:
    """Return `number` with three significant digits and a `k` or `M` suffix."""
    scale, suffix = (1e6, "M") if number >= 999_500 else (1e3, "k") if number >= 999.5 else (1, "")
    return f"{number / scale:.3g}{suffix}"


def _format_table(heading: str, measurements: Sequence[Measurement]) -> str:
    columns = list(dict.fromkeys(measurement.column for measurement in measurements))
    cells_by_row: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for _, row, column, value in measurements:
        cells_by_row[row][column] = format_si_number(value)
    rows = [[row, *(cells.get(column, "") for column in columns)] for row, cells in cells_by_row.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in ([heading, *columns], ["---"] * (1 + len(columns)), *rows))


def format_markdown(machine: Mapping[str, str], measurements: Sequence[Measurement]) -> str:
    """Return a line that describes `machine`, and the tables of docs/reference/speed.md."""
    tables: defaultdict[str, list[Measurement]] = defaultdict(list)
    for measurement in measurements:
        tables[measurement.table].append(measurement)
    machine_line = "; ".join(f"{key}: {value}" for key, value in machine.items())
    return "\n\n".join([machine_line, *(_format_table(*table) for table in tables.items())]) + "\n"


def _draw_bars(axes: Any, measurements: Sequence[Measurement], case: str, peer: str | None) -> None:
    rates = {cell.column: cell.value for cell in measurements if cell[:2] == (INTERFACE_TABLE, case)}
    colors = [RASKOLL_COLOR] * len(rates)
    rates |= {cell.row: cell.value for cell in measurements if cell[:3] == (PEER_TABLE, peer, STEP_RATE_COLUMN)}
    bars = axes.barh(list(rates), list(rates.values()), color=[*colors, PEER_COLOR])
    axes.bar_label(bars, list(map(format_si_number, rates.values())), padding=3)
    axes.set(title=f"{case}: steps a second on one core", xticks=[], xmargin=0.15)
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def write_results(machine: Mapping[str, str], measurements: Sequence[Measurement], output_directory: Path) -> None:
    """Write speed.json, speed.md and speed.svg to `output_directory`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    document = {"machine": machine, "measurements": [measurement._asdict() for measurement in measurements]}
    (output_directory / "speed.json").write_text(json.dumps(document, indent=2) + "\n", "utf-8")
    (output_directory / "speed.md").write_text(format_markdown(machine, measurements), "utf-8")
    charts = {BATCH: PGX, DEFAULT_VECTOR_ENV: None, AEC_ENV: PETTINGZOO}
    figure = Figure(figsize=(7.5, 2.4 * len(charts)), layout="constrained")
    for axes, (case, peer) in zip(figure.subplots(len(charts), squeeze=False).flat, charts.items(), strict=True):
        _draw_bars(axes, measurements, case, peer)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "raskoll"}):
        figure.savefig(output_directory / "speed.svg", metadata={"Date": None, "Creator": None})
