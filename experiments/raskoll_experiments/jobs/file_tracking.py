"""Records the data files that a user's agent reads, so that a job's stored result expires when one changes.

This needs an audit hook, which Python cannot remove. So only a process that runs a job of such an agent installs it.
"""

import json
import os
import subprocess
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

from raskoll_experiments.jobs import fingerprints

CODE_SUFFIXES = {".py", ".pyc", ".nbi", ".nbc"}
IMPORT_PROBE = f"""
import json, sys
import_path, sys.path[:] = sys.argv[1], json.loads(sys.argv[2])
from raskoll_agents.importing import import_agent
from {__name__} import get_data_files, track_data_files
track_data_files([import_path])
import_agent(import_path)
print("\\n" + json.dumps(get_data_files([import_path])))
"""


class FileStamp(NamedTuple):
    """A file's size in bytes and modification time in nanoseconds."""

    size: int
    modified_ns: int

    @classmethod
    def from_path(cls, path: str) -> Self | None:
        """Return the stamp of `path`, or `None` if it is missing, empty or not a regular file."""
        stat_result = Path(path).stat() if os.path.isfile(path) else None  # noqa: PTH113  never raises
        return cls(stat_result.st_size, stat_result.st_mtime_ns) if stat_result and stat_result.st_size else None


class _TrackedModule(NamedTuple):
    source_files: set[str]  # its own, and those of the user code that it imports
    opened_files: dict[str, FileStamp | None]  # `None` for a file that it wrote


_TRACKED_MODULES: dict[str, _TrackedModule] = {}


def track_data_files(agent_names: Iterable[str]) -> None:
    """Start recording the files that each `module:name` among `agent_names` opens. Call it before loading them."""
    for agent_name in agent_names:
        module_name = fingerprints.get_module_name(agent_name)
        if module_name is None or module_name in _TRACKED_MODULES:
            continue
        was_imported = module_name in sys.modules and module_name not in fingerprints.MAIN_MODULES
        opened_files = _probe_import(agent_name.rpartition("@")[2]) if was_imported else {}
        source_files = set(map(str, fingerprints.scan_imports(module_name)[0]))
        if not _TRACKED_MODULES:
            sys.addaudithook(_handle_audit_event)
        _TRACKED_MODULES[module_name] = _TrackedModule(source_files, opened_files)


def get_data_files(agent_names: Iterable[str]) -> dict[str, FileStamp]:
    """Return the existing files that these tracked agents have read, each with its stamp at that time."""
    tracked_modules = (_TRACKED_MODULES[module] for module in map(fingerprints.get_module_name, agent_names) if module)
    file_stamps = (path_and_stamp for module in tracked_modules for path_and_stamp in module.opened_files.items())
    return {path: stamp for path, stamp in file_stamps if stamp and FileStamp.from_path(path)}


def _probe_import(import_path: str) -> dict[str, FileStamp | None]:
    """Return the files that importing an agent reads in a new process, as this process imported it untracked."""
    command = [sys.executable, "-c", IMPORT_PROBE, import_path, json.dumps(list(map(str, sys.path)))]
    probe_process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if probe_process.returncode:  # the module exists only in this process
        return {}
    return {path: FileStamp(*stamp) for path, stamp in json.loads(probe_process.stdout.splitlines()[-1]).items()}


def _handle_audit_event(event: str, event_arguments: tuple[Any, ...]) -> None:
    if event == "open" and not isinstance(event_arguments[0], int):
        _record_access(event_arguments[0], is_write=bool(event_arguments[2] & (os.O_WRONLY | os.O_RDWR)))
    elif event == "os.rename":
        _record_access(event_arguments[1], is_write=True)


def _record_access(filename: Any, is_write: bool) -> None:
    if (path := Path(os.fsdecode(filename))).suffix in CODE_SUFFIXES:
        return
    calling_files = {frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())}
    for source_files, opened_files in _TRACKED_MODULES.values():
        if not source_files.isdisjoint(calling_files):
            absolute_path = str(path.absolute())
            is_output = is_write or (absolute_path in opened_files and opened_files[absolute_path] is None)
            opened_files[absolute_path] = None if is_output else FileStamp.from_path(absolute_path)
