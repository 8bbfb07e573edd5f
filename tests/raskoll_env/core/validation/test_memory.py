import pytest

import raskoll_env as rk
from raskoll_env.core.validation import memory

BYTES_PER_MB = 10**6
CGROUP_V1 = {
    "memory/job/memory.limit_in_bytes": 300 * BYTES_PER_MB,
    "memory/job/memory.usage_in_bytes": 250 * BYTES_PER_MB,
    "memory/job/memory.stat": f"inactive_file 1\ntotal_inactive_file {50 * BYTES_PER_MB}",
}
CGROUP_V2 = {
    "job/memory.max": 300 * BYTES_PER_MB,
    "job/memory.current": 250 * BYTES_PER_MB,
    "job/memory.stat": f"inactive_file {50 * BYTES_PER_MB}",
}


@pytest.fixture
def mock_cgroups(tmp_path, monkeypatch):
    def write_files(cgroup_membership, cgroup_files):
        for name, file_content in {"membership": cgroup_membership, **cgroup_files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{file_content}\n")
        monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
        monkeypatch.setattr(memory, "CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")

    return write_files


@pytest.mark.parametrize(
    ("cgroup_membership", "cgroup_files"),
    [
        pytest.param("0::/job", CGROUP_V2, id="v2"),
        pytest.param("0::/job/step", CGROUP_V2 | {"job/step/memory.max": "max"}, id="v2-limit-on-parent"),
        pytest.param("0::/", {name.removeprefix("job/"): CGROUP_V2[name] for name in CGROUP_V2}, id="v2-container"),
        pytest.param("4:memory:/job\n1:cpu:/\n0::/", CGROUP_V1, id="v1"),
        pytest.param(
            "4:cpu,memory:/docker/abc",
            {name.replace("job/", ""): CGROUP_V1[name] for name in CGROUP_V1},
            id="v1-container",
        ),
    ],
)
def test_batch_over_cgroup_limit_is_rejected(mock_cgroups, cgroup_membership, cgroup_files):
    mock_cgroups(cgroup_membership, cgroup_files)
    assert memory.get_available_memory() == 100 * BYTES_PER_MB
    with pytest.raises(ValueError, match=r"0\.1 GB are free; lower num_envs"):
        rk.Batch("league", 100_000)


@pytest.mark.parametrize(
    "cgroup_files", [{}, {"job/memory.max": "max"}, {"memory/memory.limit_in_bytes": 2**63 - 4096}]
)
def test_system_memory_applies_without_cgroup_limit(mock_cgroups, cgroup_files):
    mock_cgroups("0::/job", cgroup_files)
    assert 100 * BYTES_PER_MB < memory.get_available_memory() < 2**50
