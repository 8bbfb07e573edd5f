"""Exclusive use of a run directory, so that no run overwrites another."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from raskoll_agents.policies import onnx_policy, policy_files
from raskoll_agents.training import curves
from raskoll_agents.value import files as value_files
from raskoll_env.core.serialization.files import PathLike, expand_user
from raskoll_env.core.serialization.output_directory import OutputDirectory, match_json_format, match_marker

DEFAULT_PARENT_DIRECTORY = Path("runs")
LOG_DIRECTORY = "tensorboard"
REPLACEABLE_FILES = {
    policy_files.METADATA_FILE: lambda content: any(
        match_json_format(format_name)(content) for format_name in (policy_files.FORMAT, onnx_policy.FORMAT)
    ),
    onnx_policy.GRAPH_FILE: match_marker(onnx_policy.LOGITS_NAME, None),
    policy_files.WEIGHTS_FILE: match_marker("weight_0", None),
    value_files.METADATA_FILE: match_json_format(value_files.FORMAT),
    curves.CSV_FILE: match_marker("steps,seconds,against"),
    curves.SVG_FILE: match_marker(curves.TIME_AXIS_LABEL, None),
}


@contextmanager
def create_run_directory(path: PathLike | None, game: str) -> Iterator[Path]:
    """Lock and yield a new or empty directory: `path`, or by default the first unused `runs/GAME-N`."""
    directory = _create_numbered_directory(game) if path is None else expand_user(path)
    with ExitStack() as stack:
        try:
            stack.enter_context(OutputDirectory(directory, require_empty=True))
        except FileExistsError as error:
            raise FileExistsError(f"{error}, or add --resume") from None
        yield directory


def lock_run_directory(directory: Path) -> OutputDirectory:
    """Return a context manager that locks an existing run `directory`, if its files are a run's."""
    return OutputDirectory(directory, REPLACEABLE_FILES, subdirectories=[LOG_DIRECTORY])


def _create_numbered_directory(game: str) -> Path:
    DEFAULT_PARENT_DIRECTORY.mkdir(exist_ok=True)
    run_numbers = count(1)
    while True:
        with suppress(FileExistsError):
            (directory := DEFAULT_PARENT_DIRECTORY / f"{game}-{next(run_numbers)}").mkdir()
            return directory
