"""The output directory of a study: `rules.toml` and `summary.json`."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from raskoll_env.core.rules.loader import FORMAT_VERSION, MAX_BASE_DEPTH, MAX_BYTES
from raskoll_env.core.serialization.files import PathLike, expand_user, read_toml
from raskoll_env.core.serialization.output_directory import OutputDirectory, match_json_format, match_marker
from raskoll_env.core.validation.names import to_snake_case
from raskoll_experiments.balance.retraining import RETRAINED_DIRECTORY
from raskoll_experiments.rule_formatting import format_toml_value

RULES_FILE, SUMMARY_FILE = "rules.toml", "summary.json"
SUMMARY_HEADER: dict[str, Any] = {"format": "raskoll-tuning", "format_version": 1}
RULES_HEADER = "# Written by raskoll tune, which replaces this file when it runs again."
RECOGNIZERS = {
    RULES_FILE: match_marker(RULES_HEADER, within_bytes=len(RULES_HEADER)),
    SUMMARY_FILE: match_json_format(SUMMARY_HEADER["format"]),
}
PATH_KEYS = ("base", "track")  # the rule keys whose values can be relative paths


class StudyDirectory(OutputDirectory):
    """An `OutputDirectory` at `path` that replaces only the unedited files of an earlier study."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path, RECOGNIZERS, subdirectories=["jobs", RETRAINED_DIRECTORY])

    def validate_initial_rules(self, rules: Any) -> None:
        """Raise `ValueError` if `rules`, or any file in their `base` chain, is the `rules.toml` to be written."""
        directory = Path()
        for _ in range(2 * MAX_BASE_DEPTH):  # a file, then its table
            if isinstance(rules, dict):
                rules = {to_snake_case(key): value for key, value in rules.items()}.get("base")
            elif isinstance(rules, str) and os.path.isfile(path := directory / expand_user(rules)):  # noqa: PTH113
                if path.resolve() == (self.path / RULES_FILE).resolve():
                    raise ValueError(f"the study starts from {self.path / RULES_FILE}, so it needs another --out")
                rules, directory = read_toml(path, MAX_BYTES), path.parent

    def read_previous_seed(self) -> Any:
        """Return the seed in an existing `summary.json`, or `None`."""
        path = self.path / SUMMARY_FILE
        return json.loads(path.read_bytes()).get("seed") if path.exists() else None

    def write_results(self, initial_rules: Any, summary: Mapping[str, Any]) -> None:
        """Write `summary`, and a rules file that applies its `changes` to `initial_rules`, the study's `rules` key."""
        table = initial_rules if isinstance(initial_rules, dict) else {"base": initial_rules} if initial_rules else {}
        settings = {"format_version": FORMAT_VERSION, **_flatten_table(table), **summary["changes"]}
        toml_lines = [
            f"{tomlkit.key(key.split('.')).as_string()} = {format_toml_value(self._relocate_paths(key, value))}"
            for key, value in settings.items()
        ]
        self.write(RULES_FILE, "\n".join([RULES_HEADER, *toml_lines, ""]))
        self.write(SUMMARY_FILE, json.dumps(summary, indent=2, allow_nan=False) + "\n")

    def _relocate_paths(self, key: str, value: Any) -> Any:
        """Return `value` with each file path made relative to this directory."""
        if isinstance(value, dict):
            return {child_key: self._relocate_paths(child_key, child_value) for child_key, child_value in value.items()}
        if isinstance(value, list):
            return [self._relocate_paths(key, element) for element in value]
        if to_snake_case(key).rpartition(".")[2] in PATH_KEYS and isinstance(value, str) and Path(value).is_file():
            return Path(os.path.relpath(Path(value).absolute(), self.path.resolve())).as_posix()
        return value


def _flatten_table(table: Mapping[str, Any], key_prefix: str = "") -> dict[str, Any]:
    """Return the leaves of `table` by dotted key, so that a change can replace any one of them."""
    values_by_path: dict[str, Any] = {}
    for name, value in table.items():
        key = key_prefix + to_snake_case(name)
        values_by_path |= _flatten_table(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return values_by_path
