"""Any failure of the disk cache costs only a recompile."""

import errno
from pathlib import Path

import numba
import pytest

from raskoll_env.core.jit import disk_cache
from raskoll_env.core.jit.linker import compile_unit


def double_number(number):
    return 2 * number


def is_cache_hit():
    compiled_unit = compile_unit(double_number, (numba.int64,))
    assert compiled_unit(21) == 42
    return bool(compiled_unit.stats.cache_hits)


def make_read_only(monkeypatch, directory):
    """Make writes under `directory` fail. File permissions would not restrict root."""
    write_bytes = Path.write_bytes

    def write_elsewhere(file_path, file_bytes):
        if file_path.is_relative_to(directory):
            raise OSError(errno.EROFS, "Read-only file system")
        return write_bytes(file_path, file_bytes)

    monkeypatch.setattr(Path, "write_bytes", write_elsewhere)


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    numba.config.reload_config()  # otherwise the first compile reloads it and reverts the next line
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "chosen"))
    monkeypatch.setattr(disk_cache, "user_cache_dir", lambda name, appauthor: tmp_path / "home" / name)
    disk_cache._warn_unwritable_cache.cache_clear()
    return tmp_path / "chosen"


@pytest.mark.parametrize(
    "corrupt_bytes",
    [
        lambda file_bytes: b"",
        lambda file_bytes: file_bytes[:-9],
        lambda file_bytes: file_bytes[:99] + bytes(8) + file_bytes[107:],
    ],
    ids=["empty", "cut short", "overwritten"],
)
def test_corrupt_file_is_recompiled_and_replaced(cache_directory, corrupt_bytes):
    is_cache_hit()
    (file_path,) = cache_directory.rglob("*.nbc")
    file_path.write_bytes(corrupt_bytes(file_path.read_bytes()))
    assert [is_cache_hit(), is_cache_hit()] == [False, True]


def test_read_only_directory_is_read(tmp_path, monkeypatch):
    is_cache_hit()
    make_read_only(monkeypatch, tmp_path)
    assert is_cache_hit()


def test_read_only_directory_falls_back_to_user_cache(cache_directory, monkeypatch):
    make_read_only(monkeypatch, cache_directory)
    assert [is_cache_hit(), is_cache_hit()] == [False, True]


def test_unwritable_cache_warns_once(tmp_path, monkeypatch):
    make_read_only(monkeypatch, tmp_path)
    with pytest.warns(UserWarning, match="Set NUMBA_CACHE_DIR") as recorded_warnings:
        assert [is_cache_hit(), is_cache_hit()] == [False, False]
    assert len(recorded_warnings) == 1


def test_toolchain_versions_have_separate_files(monkeypatch):
    is_cache_hit()
    with monkeypatch.context() as scoped_monkeypatch:
        scoped_monkeypatch.setattr(disk_cache, "TOOLCHAIN_VERSIONS", ("another Numba",))
        assert not is_cache_hit()
    assert is_cache_hit()


def test_function_without_a_source_file_is_cached_in_the_user_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.chdir(tmp_path)
    for factor, hit_count in ((2, 0), (3, 0), (2, 1)):
        compiled_unit = compile_unit(
            eval(f"lambda number: {factor} * number", {"__name__": "__main__"}), (numba.int64,)
        )
        assert (compiled_unit(10), len(compiled_unit.stats.cache_hits)) == (10 * factor, hit_count)
    assert {file_path.parent for file_path in tmp_path.rglob("*.nbc")} == {tmp_path / "home/raskoll"}
