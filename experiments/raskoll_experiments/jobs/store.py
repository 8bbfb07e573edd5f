"""Stored job results. Each is a NumPy archive of the result's arrays, with a JSON header for everything else."""

import io
import json
import pkgutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np

from raskoll_env.core.serialization.files import read_versioned_json, write_atomically
from raskoll_env.core.serialization.output_directory import check_output_file, match_json_format
from raskoll_experiments.diagnostics import is_raskoll_module
from raskoll_experiments.jobs.file_tracking import FileStamp

type Result = dict[str, Any]

FORMAT = "raskoll-job"
FORMAT_VERSION = 1
SEED_FORMAT = "raskoll-seed"
SEED_FILE = "seed.json"
MAX_SEED_BYTES = 1000
HEADER_ARRAY = "card"  # the archive member that holds the JSON header
ARRAY_REFERENCE_KEY = "$array"  # the only key of a JSON object that refers to an archive member


class JobOutput(NamedTuple):
    """What one job produced.

    Attributes:
        result: The return value of the job's function.
        warnings: The warnings of Raskoll's categories that the job emitted.
        data_files: The stamp of each file that the job's agents read. The output is stale if one changes.
    """

    result: Result
    warnings: list[Warning]
    data_files: Mapping[str, FileStamp]


def encode_output(task_key: str, job_output: JobOutput) -> bytes:
    """Return the archive for the job with the hash `task_key`. Raises `TypeError` for a value that it cannot hold."""
    arrays: dict[str, Any] = {}

    def encode_numpy_value(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"a job result must hold only arrays and JSON values, not {value!r:.80}")
        array_name = f"array_{len(arrays)}"
        arrays[array_name] = value
        return {ARRAY_REFERENCE_KEY: array_name}

    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "key": task_key,
        "data": job_output.data_files,
        "warnings": [
            (type(warning).__module__, type(warning).__name__, str(warning)) for warning in job_output.warnings
        ],
        "result": job_output.result,
    }
    arrays[HEADER_ARRAY] = np.frombuffer(json.dumps(header, default=encode_numpy_value).encode(), np.uint8)
    archive_buffer = io.BytesIO()
    np.savez_compressed(archive_buffer, **arrays)
    return archive_buffer.getvalue()


def decode_output(task_key: str, encoded_output: bytes) -> JobOutput:
    """Return the output in the archive `encoded_output`, or raise `ValueError` if its key is not `task_key`."""
    with np.load(io.BytesIO(encoded_output), allow_pickle=False) as arrays:
        header = json.loads(
            arrays[HEADER_ARRAY].tobytes(),
            object_hook=lambda value: arrays[value[ARRAY_REFERENCE_KEY]] if ARRAY_REFERENCE_KEY in value else value,
        )
    if (header["format"], header["format_version"], header["key"]) != (FORMAT, FORMAT_VERSION, task_key):
        raise ValueError(f"the archive is not a {FORMAT} version {FORMAT_VERSION} result with the key {task_key}")
    data_files = {path: FileStamp(*stamp) for path, stamp in header.get("data", {}).items()}
    return JobOutput(header["result"], _decode_warnings(header.get("warnings", ())), data_files)


def _decode_warnings(warning_records: Iterable[list[str]]) -> list[Warning]:
    """Rebuild warnings from `[module, class name, message]` entries. Only Raskoll's own modules are imported."""
    decoded_warnings = []
    for module_name, class_name, message in warning_records:
        category = pkgutil.resolve_name(f"{module_name}:{class_name}") if is_raskoll_module(module_name) else None
        if isinstance(category, type) and issubclass(category, Warning):
            decoded_warnings.append(category(message))
    return decoded_warnings


class ResultStore:
    """A directory with one archive for each finished job, named by the job's key."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute()

    def read_seed(self) -> Any:
        """Return the seed that the directory was last used with, or `None`."""
        path = self.directory / SEED_FILE
        if not path.exists():
            return None
        return read_versioned_json(path, SEED_FORMAT, FORMAT_VERSION, MAX_SEED_BYTES).get("seed")

    def prepare(self, seed: int | None) -> None:
        """Create the directory, and record `seed` in it unless that is `None`."""
        self.directory.mkdir(parents=True, exist_ok=True)
        if seed is not None:
            path = check_output_file(self.directory / SEED_FILE, match_json_format(SEED_FORMAT))
            write_atomically(
                path, json.dumps({"format": SEED_FORMAT, "format_version": FORMAT_VERSION, "seed": seed}) + "\n"
            )

    def get(self, task_key: str) -> JobOutput | None:
        """Return the output of the job `task_key`, or `None` if it is missing, corrupt or stale."""
        try:
            encoded_output = self._get_path(task_key).read_bytes()
            if ZipFile(io.BytesIO(encoded_output)).testzip() is not None:
                return None
            job_output = decode_output(task_key, encoded_output)
        except Exception:  # a corrupt archive can raise almost any type
            return None
        return (
            job_output
            if all(FileStamp.from_path(path) == stamp for path, stamp in job_output.data_files.items())
            else None
        )

    def put(self, task_key: str, encoded_output: bytes) -> None:
        """Atomically write the archive `encoded_output` of the job `task_key`."""
        write_atomically(self._get_path(task_key), encoded_output)

    def _get_path(self, task_key: str) -> Path:
        return self.directory / f"{task_key}.npz"
