"""Size-limited reading of TOML and JSON files, format versions, and atomic writing."""

import os
import re
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic_core import from_json

from raskoll_env.core.serialization.syntax_errors import describe_syntax_error
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import Model
from raskoll_env.core.validation.names import normalize_keys, reject_misspelled_keys

PathLike = str | os.PathLike[str]

VERSION_KEY = "format_version"
MAX_DEPTH = 8  # of nested TOML tables
MAX_VALUES = 10_000_000  # in a JSON file, since a small file can expand to gigabytes of objects

# The time that `tomllib` takes is quadratic in the number of segments of a dotted key.
_OVERLONG_DOTTED_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}""")


def expand_user(path: PathLike) -> Path:
    """Return `path` with a leading `~` replaced by the home directory."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  pathlib raises for an unknown ~user


def _read_text(path: Path, max_bytes: int) -> str:
    try:
        with expand_user(path).open("rb") as file:
            file_content = file.read(max_bytes + 1)
        if len(file_content) > max_bytes:
            raise ValueError(f"larger than the limit of {max_bytes:,} bytes")
        return file_content.decode("utf-8-sig")
    except OSError as error:
        raise ValueError(error.strerror) from None
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text; save it as UTF-8") from None


def _validate_version(format_version: Any, latest_version: int) -> None:
    if isinstance(format_version, bool) or format_version not in range(1, latest_version + 1):
        is_newer = isinstance(format_version, int | float) and format_version > latest_version
        advice_text = "upgrade Raskoll" if is_newer else "write it as an integer, with no quotes"
        raise ValueError(
            f"{VERSION_KEY} is {format_version!r:.60}, but this release reads up to {latest_version}; {advice_text}"
        )


def strip_format_version(document: Mapping[str, Any], latest_version: int, model_class: type[Model]) -> dict[str, Any]:
    """Validate the optional `format_version` of a `document` for `model_class`, and return the other keys."""
    reject_misspelled_keys(document, [VERSION_KEY], model_class.model_fields)
    _validate_version(document.get(VERSION_KEY, latest_version), latest_version)
    return {key: value for key, value in document.items() if key != VERSION_KEY}


def read_toml(path: Path, max_bytes: int) -> dict[str, Any]:
    """Return a UTF-8 TOML file's table with snake-case top-level keys.

    Raises:
        ValueError: If the file is unreadable, invalid or over `max_bytes`. The message names `path`.
    """
    with prefix_errors(path):
        text = _read_text(path, max_bytes)
        if _OVERLONG_DOTTED_KEY.search(text):
            raise ValueError(f"tables are nested over {MAX_DEPTH} deep")
        try:
            return normalize_keys(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise ValueError(describe_syntax_error(str(error), text)) from None


def read_json_object(path: Path, max_bytes: int) -> dict[str, Any]:
    """Return a UTF-8 JSON file's object with snake-case top-level keys. It raises as `read_toml` does."""
    with prefix_errors(path):
        if not isinstance(document := parse_json(_read_text(path, max_bytes)), dict):
            raise ValueError(f"expected a JSON object, not {document!r:.60}")
        return normalize_keys(document)


def parse_json(text: str) -> Any:
    """Return the JSON value of `text`, or raise `ValueError` if it is invalid, too deep or over `MAX_VALUES`."""
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise ValueError(f"over the limit of {MAX_VALUES:,} values")
    try:
        return from_json(text)
    except ValueError as error:
        description = describe_syntax_error(str(error), text, counts_bytes=True)
        raise ValueError(f"truncated, altered or not JSON: {description}") from None


def read_versioned_json(path: Path, format_name: str, latest_version: int, max_bytes: int) -> dict[str, Any]:
    """Apply `parse_versioned_json` to a file of at most `max_bytes`. Error messages name `path`."""
    with prefix_errors(path):
        return parse_versioned_json(_read_text(path, max_bytes), format_name, latest_version)


def parse_versioned_json(text: str, format_name: str, latest_version: int) -> dict[str, Any]:
    """Return the JSON object in `text`, with snake-case top-level keys.

    Raises:
        ValueError: Unless its `format` is `format_name` and its `format_version` is from 1 to `latest_version`.
    """
    parsed_json = parse_json(text)
    document = normalize_keys(parsed_json) if isinstance(parsed_json, dict) else {}
    reject_misspelled_keys(document, {"format", VERSION_KEY} - document.keys(), similarity_cutoff=0.8)
    if document.get("format") != format_name:
        raise ValueError(f"not a {format_name} file")
    _validate_version(document.get(VERSION_KEY), latest_version)
    return document


def write_atomically(path: PathLike, file_content: str | bytes) -> None:
    """Write `file_content` to `path` through a temporary file, so that a failure leaves the previous file intact."""
    target_path, content_bytes = (
        expand_user(path),
        file_content.encode() if isinstance(file_content, str) else file_content,
    )
    try:
        if target_path.exists() and not target_path.is_file():  # a pipe or a device must not be replaced
            target_path.write_bytes(content_bytes)
        else:
            _replace_file(target_path.resolve(), content_bytes)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace_file(target_path: Path, content_bytes: bytes) -> None:
    temporary_path = target_path.with_name(f".{uuid4().hex}.draft")
    try:
        with temporary_path.open("xb") as file:
            if target_path.exists():
                shutil.copymode(target_path, temporary_path)
            file.write(content_bytes)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target_path)
    finally:
        temporary_path.unlink(missing_ok=True)
