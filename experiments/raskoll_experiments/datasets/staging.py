"""Dataset ids, and the atomic creation of a dataset's directory."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from minari.namespace import NAMESPACE_METADATA_FILENAME

from raskoll_env.core.serialization.output_directory import OutputDirectory

DATA_DIRECTORY_NAME = "data"  # Minari treats any directory with such a subdirectory as a dataset
MAX_ID_LENGTH = 200

_ID_PATTERN = re.compile(r"(?:[\w-]{2,}/)*[\w-]+-v[0-9]+")


def build_default_id(game: str, agent: str, opponents: Sequence[str]) -> str:
    """Return `raskoll/GAME/AGENT-vs-OPPONENT-v0`, with each agent's base name cut to 16 characters."""
    agent_name, *opponent_names = (re.sub(r"\W+", "_", Path(name).name)[:16] for name in (agent, *opponents))
    return f"raskoll/{game}/{agent_name}-vs-{'-'.join(opponent_names)}-v0"


def validate_id(dataset_id: str) -> None:
    """Raise `ValueError` unless Minari can list and load a dataset named `dataset_id`."""
    if len(dataset_id) > MAX_ID_LENGTH or not _ID_PATTERN.fullmatch(dataset_id):
        raise ValueError(
            f"a dataset's id is like mine/expert-v0: up to {MAX_ID_LENGTH} letters, digits, _, - and /, "
            f"with a version at the end, not {dataset_id!r:.80}"
        )
    for namespace in dataset_id.split("/")[:-1]:
        if namespace == DATA_DIRECTORY_NAME or _ID_PATTERN.fullmatch(namespace):
            raise ValueError(f"Minari would treat the namespace {namespace!r} as a dataset")


@contextmanager
def stage_dataset(root_directory: Path, dataset_id: str) -> Iterator[Path]:
    """Yield a hidden data directory, which one rename moves to `root_directory / dataset_id` if the block succeeds."""
    destination = root_directory / dataset_id
    _require_absent(destination)
    staging_directory = destination.with_name(f".{destination.name}.draft")
    draft_directory = staging_directory / "dataset"
    with OutputDirectory(staging_directory):
        try:
            shutil.rmtree(draft_directory, ignore_errors=True)  # left by a killed process
            (draft_directory / DATA_DIRECTORY_NAME).mkdir(parents=True)
            yield draft_directory / DATA_DIRECTORY_NAME
            for path in (draft_directory / DATA_DIRECTORY_NAME).iterdir():
                with path.open("ab") as file:
                    os.fsync(file.fileno())
            for namespace in Path(dataset_id).parents[:-1]:
                with (
                    suppress(FileExistsError),
                    (root_directory / namespace / NAMESPACE_METADATA_FILENAME).open("x") as marker_file,
                ):
                    marker_file.write("{}")
            _require_absent(destination)
            draft_directory.rename(destination)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def _require_absent(destination: Path) -> None:
    if os.path.lexists(destination):
        raise FileExistsError(f"{destination} exists already; choose another --id or --out")
