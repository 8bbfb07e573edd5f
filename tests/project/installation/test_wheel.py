"""The contents and metadata of the wheel."""

import re
import shlex
import sys
import tomllib
from importlib import metadata
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from raskoll_env.core.validation.extras import MissingExtraError, require_extra

ROOT = Path(__file__).parents[3]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PACKAGES = ("raskoll_env", "agents/raskoll_agents", "experiments/raskoll_experiments")


@pytest.fixture(scope="module")
def wheel_path(tmp_path_factory):
    output_directory = str(tmp_path_factory.mktemp("dist"))
    return next(WheelBuilder(str(ROOT)).build(directory=output_directory, versions=["standard"]))


@pytest.fixture
def wheel_file_names(wheel_path):
    with ZipFile(wheel_path) as archive:
        return set(archive.namelist())


def test_wheel_contains_exactly_the_package_files(wheel_file_names):
    """Hatchling silently leaves out whatever `.gitignore` matches."""
    source_files = {
        file.relative_to(package.parent).as_posix()
        for package in map(ROOT.joinpath, PACKAGES)
        for file in package.rglob("[!.]*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert {name for name in wheel_file_names if ".dist-info/" not in name} == source_files
    assert {f"{Path(package).name}/py.typed" for package in PACKAGES} <= wheel_file_names


def test_wheel_contains_code_and_font_licenses(wheel_file_names):
    license_files = {name.partition(".dist-info/licenses/")[2] for name in wheel_file_names}
    assert {"LICENSE", "raskoll_env/rendering/font/LICENSE.txt"} <= license_files


def test_citation_version_matches_project():
    citation = (ROOT / "CITATION.cff").read_text("utf-8")
    assert re.findall(r"^version: (.*)", citation, re.MULTILINE) == [PROJECT["version"]]


def get_missing_extra_message(extra):
    with pytest.raises(MissingExtraError) as raised, require_extra(extra):
        import no_such_library  # noqa: F401
    return str(raised.value)


@pytest.mark.parametrize("extra", ["train", "lab", "cuda", "bench"])
def test_missing_extra_error_lists_requirements_of_installed_wheel(wheel_path, extra, monkeypatch):
    monkeypatch.syspath_prepend(wheel_path)
    arguments = shlex.split(get_missing_extra_message(extra).partition("from any directory:")[2])
    assert arguments[:4] == [sys.executable, "-m", "pip", "install"]
    declared_requirements = PROJECT["optional-dependencies"][extra]
    assert set(map(Requirement, arguments[4:])) == set(map(Requirement, declared_requirements))


def test_missing_extra_error_without_metadata_suggests_source_install(monkeypatch):
    monkeypatch.setattr(metadata, "distributions", lambda name: [])
    assert get_missing_extra_message("lab").endswith('pip install ".[lab]"')
