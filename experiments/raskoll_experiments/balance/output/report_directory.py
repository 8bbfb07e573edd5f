"""The output directory of a balance report."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from raskoll_env.core.serialization.files import PathLike
from raskoll_env.core.serialization.output_directory import OutputDirectory, match_json_format, match_marker
from raskoll_env.core.serialization.replay_format import format_replay
from raskoll_experiments.balance.output import FORMAT
from raskoll_experiments.balance.output.games_csv import KEY_COLUMNS, format_games_csv
from raskoll_experiments.balance.output.html_report import render_report
from raskoll_experiments.balance.retraining import RETRAINED_DIRECTORY
from raskoll_experiments.balance.trials import ExampleGame, Experiment
from raskoll_experiments.replay.viewer import render_viewer

HTML_FILE, JSON_FILE, CSV_FILE, REPLAY_DIRECTORY = "report.html", "report.json", "games.csv", "replays"
RECOGNIZERS = {
    HTML_FILE: match_marker(f'content="{FORMAT}"'),
    JSON_FILE: match_json_format(FORMAT),
    CSV_FILE: match_marker('","'.join(KEY_COLUMNS)),
}
REPLAY_STEM_PATTERN = re.compile(rf"{REPLAY_DIRECTORY}/\w+-[0-9a-f]{{12}}")


class ReportDirectory(OutputDirectory):
    """An `OutputDirectory` at `path` that replaces only the files of an earlier report."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path, RECOGNIZERS, subdirectories=[REPLAY_DIRECTORY, RETRAINED_DIRECTORY, "jobs"])

    def write_report(
        self,
        report: dict[str, Any],
        example_games: Sequence[ExampleGame | None],
        experiments: Sequence[Experiment[Any]],
    ) -> None:
        """Write every file, and set each finding's `replay` in `report` to the page of its entry in `example_games`."""
        old_stems = self._read_replay_stems()
        replay_pages = {
            example_game: self._write_replay(example_game) for example_game in set(example_games) if example_game
        }
        for finding, example_game in zip(report["findings"], example_games, strict=True):
            finding["replay"] = replay_pages[example_game] if example_game else None
        self.write(CSV_FILE, format_games_csv(experiments))
        self.write(HTML_FILE, render_report(report))
        self.write(JSON_FILE, json.dumps(report, indent=1, allow_nan=False) + "\n")
        for file_stem in old_stems - self._read_replay_stems():
            self.remove(f"{file_stem}.html")
            self.remove(f"{file_stem}.json")

    def _write_replay(self, example_game: ExampleGame) -> str:
        """Write a replay and its viewer under a hash of the replay, and return the viewer's relative path."""
        replay = example_game.record_replay()
        replay_json = format_replay(replay)
        file_stem = f"{REPLAY_DIRECTORY}/{replay.game}-{hashlib.sha256(replay_json.encode()).hexdigest()[:12]}"
        for file_name, content in ((f"{file_stem}.json", replay_json), (f"{file_stem}.html", render_viewer(replay))):
            if self.is_replaceable(file_name):  # otherwise it is an edited copy of the same game
                self.write(file_name, content)
        return f"{file_stem}.html"

    def _read_replay_stems(self) -> set[str]:
        try:
            findings = json.loads((self.path / JSON_FILE).read_bytes())["findings"]
            file_stems = {str(finding["replay"]).removesuffix(".html") for finding in findings}
        except (OSError, ValueError, LookupError, TypeError):
            return set()
        return set(filter(REPLAY_STEM_PATTERN.fullmatch, file_stems))
