"""Jobs on real Ray clusters, which use only the loopback interface."""

import os
import secrets
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from ray.cluster_utils import Cluster

from raskoll_experiments.jobs import Runner, job_for
from raskoll_experiments.jobs import runner as runner_module
from raskoll_experiments.jobs.cluster import LOCAL_NODE_OPTIONS, restrict_to_loopback
from raskoll_experiments.jobs.process_pool import override_environment
from raskoll_experiments.jobs.tasks import build_tasks
from raskoll_experiments.tuning import tune
from tests.raskoll_agents.support import POLICY_FIXTURE
from tests.raskoll_experiments.jobs import job_functions

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters need Linux")

RUN_DIRECTORY = POLICY_FIXTURE


@pytest.fixture(scope="module", autouse=True)
def temporary_token(tmp_path_factory):
    """Use Ray's default authentication mode, with a token file outside the user's home directory."""
    token_path = tmp_path_factory.mktemp("ray") / "auth_token"
    token_path.write_text(secrets.token_hex(32))
    with pytest.MonkeyPatch.context() as scoped_monkeypatch:
        for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN"):
            scoped_monkeypatch.delenv(name, raising=False)
        scoped_monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(token_path))
        yield


@pytest.fixture
def jobs():
    return [job_for("pit_brawl", None, ["scripted", "random"], seed=seed) for seed in range(4)]


@pytest.fixture
def cluster_address():
    """Start a two-node cluster, and yield its address."""
    with restrict_to_loopback(), override_environment({"PYTHONPATH": os.pathsep.join(sys.path)}):
        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, **LOCAL_NODE_OPTIONS)
            yield cluster.address
        finally:
            cluster.shutdown()


def test_two_node_cluster_matches_local_results_after_worker_crash(cluster_address, jobs, tmp_path, capsys):
    expected = Runner(workers=1).map(job_functions.play_match, jobs, "")
    crash_marker, barrier_directory = tmp_path / "crash_marker", tmp_path / "barrier"
    barrier_directory.mkdir()
    jobs[1] |= {"crash_marker": str(crash_marker)}
    with Runner(tmp_path, ray=cluster_address) as runner:
        worker_reports = runner.map(
            job_functions.wait_for_second_worker,
            [{"directory": str(barrier_directory), "index": index} for index in range(2)],
            "",
        )
        assert worker_reports[0]["node"] != worker_reports[1]["node"]
        assert runner.map(job_functions.play_match_or_crash, jobs, "") == expected
    assert crash_marker.exists()
    assert capsys.readouterr().out == ""
    with Runner(tmp_path, workers=1) as runner:
        assert runner.map(job_functions.play_match_or_crash, jobs, "") == expected
        assert runner.computed == 0


def test_local_node_uses_only_loopback_and_loads_user_agents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("ray_bot.py").write_text("import raskoll_env as rk\nagent = rk.policy(lambda features, mask: mask.argmax(1))")
    jobs = [job_for("pit_brawl", RUN_DIRECTORY / "rules.toml", [RUN_DIRECTORY, "ray_bot:agent"], seed=0)]
    existing_processes = set(psutil.Process().children(recursive=True))
    with Runner(ray="local", workers=1) as runner:
        assert runner.map(job_functions.play_match, jobs, "") == Runner(workers=1).map(
            job_functions.play_match, jobs, ""
        )
        ray_processes = set(psutil.Process().children(recursive=True)) - existing_processes
        connections = [connection for process in ray_processes for connection in process.net_connections()]
        hosts = {
            endpoint.ip for connection in connections for endpoint in (connection.laddr, connection.raddr) if endpoint
        }
        assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}
        assert not any("dashboard.py" in " ".join(process.cmdline()) for process in ray_processes)

        # Simulate a node on which the run directory is missing.
        (task,) = build_tasks(job_functions.play_match, jobs)
        task_without_files = replace(task, agent_hashes={"absent": task.agent_hashes[str(RUN_DIRECTORY)]})
        monkeypatch.setattr(runner_module, "build_tasks", lambda *_: [task_without_files])
        with pytest.raises(ValueError, match=r"^agent absent: .* needs them at the same path$"):
            runner.map(job_functions.play_match, jobs, "")
    _, surviving_processes = psutil.wait_procs(ray_processes, timeout=30)
    assert [process for process in surviving_processes if process.status() != psutil.STATUS_ZOMBIE] == []


def test_unreachable_address_is_rejected(jobs):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionError, match="no Ray cluster answers"):
            Runner(ray=f"127.0.0.1:{unused_socket.getsockname()[1]}").map(job_functions.play_match, jobs, "")


@pytest.mark.parametrize("address", ["", "lokal", "127.0.0.1:0", "127.0.0.1:70000"])
def test_malformed_address_is_rejected(address):
    with pytest.raises(ValueError, match="local, auto or HOST:PORT"):
        Runner(ray=address)


def test_tuning_result_is_same_on_ray():
    study_path = Path(__file__).parents[1] / "tuning/fixtures/study-v1/study.toml"
    with Runner(ray="local", workers=1) as runner:
        assert tune(study_path, runner=runner) == tune(study_path)


def run_tournament_command(address, home_directory):
    """Run a tournament on Ray in a new process, with `home_directory` as its home directory and no other token."""
    environment_variables = {name: value for name, value in os.environ.items() if not name.startswith("RAY_AUTH")}
    command = [sys.executable, "-m", "raskoll_experiments", "tournament", "pit_brawl", "scripted", "random"]
    options = ["--rules", "tiny", "--games", "4", "--ray", address]
    return subprocess.run(
        [*command, *options], env=environment_variables | {"HOME": str(home_directory)}, capture_output=True, text=True
    )


def test_local_node_creates_a_token_by_default(tmp_path):
    process = run_tournament_command("local", tmp_path)
    assert process.returncode == 0, process.stderr
    assert (tmp_path / ".ray/auth_token").is_file()


@pytest.mark.parametrize("auth_token", [None, "0" * 64], ids=["missing", "stale"])
def test_command_without_the_cluster_token_exits_2_with_instructions(cluster_address, tmp_path, auth_token):
    if auth_token:
        (tmp_path / ".ray").mkdir()
        (tmp_path / ".ray/auth_token").write_text(auth_token)
    process = run_tournament_command(cluster_address, tmp_path)
    assert (process.returncode, "Traceback" in process.stderr) == (2, False), process.stderr
    assert "RAY_AUTH_TOKEN_PATH" in process.stderr.splitlines()[-1]


def test_workers_option_warns_on_an_existing_cluster():
    with pytest.warns(UserWarning, match="workers has no effect"):
        Runner(ray="auto", workers=4)
