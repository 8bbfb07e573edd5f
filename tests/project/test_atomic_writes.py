"""A full disk or a kill during a write leaves existing files intact."""

import ast
import re
import signal
from pathlib import Path

import pytest

import raskoll_agents
import raskoll_env as rk
import raskoll_experiments
from raskoll_agents.evaluation.recording import ReplayDirectory
from raskoll_agents.policies.policy_files import save_policy
from raskoll_agents.training.checkpoints import load_checkpoint, save_checkpoint
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_experiments.benchmark.results import load_results, save_results
from raskoll_experiments.cli.replay import show_replay
from raskoll_experiments.jobs.store import ResultStore
from tests.raskoll_agents.support import CHECKPOINT_FIXTURE
from tests.support.file_formats import POLICY_DIRECTORY, TEST_DIRECTORY
from tests.support.replay_files import REPLAY_DIRECTORY
from tests.support.resource_limits import limit_file_size, requires_linux, run_in_limited_process

REPLAY_PATH = REPLAY_DIRECTORY / "format-2.json"

FILE_WRITERS = {
    "game": lambda output_directory: rk.Game("league", seed=0).save(output_directory / "game.json"),
    "replay": lambda output_directory: rk.Replay.load(REPLAY_PATH).save(output_directory / "replay.json"),
    "recording": lambda output_directory: ReplayDirectory(output_directory, "league").write_replay(
        rk.Replay.load(REPLAY_PATH)
    ),
    "viewer": lambda output_directory: show_replay(REPLAY_PATH, html=output_directory / "viewer.html"),
    "run": lambda output_directory: save_policy(
        output_directory, raskoll_agents.load(POLICY_DIRECTORY, "pit_brawl"), get_ruleset("pit_brawl"), {}
    ),
    "checkpoint": lambda output_directory: save_checkpoint(output_directory, *load_checkpoint(CHECKPOINT_FIXTURE)),
    "job": lambda output_directory: ResultStore(output_directory).put("key", bytes(1000)),
    "results": lambda output_directory: save_results(
        output_directory / "results.json",
        load_results(TEST_DIRECTORY / "raskoll_experiments/benchmark/fixtures/benchmark-v1.json"),
    ),
}


def write_with_size_limit(write_output, output_directory, is_fatal):
    limit_file_size(max_bytes=100, is_fatal=is_fatal)
    FILE_WRITERS[write_output](output_directory)


def read_directory(directory):
    return {file_path.name: file_path.read_bytes() for file_path in directory.iterdir()}


@requires_linux
@pytest.mark.parametrize("write_output", FILE_WRITERS)
def test_full_disk_leaves_directory_unchanged(write_output, tmp_path):
    FILE_WRITERS[write_output](tmp_path)
    original_files = read_directory(tmp_path)
    outcome = run_in_limited_process(write_with_size_limit, write_output, tmp_path, is_fatal=False)
    assert outcome.startswith("OSError: [Errno 27]")
    assert read_directory(tmp_path) == original_files


@requires_linux
@pytest.mark.parametrize("write_output", FILE_WRITERS)
def test_kill_during_write_preserves_existing_files(write_output, tmp_path):
    FILE_WRITERS[write_output](tmp_path)
    original_files = read_directory(tmp_path)
    assert run_in_limited_process(write_with_size_limit, write_output, tmp_path, is_fatal=True) == signal.SIGXFSZ.name
    assert read_directory(tmp_path).items() >= original_files.items()


def writes_files(module):
    for call_node in ast.walk(ast.parse(module.read_bytes())):
        if isinstance(call_node, ast.Call):
            name = getattr(call_node.func, "attr", getattr(call_node.func, "id", ""))
            opens_to_write = name == "open" and re.search(r"'[wax][+b]*'", ast.unparse(call_node))
            if opens_to_write or name in ("write_text", "write_bytes", "tofile", "copyfile"):
                return True
    return False


def test_only_allowlisted_modules_write_files_directly():
    package_directories = (Path(package.__path__[0]) for package in (rk, raskoll_agents, raskoll_experiments))
    module_paths = (file_path for package in package_directories for file_path in package.rglob("*.py"))
    assert {f"{file_path.parent.name}/{file_path.name}" for file_path in module_paths if writes_files(file_path)} == {
        "serialization/files.py",
        "jit/disk_cache.py",  # recompiles if a file fails its checksum
        "play/api.py",  # writes in a temporary directory
        "replay/mp4.py",  # writes to a memory buffer
        "datasets/staging.py",  # these two write in a staging directory, which is then renamed
        "datasets/hdf5.py",
    }
