"""Result files and the reports built from them."""

import json
from pathlib import Path

import pytest

from raskoll_experiments.benchmark import (
    build_report,
    load_results,
    save_results,
)
from raskoll_experiments.benchmark.marks import load_expert_marks
from scripts import benchmark_reference

FIXTURE_PATH = Path(__file__).parent / "fixtures/benchmark-v1.json"
BASE_RUN = {
    "task": "tiny",
    "algorithm": "mine",
    "track": "versus",
    "seed": 0,
    "steps": 1000,
    "shaping": False,
    "imitation": False,
    "score": 0.5,
}


def write_result_file(path, *overrides, **header):
    runs = [BASE_RUN | override for override in overrides]
    document = {"format": "raskoll-benchmark", "format_version": 1, "runs": runs} | header
    Path(path).write_text(json.dumps(document))
    return path


def test_format_1_file_round_trips(tmp_path):
    save_results(tmp_path / "again.json", load_results(FIXTURE_PATH))
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(FIXTURE_PATH.read_text())


def test_older_task_version_is_reported_separately(tmp_path):
    newer_results = load_results(write_result_file(tmp_path / "later.json", {"algorithm": "maskable_ppo"}))
    report = build_report([*load_results(FIXTURE_PATH), *newer_results])
    assert (report["tasks"], report["superseded_tasks"]) == (["tiny-v0", "tiny-v1"], ["tiny-v0"])
    assert report["algorithms"][0]["tasks"]["tiny-v0"]["runs"] == [1.3364, 1.2498]
    assert (report["shared_tasks"], report["algorithms"][0]["iqm"]["score"]) == (["tiny-v1"], 0.5)


@pytest.mark.parametrize(
    ("options", "includes_old_version"),
    [(["--task", "tiny"], False), (["--task", "tiny-v0"], True), ([FIXTURE_PATH, "--task", "tiny"], True)],
)
def test_reference_adds_superseded_version_only_where_it_is_used(run_cli, options, includes_old_version):
    report = json.loads(run_cli("benchmark", "report", "--reference", *options, "--json").out)
    assert ("tiny-v0" in report["tasks"]) == includes_old_version


def test_report_and_list_show_expert_mark(run_cli):
    expected = load_expert_marks()["tiny-v1"].score
    assert f"{expected:.2f}" in run_cli("benchmark", "report", write_result_file("a.json", {}), "--out", ".").out
    assert json.loads(Path("report.json").read_text())["expert_scores"] == {"tiny-v1": expected}
    assert f">{expected:.2f}</td>" in Path("report.html").read_text()
    assert json.loads(run_cli("benchmark", "list", "--json").out)["tasks"][0]["expert_score"] == expected


def test_hand_edited_file_loads_identically(tmp_path):
    canonical_file = write_result_file(tmp_path / "clean.json", {})
    edited_file = write_result_file(tmp_path / "typed.json", {"task": "Tiny", "track": "Versus", "steps": 1000.0})
    edited_file.write_text(edited_file.read_text().replace(", ", ",\r\n"), "utf-8-sig")
    assert load_results(edited_file) == load_results(canonical_file)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"scroe": 1}, "did you mean 'score'"),
        ({"task": "tinny"}, "did you mean 'tiny'"),
        ({"task": "tiny-v7"}, "unknown task"),
        ({"score": 50}, "score must be from -0.01 to 2.01"),
        ({"score": float("nan")}, "score"),
        ({"steps": 10**9}, "over the budget"),
        ({"shaping": None}, "shaping"),
        ({"curve": [[900, 0], [100, 0]]}, "must be ascending"),
    ],
)
def test_invalid_result_error_names_file_and_key(run_cli, override, message):
    command_result = run_cli("benchmark", "report", write_result_file("theirs.json", override))
    assert command_result.status == 2
    assert "theirs.json: runs.0" in command_result.err
    assert message in command_result.err


def test_duplicate_runs_merge_and_conflicting_runs_are_rejected(run_cli):
    result_files = (
        write_result_file("a.json", {}),
        write_result_file("b.json", {}),
        write_result_file("c.json", {"score": 0.6}),
    )
    report = json.loads(run_cli("benchmark", "report", *result_files[:2], "--json").out)
    assert report["algorithms"][0]["tasks"]["tiny-v1"]["runs"] == [0.5]
    assert "different scores" in run_cli("benchmark", "report", *result_files).err


def test_aggregates_cover_shared_tasks_with_equal_budget(tmp_path):
    other_algorithm = {"algorithm": "other", "score": 0.2}
    overrides = [
        {},
        {"task": "arena", "score": 2},
        other_algorithm,
        other_algorithm | {"task": "arena", "budget": 1000},
    ]
    report = build_report(load_results(write_result_file(tmp_path / "runs.json", *overrides)))
    assert report["shared_tasks"] == ["tiny-v1"]
    assert [entry["iqm"]["score"] for entry in report["algorithms"]] == [0.5, 0.2]
    assert report["improvements"][0]["score"] == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([{"algorithm": str(index)} for index in range(17)], "16 algorithms, not 17"),
        ([{"budget": 1000 + index} for index in range(65)], "64 tasks, not 65"),
        ([{"seed": index} for index in range(201)], "200 seeds of a task, not 201"),
    ],
)
def test_oversized_report_is_rejected(run_cli, overrides, message):
    assert message in run_cli("benchmark", "report", write_result_file("many.json", *overrides)).err


def test_report_escapes_algorithm_names(run_cli):
    name = "<script>alert(1)</script> $x^$"
    assert run_cli("benchmark", "report", write_result_file("a.json", {"algorithm": name}), "--out", ".")[0] == 0
    page = Path("report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_report_keeps_unrelated_html_file(run_cli):
    Path("report.html").write_text("mine")
    command_result = run_cli("benchmark", "report", write_result_file("a.json", {}), "--out", ".")
    assert (command_result.status, Path("report.html").read_text()) == (2, "mine")


def test_docs_table_matches_reference_results():
    assert benchmark_reference.format_table() in benchmark_reference.DOCS_PATH.read_text("utf-8")


def test_reference_command_runs_only_missing_seeds_unless_forced(monkeypatch, tmp_path):
    algorithm = "tests.raskoll_experiments.benchmark.algorithms:return_random_agent"
    reference_path = write_result_file(tmp_path / "reference.json", {"algorithm": algorithm}, {"algorithm": "other"})
    docs_path = tmp_path / "benchmark.md"
    docs_path.write_text("Before\n| Task | `maskable_ppo` |\n| stale |\n\nAfter\n")
    monkeypatch.setattr(benchmark_reference, "REFERENCE_PATH", reference_path)
    monkeypatch.setattr(benchmark_reference, "DOCS_PATH", docs_path)

    benchmark_reference.fill_table(["tiny"], [algorithm], workers=1)
    seeds_and_scores = [(result.seed, result.score) for result in load_results(reference_path)]
    assert seeds_and_scores == [(0, 0.5), (0, 0.5), (1, 0), (2, 0), (3, 0), (4, 0)]
    assert docs_path.read_text("utf-8") == f"Before\n{benchmark_reference.format_table()}\nAfter\n"
    benchmark_reference.fill_table(["tiny"], [algorithm], workers=1, force=True)
    assert [result.score for result in load_results(reference_path)] == [0.5, 0, 0, 0, 0, 0]
    monkeypatch.delattr(benchmark_reference, "run")  # a second run of the cell would now raise
    benchmark_reference.fill_table(["tiny"], [algorithm], workers=1)
