"""A benchmark's output directory: the accumulated results and their report."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from raskoll_env.core.serialization.output_directory import OutputDirectory, match_json_format, match_marker
from raskoll_env.core.validation.extras import require_extra
from raskoll_experiments.benchmark import results, summary
from raskoll_experiments.benchmark.results import Result

with require_extra("lab"):
    from raskoll_experiments.benchmark import plots
    from raskoll_experiments.reporting.templates import create_template_environment

HTML_FILE, JSON_FILE = "report.html", "report.json"


class BenchmarkDirectory(OutputDirectory):
    """A context manager that locks the directory at `path`, and writes results and reports in it."""

    def __init__(self, path: Path) -> None:
        html_recognizer = match_marker(f'content="{summary.FORMAT}"')
        super().__init__(path, {HTML_FILE: html_recognizer, JSON_FILE: match_json_format(summary.FORMAT)})

    def load_results(self) -> list[Result]:
        """Return the stored results. Raises `ValueError` if `results.json` is not a valid result file."""
        return results.load_results(self.path) if (self.path / results.FILE_NAME).exists() else []

    def add_results(self, new_results: Sequence[Result]) -> list[Result]:
        """Store `new_results` beside the earlier results, and return all of them."""
        merged_results = results.merge_results(self.load_results(), new_results)
        results.save_results(self.path / results.FILE_NAME, merged_results)
        return merged_results

    def write_report(self, report: Mapping[str, Any]) -> None:
        """Write `report`, from `build_report`, as HTML and as JSON."""
        template = create_template_environment(Path(__file__).with_name("page")).get_template(HTML_FILE)
        self.write(HTML_FILE, template.render(report=report, plots=plots, format=summary.FORMAT))
        self.write(JSON_FILE, json.dumps(report, allow_nan=False) + "\n")
