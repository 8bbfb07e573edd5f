"""Guards that keep a command from overwriting files that it did not write."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from raskoll_env.core.serialization.files import PathLike, expand_user, read_versioned_json, write_atomically

type Recognizer = Callable[[bytes], bool]  # whether a file's content is in the format that a command writes

LOCK_FILE = ".raskoll.lock"
MANIFEST_FILE = ".raskoll-manifest.json"
MANIFEST_FORMAT = "raskoll-manifest"
MANIFEST_VERSION = 1
MAX_MANIFEST_BYTES = 1_000_000
MAX_RECOGNIZED_BYTES = 1 << 30
DRAFT_PATTERN = f".{'[0-9a-f]' * 32}.draft"  # the temporary files of an atomic write


def match_json_format(format_name: str) -> Recognizer:
    """Return a recognizer of JSON objects whose `format` key is `format_name`, in any key order."""

    def has_format(file_content: bytes) -> bool:
        try:
            return bool(json.loads(file_content)["format"] == format_name)
        except (ValueError, LookupError, TypeError, RecursionError):
            return False

    return has_format


def match_marker(marker: str, within_bytes: int | None = 400) -> Recognizer:
    """Return a recognizer of files that hold `marker` in their first `within_bytes` bytes (`None`: anywhere)."""
    return lambda content: marker.encode() in content[:within_bytes]


def check_output_file(path: PathLike, recognizer: Recognizer) -> Path:
    """Check the destination of a command that writes one file. Call it before the work and again before the write.

    Args:
        path: The destination. It may be new, empty, a pipe or a device.
        recognizer: Accepts the content of an earlier output of the same command, which may be replaced.

    Returns:
        `path` with `~` expanded.

    Raises:
        ValueError: `path` is a directory or an unrecognized file, or its directory does not exist.
    """
    path = expand_user(path)
    if path.is_dir():
        raise ValueError(f"{path} is a directory, but the output is a file")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: the directory {path.parent} does not exist")
    if path.is_file() and (file_content := _read_content(path)) and not recognizer(file_content):
        raise _build_overwrite_error(path, "was not written by this command")
    return path


@contextmanager
def lock_output_file(path: Path) -> Iterator[None]:
    """Reserve `path` for a command that rewrites it repeatedly. Raises `ValueError` if another process holds it."""
    target_path = check_output_file(path, lambda content: True).resolve()
    with _hold_lock(target_path.with_name(f".{target_path.name}.lock"), path):
        yield


@contextmanager
def _hold_lock(lock_path: Path, output_path: Path) -> Iterator[None]:
    try:
        lock = FileLock(lock_path).acquire(blocking=False)
    except Timeout:
        raise ValueError(f"{output_path} is in use by another process; wait, or choose another output path") from None
    with lock:
        try:
            yield
        finally:
            _call_ignoring_os_error(lock_path.unlink)  # while still locked


class OutputDirectory:
    """A context manager for exclusive use of a command's output directory.

    Entering creates the directory, locks it and checks `files`, so enter before doing any work. The lock is not
    reentrant, and the operating system releases it if the process is killed. A directory that was created and then
    left empty is removed on exit.

    `write` records a digest of each file in a manifest, and refuses to replace a file that has been edited since.
    A file that the manifest does not list is replaced only if its recognizer accepts it.

    Args:
        path: The directory. `~` is expanded.
        files: The recognizer of each file that the command may replace, by relative POSIX path.
        subdirectories: Relative paths that must be directories if they exist.
        require_empty: Refuse a directory that holds anything.

    Attributes:
        path: The absolute path of the directory.

    Raises:
        ValueError: On entry, if another command holds the directory or a file would be overwritten.
        FileExistsError: On entry, if `require_empty` is set and the directory is not empty.
    """

    def __init__(
        self,
        path: PathLike,
        files: Mapping[str, Recognizer] | None = None,
        *,
        subdirectories: Iterable[str] = (),
        require_empty: bool = False,
    ) -> None:
        self.path = expand_user(path).absolute()
        self._recognizers = dict(files or {})
        self._subdirectories = [self.path / name for name in subdirectories]
        self._require_empty = require_empty
        self._digests: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        for directory in (*self.path.parents, self.path, *self._subdirectories):
            if os.path.lexists(directory) and not directory.is_dir():
                raise ValueError(f"{directory} is a file, but the output needs a directory there")
        with ExitStack() as exit_stack:
            for directory in (*reversed(self.path.parents), self.path):
                if not directory.exists():
                    directory.mkdir(exist_ok=True)
                    exit_stack.callback(_call_ignoring_os_error, directory.rmdir)
            exit_stack.enter_context(_hold_lock(self.path / LOCK_FILE, self.path))
            self._check_contents()
            self._cleanup = exit_stack.pop_all()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._cleanup.close()

    def is_replaceable(self, name: str) -> bool:
        """Return whether the file at the relative path `name` is absent or an unedited output."""
        path = self.path / name
        if not path.is_file():
            return not os.path.lexists(path)
        if name in self._digests:
            return _compute_digest(_read_content(path)) in self._digests[name]
        return name in self._recognizers and self._recognizers[name](_read_content(path))

    def write(self, name: str, file_content: str | bytes) -> None:
        """Atomically write `file_content` to the relative path `name`. Raise `ValueError` if not replaceable."""
        self._check_replaceable(name)
        path, content_bytes = self.path / name, file_content.encode() if isinstance(file_content, str) else file_content
        path.parent.mkdir(parents=True, exist_ok=True)
        # The manifest lists both versions first, so that a kill between the two writes leaves a replaceable file.
        content_versions = [_read_content(path), content_bytes] if path.exists() else [content_bytes]
        self._digests[name] = sorted({*map(_compute_digest, content_versions)})
        self._write_manifest()
        write_atomically(path, content_bytes)
        self._digests[name] = [_compute_digest(content_bytes)]
        self._write_manifest()

    def remove(self, name: str) -> None:
        """Delete the file at the relative path `name`, unless it is not replaceable."""
        if self.is_replaceable(name):
            (self.path / name).unlink(missing_ok=True)
            if self._digests.pop(name, None):
                self._write_manifest()

    def _check_contents(self) -> None:
        if self._require_empty and any(path.name != LOCK_FILE for path in self.path.iterdir()):
            raise FileExistsError(f"{self.path} is not empty; choose a new or empty directory")
        self._digests = self._read_manifest()
        for name in self._recognizers:
            self._check_replaceable(name)
        for temporary_path in self.path.glob(DRAFT_PATTERN):  # left by a killed process
            temporary_path.unlink(missing_ok=True)

    def _check_replaceable(self, name: str) -> None:
        if not self.is_replaceable(name):
            cause = "has changed since it was written" if name in self._digests else "was not written by this command"
            raise _build_overwrite_error(self.path / name, cause)

    def _read_manifest(self) -> dict[str, list[str]]:
        path = self.path / MANIFEST_FILE
        if not path.exists():
            return {}
        manifest = read_versioned_json(path, MANIFEST_FORMAT, MANIFEST_VERSION, MAX_MANIFEST_BYTES)
        try:
            return {entry["name"]: list(entry["sha256"]) for entry in manifest["files"]}
        except (LookupError, TypeError):
            raise ValueError(f"{path}: `files` must list objects with `name` and `sha256`; delete the file") from None

    def _write_manifest(self) -> None:
        manifest_entries = [{"name": name, "sha256": digests} for name, digests in sorted(self._digests.items())]
        manifest = {"format": MANIFEST_FORMAT, "format_version": MANIFEST_VERSION, "files": manifest_entries}
        write_atomically(self.path / MANIFEST_FILE, json.dumps(manifest, indent=1) + "\n")


def _read_content(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, MAX_RECOGNIZED_BYTES))


def _compute_digest(file_content: bytes) -> str:
    """Return a SHA-256 digest that ignores line endings, and the key order and whitespace of JSON."""
    with suppress(ValueError, RecursionError):
        file_content = json.dumps(json.loads(file_content), sort_keys=True).encode()
    return hashlib.sha256(file_content.replace(b"\r\n", b"\n")).hexdigest()


def _build_overwrite_error(path: Path, cause: str) -> ValueError:
    return ValueError(f"{path} {cause}, so it will not be replaced; move it, or choose another output path")


def _call_ignoring_os_error(function: Callable[[], None]) -> None:
    with suppress(OSError):
        function()
