"""The guards against overwriting files and sharing an output directory."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from raskoll_env.core.serialization import output_directory
from raskoll_env.core.serialization.output_directory import (
    OutputDirectory,
    check_output_file,
    match_json_format,
    match_marker,
)

FILE_RECOGNIZERS = {"summary.json": match_json_format("example"), "rules.toml": match_marker("# generated")}
SUMMARY_JSON = json.dumps({"format": "example", "changes": list(range(400))})
HOLD_LOCK = """
import sys
from raskoll_env.core.serialization.output_directory import OutputDirectory
with OutputDirectory(sys.argv[1]):
    print("locked", flush=True)
    sys.stdin.read()
"""


def write_outputs(path: Path, summary_json: str = SUMMARY_JSON) -> None:
    with OutputDirectory(path, FILE_RECOGNIZERS, subdirectories=["jobs"]) as output_directory:
        output_directory.write("summary.json", summary_json)
        output_directory.write("rules.toml", "# generated\nmove = 3\n")


@pytest.mark.parametrize("file_content", ["", "[]", '{"note": "example"}', '{"format": "other"}', "\x00"])
def test_unrelated_file_is_refused_on_entry(tmp_path: Path, file_content: str) -> None:
    (tmp_path / "summary.json").write_text(file_content)
    with pytest.raises(ValueError, match=r"summary\.json was not written by this command"):
        OutputDirectory(tmp_path, FILE_RECOGNIZERS).__enter__()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"summary.json": file_content}


def test_edited_output_is_refused(tmp_path: Path) -> None:
    write_outputs(tmp_path)
    (tmp_path / "rules.toml").write_text("# generated\nmove = 4\n")
    with pytest.raises(ValueError, match=r"rules\.toml has changed since it was written"):
        write_outputs(tmp_path)
    assert (tmp_path / "rules.toml").read_text().endswith("move = 4\n")


@pytest.mark.parametrize("has_manifest", [True, False])
def test_reformatted_output_is_replaced(tmp_path: Path, has_manifest: bool) -> None:
    write_outputs(tmp_path)
    (tmp_path / "summary.json").write_text(json.dumps(json.loads(SUMMARY_JSON), sort_keys=True, indent=4))
    (tmp_path / "rules.toml").write_bytes(b"# generated\r\nmove = 3\r\n")
    if not has_manifest:
        (tmp_path / output_directory.MANIFEST_FILE).unlink()
    write_outputs(tmp_path, '{"format": "example"}')
    assert (tmp_path / "summary.json").read_text() == '{"format": "example"}'


def test_file_created_during_the_work_is_kept(tmp_path: Path) -> None:
    with OutputDirectory(tmp_path, FILE_RECOGNIZERS) as output_directory:
        (tmp_path / "rules.toml").write_text("move = 4")
        output_directory.remove("rules.toml")
        with pytest.raises(ValueError, match="not written by this command"):
            output_directory.write("rules.toml", "# generated")
    assert (tmp_path / "rules.toml").read_text() == "move = 4"


def test_interrupted_write_leaves_a_replaceable_file(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    write_outputs(tmp_path)
    replace_path = Path.replace

    def fail_for_summary(source_path: Path, target_path: Path) -> Path:
        if target_path.name == "summary.json":
            raise KeyboardInterrupt
        return replace_path(source_path, target_path)

    with monkeypatch.context() as scoped_monkeypatch:
        scoped_monkeypatch.setattr(Path, "replace", fail_for_summary)
        with pytest.raises(KeyboardInterrupt):
            write_outputs(tmp_path, '{"format": "example"}')
    write_outputs(tmp_path, '{"format": "example"}')
    assert (tmp_path / "summary.json").read_text() == '{"format": "example"}'


def test_lock_is_exclusive_until_its_process_is_killed(tmp_path: Path) -> None:
    command = [sys.executable, "-c", HOLD_LOCK, str(tmp_path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        assert process.stdout.readline() == "locked\n"
        with pytest.raises(ValueError, match="in use by another process"):
            write_outputs(tmp_path)
        process.kill()
    (tmp_path / f".{'0' * 32}.draft").write_text("partial")
    write_outputs(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {output_directory.MANIFEST_FILE, *FILE_RECOGNIZERS}


def test_unused_new_directory_is_removed(tmp_path: Path) -> None:
    with OutputDirectory(tmp_path / "a" / "b") as output_directory:
        assert output_directory.path.is_dir()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", [".", "jobs/nested"])
def test_file_in_place_of_a_directory_is_refused(tmp_path: Path, name: str) -> None:
    (tmp_path / "jobs").touch()
    with pytest.raises(ValueError, match="jobs is a file"):
        write_outputs(tmp_path / name)


def test_require_empty_refuses_any_file(tmp_path: Path) -> None:
    with OutputDirectory(tmp_path, require_empty=True) as output_directory:
        output_directory.write("notes.txt", "text")
    with pytest.raises(FileExistsError, match="not empty"):
        OutputDirectory(tmp_path, require_empty=True).__enter__()


def test_single_file_is_replaceable_only_if_recognized(tmp_path: Path) -> None:
    path, recognizer = tmp_path / "rules.toml", FILE_RECOGNIZERS["rules.toml"]
    assert check_output_file(path, recognizer) == path
    for file_content in ("", "# generated"):
        path.write_text(file_content)
        assert check_output_file(path, recognizer) == path
    path.write_text("move = 4")
    for target_path, message in [
        (path, "not written by"),
        (tmp_path, "is a directory"),
        (path / "a", "does not exist"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_output_file(target_path, recognizer)
