"""The job runner: storage, invalidation and worker processes."""

import importlib
import multiprocessing
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import raskoll_agents
from raskoll_experiments.jobs import Runner, fingerprints, job_for, seed_for
from raskoll_experiments.jobs.store import ResultStore
from raskoll_experiments.jobs.tasks import build_tasks, execute_task
from tests.raskoll_agents.support import POLICY_FIXTURE
from tests.raskoll_experiments.jobs import job_functions

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
NUMBER_JOBS = [{"number": number} for number in range(4)]
CONFIG_READER_SOURCE = """
from pathlib import Path
import raskoll_env as rk
Path("scratch.txt").write_text(Path("config.txt").read_text())
Path("scratch.txt").read_text()
agent = rk.policy(lambda features, mask: mask.argmax(1))
"""
FIRST_LEGAL_SOURCE = """
import raskoll_env as rk
from own_config import choose
agent = rk.policy(lambda features, mask: choose(mask))
"""
MAIN_SCRIPT = """
from constants import VALUE
import raskoll_agents
from raskoll_experiments.jobs import Runner
def get_value(job):
    return {"value": VALUE}
print(Runner("out", workers=1).map(get_value, [{}], "")[0]["value"])
"""


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def count_computed_jobs(function, jobs):
    """Run `jobs` with a new runner on the directory `out`, and return how many were computed."""
    with Runner("out", workers=1) as runner:
        runner.map(function, jobs, "Working")
        return runner.computed


def compute_job_key(job):
    return build_tasks(job_functions.play_match, [job])[0].key


def test_results_preserve_job_order_and_arrays():
    job_results = Runner(workers=1).map(job_functions.compute_square, NUMBER_JOBS[::-1], "Squaring")
    assert [job_result["square"] for job_result in job_results] == [9, 4, 1, 0]
    assert job_results[0]["more"]["range"].tolist() == [0, 1, 2]
    assert job_results[0]["more"]["range"].dtype == np.int8
    assert not list(Path().iterdir())


def test_interrupted_work_resumes(capsys):
    with pytest.raises(ValueError, match="no negative"):
        count_computed_jobs(job_functions.compute_square, [*NUMBER_JOBS[:3], {"number": -1}])
    assert count_computed_jobs(job_functions.compute_square, NUMBER_JOBS) == 1
    assert "3 of 4 jobs are done already" in capsys.readouterr().err
    assert count_computed_jobs(job_functions.compute_square, NUMBER_JOBS) == 0


@pytest.mark.parametrize("corruption", ["emptied", "cut", "flipped", "swapped"])
def test_corrupt_result_is_recomputed(corruption):
    count_computed_jobs(job_functions.compute_square, NUMBER_JOBS)
    file_path, other_file, *_ = Path("out/jobs").iterdir()
    file_bytes = file_path.read_bytes()
    file_path.write_bytes(
        {
            "emptied": b"",
            "cut": file_bytes[:-30],
            "flipped": file_bytes[:80] + bytes([file_bytes[80] ^ 1]) + file_bytes[81:],
            "swapped": other_file.read_bytes(),
        }[corruption]
    )
    assert count_computed_jobs(job_functions.compute_square, NUMBER_JOBS) == 1


def test_format_1_results_and_seed_load():
    shutil.copytree(FIXTURE_DIRECTORY / "jobs-v1", "out/jobs")
    job_result = ResultStore(Path("out/jobs")).get("example").result
    assert (job_result["games"], job_result["wins"].tolist()) == (3, [1, 0, 1])
    job_result = ResultStore(Path("out/jobs")).get("e4dbafee7b63cfd946739a3210156d50").result
    assert (job_result["square"], job_result["more"]["range"].tolist()) == (9, [0, 1, 2])
    assert Runner("out").seed() == 7


def test_omitted_seed_defaults_to_stored_seed():
    def run_with_seed(directory, explicit_seed=None):
        runner = Runner(directory, workers=1)
        seed = runner.seed(explicit_seed)
        runner.map(job_functions.compute_square, NUMBER_JOBS, "Squaring")
        return seed

    assert run_with_seed("out") == run_with_seed("out") != run_with_seed("other")
    assert run_with_seed("out", 5) == run_with_seed("out") == 5


def test_derived_seeds_differ_by_purpose():
    assert len({seed_for(0, 1), seed_for(1, 0), seed_for(0, "1"), seed_for(0, 1, 0)}) == 4


def test_edited_rules_file_changes_job_key():
    def build_jobs(text):
        Path("my.toml").write_text(text)
        return [job_for("pit_brawl", "my.toml", ["random", "random"], seed=0)]

    assert count_computed_jobs(job_functions.play_match, build_jobs("team_size = 2")) == 1
    assert count_computed_jobs(job_functions.play_match, build_jobs("team_size = 2  # the same")) == 0
    assert count_computed_jobs(job_functions.play_match, build_jobs("team_size = 3")) == 1


def test_job_with_rules_path_is_rejected():
    with pytest.raises(ValueError, match="job_for"):
        count_computed_jobs(job_functions.play_match, [{"game": "pit_brawl", "rules": "my.toml"}])


def test_retrained_run_changes_job_key():
    shutil.copytree(POLICY_FIXTURE, "run")
    job = job_for("pit_brawl", None, ["run", "random"], seed=0)
    (task,) = build_tasks(job_functions.play_match, [job])
    Path("run/notes.txt").write_text("promising")
    assert compute_job_key(job) == task.key
    np.savez("run/weights.npz", bias_0=np.ones(3))
    assert compute_job_key(job) != task.key
    with pytest.raises(ValueError, match="agent run: its files are different or missing"):
        execute_task(task)


def test_edited_agent_module_or_import_changes_job_key():
    Path("own_bot.py").write_text(FIRST_LEGAL_SOURCE)
    Path("own_config.py").write_text("def choose(mask): return mask.argmax(1)")
    job = job_for("pit_brawl", None, ["own_bot:agent", "random"], seed=0)
    keys = [compute_job_key(job), compute_job_key(job)]
    for edited_file in ("own_bot.py", "own_config.py"):
        Path(edited_file).write_text(Path(edited_file).read_text() + "\nCAUTION = 1\n")
        keys.append(compute_job_key(job))
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3


@pytest.mark.parametrize(("module", "is_preloaded"), [("own_reader", False), ("preloaded_reader", True)])
def test_changed_data_file_invalidates_result(module, is_preloaded):
    Path("config.txt").write_text("1")
    Path(f"{module}.py").write_text(CONFIG_READER_SOURCE)
    if is_preloaded:
        raskoll_agents.load(f"{module}:agent", "pit_brawl")
    jobs, computed_counts = [job_for("pit_brawl", None, [f"{module}:agent", "random"], seed=0)], []
    for edited_file in (None, None, "scratch.txt", "config.txt"):
        if edited_file:
            Path(edited_file).write_text("22")
        with Runner("kept", workers=1) as runner:
            runner.map(job_functions.play_match, jobs, "")
        computed_counts.append(runner.computed)
    assert computed_counts == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("name", "file_path"),
    [
        ("a.zip", "a.zip"),
        ("easy@a.zip", "a.zip"),
        ("easy@run", "run/weights.npz"),
        ("easy@own:net", "own.py"),
    ],
)
def test_agent_hash_covers_zip_and_level_files(name, file_path):
    Path("run").mkdir()
    Path(file_path).write_text("1")
    original_hash = fingerprints.hash_agent(name)
    Path(file_path).write_text("2")
    assert fingerprints.hash_agent(name) != original_hash


def test_other_raskoll_version_invalidates_results_and_rejects_workers(monkeypatch):
    (task,) = build_tasks(job_functions.compute_square, NUMBER_JOBS[:1])
    count_computed_jobs(job_functions.compute_square, NUMBER_JOBS)
    monkeypatch.setattr(fingerprints, "hash_raskoll", lambda: "a later release")
    assert count_computed_jobs(job_functions.compute_square, NUMBER_JOBS) == len(NUMBER_JOBS)
    with pytest.raises(ValueError, match="another version of Raskoll"):
        execute_task(task)


def test_unknown_agent_is_rejected_before_jobs_run():
    jobs = [job_for("pit_brawl", None, ["random", name], seed=0) for name in ("random", "scriptd")]
    with pytest.raises(ValueError, match="did you mean 'scripted'"):
        count_computed_jobs(job_functions.play_match, jobs)
    assert not Path("out").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_process_pool_matches_serial_results_and_stops_on_worker_death(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    jobs = [job_for("pit_brawl", None, ["scripted", "random"], seed=seed) for seed in range(4)]
    (tmp_path / "barrier").mkdir()
    existing_processes = set(multiprocessing.active_children())
    with Runner(workers=2) as runner:
        worker_reports = runner.map(
            job_functions.wait_for_second_worker, [{"directory": "barrier", "index": index} for index in range(2)], ""
        )
        assert [worker_report["threads"] for worker_report in worker_reports] == ["1", "1"]
        assert runner.map(job_functions.play_match, jobs, "") == Runner(workers=1).map(
            job_functions.play_match, jobs, ""
        )
        with pytest.raises(ChildProcessError, match="a worker process died"):
            runner.map(job_functions.play_match_or_crash, [job | {"crash_marker": "crash_marker"} for job in jobs], "")
        assert set(multiprocessing.active_children()) <= existing_processes


@pytest.mark.parametrize("library", ["numpy", "numba", "torch", "python"])
def test_library_upgrade_invalidates_results_and_rejects_workers(monkeypatch, library):
    (task,) = build_tasks(job_functions.compute_square, NUMBER_JOBS[:1])
    count_computed_jobs(job_functions.compute_square, NUMBER_JOBS)
    get_version = fingerprints.get_library_version
    monkeypatch.setattr(
        fingerprints, "get_library_version", lambda name: "99" if name == library else get_version(name)
    )
    assert count_computed_jobs(job_functions.compute_square, NUMBER_JOBS) == len(NUMBER_JOBS)
    with pytest.raises(ValueError, match=f"a worker has {library} 99"):
        execute_task(task)


def test_job_key_covers_versions_of_libraries_that_an_agent_imports(tmp_path, monkeypatch):
    metadata_directory = tmp_path / "site-packages/own_library.dist-info"
    metadata_directory.mkdir(parents=True)
    (metadata_directory / "top_level.txt").write_text("own_library")
    monkeypatch.syspath_prepend(metadata_directory.parent)
    Path("library_bot.py").write_text("import own_library")
    keys = []
    for version in ("1.0", "1.0", "1.1"):
        (metadata_directory / "METADATA").write_text(f"Name: own_library\nVersion: {version}\n")
        keys.append(compute_job_key({"agents": ["library_bot:agent"]}))
    assert keys[0] == keys[1] != keys[2]


def test_agent_hash_changes_when_two_modules_swap_contents():
    Path("swap_bot.py").write_text("import swap_first, swap_second")
    hashes = set()
    for first_source, second_source in (("X = 1", "X = 2"), ("X = 2", "X = 1")):
        Path("swap_first.py").write_text(first_source)
        Path("swap_second.py").write_text(second_source)
        hashes.add(fingerprints.hash_agent("swap_bot:agent"))
    assert len(hashes) == 2


@pytest.mark.parametrize("arguments", [["script.py"], ["-c", "exec(open('script.py').read())"]], ids=["file", "inline"])
def test_main_module_result_is_recomputed_after_an_imported_module_changes(arguments):
    Path("script.py").write_text(MAIN_SCRIPT)
    for constant_value in (1, 22):
        Path("constants.py").write_text(f"VALUE = {constant_value}")
        assert subprocess.check_output([sys.executable, *arguments], text=True) == f"{constant_value}\n"


def test_runner_keeps_an_unrelated_seed_file():
    Path("out/jobs").mkdir(parents=True)
    Path("out/jobs/seed.json").write_text('{"crop": "wheat"}')
    runner = Runner("out", workers=1)
    runner.seed(5)
    with pytest.raises(ValueError, match=r"seed\.json was not written by this command"):
        runner.map(job_functions.compute_square, NUMBER_JOBS, "Squaring")
    assert Path("out/jobs/seed.json").read_text() == '{"crop": "wheat"}'


def test_edited_module_must_be_reloaded_before_reuse(monkeypatch):
    Path("edited_job.py").write_text("def get_value(job): return {'value': 1}")
    monkeypatch.syspath_prepend(Path.cwd())
    module, runner = importlib.import_module("edited_job"), Runner("out", workers=1)
    assert runner.map(module.get_value, [{}], "") == [{"value": 1}]
    Path("edited_job.py").write_text("def get_value(job): return {'value': 22}")
    with pytest.raises(ValueError, match=r"edited_job\.py has been edited since it was imported"):
        runner.map(module.get_value, [{}], "")
    assert runner.map(importlib.reload(module).get_value, [{}], "") == [{"value": 22}]


@pytest.mark.parametrize(("agent_name", "file_name"), [("0.3@run@100", "value.json"), ("easy@run", "network.onnx")])
def test_agent_hash_covers_files_behind_any_prefix_and_suffix(tmp_path, monkeypatch, agent_name, file_name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    agent_hashes = set()
    for file_content in ("old", "new"):
        (tmp_path / "run" / file_name).write_text(file_content)
        agent_hashes.add(fingerprints.hash_agent(agent_name))
    assert len(agent_hashes) == 2
    assert fingerprints.get_module_name("0.3@bots:Agent") == "bots"
