"""Hashes of the inputs that a job does not list: Raskoll's source, user code, agent files and library versions."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from uuid import uuid4

import raskoll_agents
import raskoll_env
import raskoll_experiments
from raskoll_agents.policies.onnx_policy import GRAPH_FILE
from raskoll_agents.policies.policy_files import METADATA_FILE, WEIGHTS_FILE
from raskoll_agents.registry import split_agent_name
from raskoll_agents.value.files import METADATA_FILE as VALUE_METADATA_FILE
from raskoll_env.core.serialization.files import expand_user
from raskoll_experiments.diagnostics import RASKOLL_PACKAGES, is_raskoll_module

HASHED_SUFFIXES = {".py", ".toml", ".json", ".npz"}  # code, presets and pretrained weights
# The distributions that Raskoll's own results depend on.
LIBRARIES = (
    "gymnasium",
    "llvmlite",
    "numba",
    "numpy",
    "pettingzoo",
    "sb3-contrib",
    "scipy",
    "stable-baselines3",
    "torch",
)
LIBRARY_DIRECTORY_NAMES = ("site-packages", "dist-packages")
MAIN_MODULES = ("__main__", "__mp_main__")

_IMPORTED_SOURCES: dict[str, tuple[object, bytes]] = {}  # by file: its module's `__spec__` and source at first use


def hash_files(file_paths: Iterable[Path]) -> str:
    """Return a SHA-256 hash of the contents of `file_paths` in path order, which does not depend on their location."""
    return hashlib.sha256(
        b"".join(hashlib.sha256(file_path.read_bytes()).digest() for file_path in sorted(file_paths))
    ).hexdigest()


@cache
def hash_raskoll() -> str:
    """Return a hash of Raskoll's source, presets and pretrained weights."""
    package_directories = (Path(package.__path__[0]) for package in (raskoll_env, raskoll_agents, raskoll_experiments))
    package_hashes = (
        hash_files(file_path for file_path in root_directory.rglob("[!.]*") if file_path.suffix in HASHED_SUFFIXES)
        for root_directory in package_directories
    )
    return hashlib.sha256("".join(package_hashes).encode()).hexdigest()


def hash_agent(agent_name: str) -> str:
    """Return a hash of every run directory, file and module that `agent_name` refers to."""
    file_paths = set[Path]()
    name_parts = (
        *re.split("[:@]", agent_name),
        *re.split("[:@]", agent_name, maxsplit=1),
        split_agent_name(agent_name)[1],
    )
    for path_candidate in filter(None, {agent_name, *name_parts}):
        path = expand_user(path_candidate)
        agent_files = path, path / METADATA_FILE, path / VALUE_METADATA_FILE, path / WEIGHTS_FILE, path / GRAPH_FILE
        file_paths |= {file_path for file_path in agent_files if file_path.is_file()}
    if module_name := get_module_name(agent_name):
        file_paths |= scan_imports(module_name)[0]
    return hash_files(file_paths)


def get_module_name(agent_name: str) -> str | None:
    """Return the module in `module:name` after any level or difficulty, or `None` for any other agent name."""
    match = re.fullmatch(r"(?:[\w.]+@)?([\w.]+):[\w.]+", agent_name)
    return match[1] if match else None


def hash_module(module_name: str) -> str:
    """Return a hash of a module and the user code that it imports.

    A module without a source file, such as a notebook, gets a random value, so its results are never reused.
    """
    if is_raskoll_module(module_name):
        return hash_raskoll()
    file_paths, _ = scan_imports(module_name)
    return hash_files(file_paths) if file_paths else uuid4().hex


def check_imported_source(module_names: Iterable[str]) -> None:
    """Raise `ValueError` if user code that an earlier job ran has been edited and not imported again.

    The old code would otherwise run, and its results would be stored under the hash of the new source.
    """
    file_paths = {
        str(file_path) for name in module_names if not is_raskoll_module(name) for file_path in scan_imports(name)[0]
    }
    for module in list(sys.modules.values()) if file_paths else ():
        if (filename := getattr(module, "__dict__", {}).get("__file__")) in file_paths:
            source = Path(filename).read_bytes()
            spec, imported_source = _IMPORTED_SOURCES.setdefault(filename, (module.__spec__, source))
            if spec is not module.__spec__:  # it has been reloaded
                _IMPORTED_SOURCES[filename] = module.__spec__, source
            elif source != imported_source:
                raise ValueError(f"{filename} has been edited since it was imported; reload it or restart Python")


def get_library_versions(module_names: Iterable[str]) -> dict[str, str]:
    """Return the versions of Python, of the installed `LIBRARIES` and of the libraries that `module_names` import."""
    packages = {package for name in module_names if not is_raskoll_module(name) for package in scan_imports(name)[1]}
    packages -= {*sys.stdlib_module_names, *RASKOLL_PACKAGES, *(name.replace("-", "_") for name in LIBRARIES)}
    distributions_by_package = metadata.packages_distributions() if packages else {}
    libraries = {
        "python",
        *LIBRARIES,
        *(library for package in packages for library in distributions_by_package.get(package, ())),
    }
    return {library: version for library in sorted(libraries) if (version := get_library_version(library))}


def get_library_version(library: str) -> str | None:
    """Return the version of `library` without a build tag such as `+cpu`, or `None` if it is not installed."""
    if library == "python":
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    try:
        return metadata.version(library).partition("+")[0]
    except metadata.PackageNotFoundError:
        return None


def scan_imports(module_name: str) -> tuple[set[Path], set[str]]:
    """Return the user source files that a module imports transitively, and the other packages that those import."""
    package = module_name.partition(".")[0]
    file_paths, external_packages = set[Path](), set[str]()
    if module_name in MAIN_MODULES:
        script_path = Path(getattr(sys.modules[module_name], "__file__", None) or "")
        if not script_path.is_file():
            return file_paths, external_packages
        file_paths.add(script_path)
        root_directory, pending_modules = script_path.parent, list(_iterate_imports(script_path, ()))
    elif spec := PathFinder.find_spec(package, [*sys.path, ""]):
        root_directory, pending_modules = (
            Path(next(iter(spec.submodule_search_locations or [str(spec.origin)]))).parent,
            [module_name],
        )
    else:
        return file_paths, external_packages
    while pending_modules:
        name_segments = pending_modules.pop().split(".")
        is_user_code = root_directory.name not in LIBRARY_DIRECTORY_NAMES or name_segments[0] == package
        if name_segments[0] in RASKOLL_PACKAGES:
            continue
        if not (
            is_user_code
            and any((root_directory / name).exists() for name in (name_segments[0], f"{name_segments[0]}.py"))
        ):
            external_packages.add(name_segments[0])
            continue
        for depth in range(1, len(name_segments) + 1):
            module_path = root_directory.joinpath(*name_segments[:depth])
            for file_path in {module_path.parent / f"{module_path.name}.py", module_path / "__init__.py"} - file_paths:
                if file_path.is_file():
                    file_paths.add(file_path)
                    pending_modules += _iterate_imports(file_path, file_path.parent.relative_to(root_directory).parts)
    return file_paths, external_packages


def _iterate_imports(file_path: Path, package: tuple[str, ...]) -> Iterator[str]:
    try:
        syntax_tree = ast.parse(file_path.read_bytes())
    except SyntaxError:  # importing the module reports it
        return
    for node in ast.walk(syntax_tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent_package = package[: len(package) + 1 - node.level] if node.level else ()
            for alias in node.names:
                yield ".".join(filter(None, (*parent_package, node.module, alias.name)))
