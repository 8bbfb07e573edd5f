"""The base install and each extra declare every library that their features import."""

import subprocess
import sys
import tomllib
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

SMOKE_CHECKS_PATH = Path(__file__).with_name("smoke_checks.py")
PROJECT = tomllib.loads((SMOKE_CHECKS_PATH.parents[3] / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]

get_module_distributions = cache(metadata.packages_distributions)


def resolve_distributions(requirement_lines):
    """Return the names of the distributions that pip would install for `requirement_lines`."""
    visited, pending = set(), [Requirement(line) for line in requirement_lines]
    while pending:
        requirement = pending.pop()
        for extra in {"", *requirement.extras}:
            if (key := (canonicalize_name(requirement.name), extra)) not in visited:
                visited.add(key)
                dependencies = map(Requirement, metadata.requires(requirement.name) or [])
                pending += [
                    dependency
                    for dependency in dependencies
                    if not dependency.marker or dependency.marker.evaluate({"extra": extra})
                ]
    return {name for name, _ in visited}


@pytest.mark.parametrize("check_name", ["base", "missing_extras", "train", "play", "render", "lab", "data"])
def test_smoke_check_passes_with_only_its_extra(check_name, tmp_path):
    distributions = {"raskoll", *resolve_distributions(PROJECT["dependencies"] + EXTRAS.get(check_name, []))}
    hidden_modules = [
        module
        for module, names in get_module_distributions().items()
        if distributions.isdisjoint(map(canonicalize_name, names))
    ]
    assert "pytest" in hidden_modules
    assert ("torch" in hidden_modules) == (check_name != "train")
    command = [sys.executable, SMOKE_CHECKS_PATH, check_name, *hidden_modules]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
