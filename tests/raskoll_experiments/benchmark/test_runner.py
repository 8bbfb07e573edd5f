"""Benchmark runs: metering, tracks, errors and the output directory."""

import json
import sys
from pathlib import Path

import pytest

import raskoll_env as rk
from raskoll_env.core.runtime.monitoring import MONITOR_STACK
from raskoll_env.core.serialization.output_directory import OutputDirectory
from raskoll_experiments.benchmark import BASELINES, load_results, run
from raskoll_experiments.jobs import Runner
from tests.raskoll_experiments.benchmark import algorithms

IMITATING_ALGORITHMS = [
    "query_scripted",
    "query_search",
    "query_solver",
    "return_scripted_agent",
    "load_pretrained",
]


def get_import_path(function_name):
    return f"{algorithms.__name__}:{function_name}"


def run_once(function_name, track="versus", step_count=1000):
    (run_result,) = run([get_import_path(function_name)], ["tiny"], 1, track=track, steps=step_count)
    return run_result


def test_versus_counts_learner_steps_in_user_made_envs():
    run_result = run_once("make_own_envs")
    assert (run_result.steps, run_result.shaping, run_result.imitation) == (70, True, False)


def test_self_play_counts_steps_of_every_interface():
    run_result = run_once("use_every_interface", "self_play")
    assert (run_result.steps, run_result.lookahead, run_result.shaping) == (100 + 1 + 3 + 1, 3, False)


def test_curve_evaluation_uses_no_budget():
    run_result = run_once("report_every_step", step_count=800)
    assert [step_count for step_count, _ in run_result.curve] == list(range(100, 900, 100))
    assert run_result.curve[-1] == (run_result.steps, run_result.score)


def test_budget_overrun_scores_last_reported_agent():
    run_result = run_once("exceed_budget_with_report")
    assert 1000 < run_result.steps <= 1050
    assert run_result.score == run_once("declare_usage").score


def test_declared_usage_is_recorded():
    run_result = run_once("declare_usage")
    assert (run_result.steps, run_result.shaping, run_result.imitation) == (123, True, True)


@pytest.mark.parametrize("function_name", IMITATING_ALGORITHMS)
def test_versus_records_built_in_agents_as_imitation(function_name):
    assert run_once(function_name, step_count=10**6).imitation


def test_search_steps_count_against_budget():
    assert run_once("query_search", step_count=10**6).steps > 20


@pytest.mark.parametrize("function_name", [*IMITATING_ALGORITHMS, "make_own_envs"])
def test_self_play_rejects_evaluation_opponent(function_name):
    with pytest.raises(ValueError, match="not allowed on the self_play track"):
        run_once(function_name, "self_play")


@pytest.mark.parametrize(
    ("function_name", "message"),
    [
        ("exceed_budget_without_report", "past its budget.*reported no agent"),
        ("return_none", "expected an agent, not None"),
        ("return_illegal_agent", "is illegal"),
        ("raise_key_error", r"on tiny, seed 0: KeyError: 'policy' \(.*algorithms.py, line \d+\)"),
    ],
)
def test_algorithm_error_is_located_and_uninstalls_meter(function_name, message):
    with pytest.raises(ValueError, match=message):
        run_once(function_name)
    assert MONITOR_STACK == []


@pytest.mark.parametrize("name", BASELINES)
def test_baseline_respects_budget_and_is_reproducible(name):
    step_count = 4096 * (6 if BASELINES[name] == "self_play" else 2)  # these play games before their first update
    first_result, second_result = (run([name], ["tiny"], 1, steps=step_count)[0] for _ in range(2))
    assert step_count * 0.99 <= first_result.steps <= step_count * 1.05
    assert (first_result.track, first_result.shaping, first_result.imitation) == (BASELINES[name], name != "td", False)
    assert first_result.curve == second_result.curve


def test_enumerated_successors_count_against_budget():
    run_result = run_once("expand_batch", "self_play")
    batch = rk.Batch("pit_brawl", 4, rk.TASKS["tiny"].rules, seed=0)
    assert run_result.steps >= len(batch.expand().slot) >= 3 * len(batch)


def test_earlier_task_version_runs_beside_current_one():
    results = run([get_import_path("return_random_agent")], ["tiny-v0", "tiny"], 1)
    assert [(result.task, result.score) for result in results] == [("tiny-v0", 0), ("tiny-v1", 0)]


def test_parallel_results_match_serial_and_resume(tmp_path):
    arguments = [get_import_path("report_every_step")], ["tiny"], 2
    with Runner(tmp_path, workers=2) as runner:
        parallel_results = run(*arguments, steps=100, runner=runner)
    with Runner(tmp_path, workers=1) as runner:
        assert run(*arguments, steps=100, runner=runner) == parallel_results
        assert runner.computed == 0
    assert [entry.curve for entry in parallel_results] == [entry.curve for entry in run(*arguments, steps=100)]


def test_output_directory_accumulates_results_and_stdout_is_json(run_cli):
    for function_name in ("return_random_agent", "return_scripted_agent"):
        options = "--task", "tiny", "--seeds", 2, "--workers", 1, "--out", "mine", "--json"
        command_result = run_cli("benchmark", "run", "--algorithm", get_import_path(function_name), *options)
    scores = {entry["name"]: entry["iqm"]["score"] for entry in json.loads(command_result.out)["algorithms"]}
    assert scores == {get_import_path("return_scripted_agent"): 1, get_import_path("return_random_agent"): 0}
    assert len(load_results("mine")) == 4
    assert get_import_path("return_random_agent") in Path("mine/report.html").read_text()


def test_list_prints_task_ids(run_cli):
    tasks = json.loads(run_cli("benchmark", "list", "--json").out)["tasks"]
    assert [entry["id"] for entry in tasks] == [task.id for task in rk.TASKS.values()]
    assert "unseen_tracks" in run_cli("benchmark", "list").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--algorithm", "maskable"], "did you mean 'maskable_ppo'"),
        (["--algorithm", "nowhere:train"], "No module named 'nowhere'"),
        (["--algorithm", get_import_path("FIRST_LEGAL_AGENT")], "must be a function"),
        (["--algorithm", "ppo", "--task", "tinny"], "did you mean 'tiny'"),
        (["--algorithm", "ppo", "--track", "self-play"], "runs on the versus track"),
        (["--algorithm", "ppo", "--track", "vs"], "unknown track"),
        (["--algorithm", "ppo", "--seeds", 0], "seeds must be"),
        (["--algorithm", "ppo", "--steps", -5], "steps must be"),
    ],
)
def test_bad_input_is_rejected_before_writing(run_cli, options, message):
    command_result = run_cli("benchmark", "run", *options)
    assert command_result.status == 2
    assert message in command_result.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("module", "edited_file"), [("edited_code", "edited_code.py"), ("edited_data", "choice.txt")])
def test_edited_algorithm_is_reported_beside_its_earlier_runs(run_cli, monkeypatch, module, edited_file):
    Path(f"{module}.py").write_text(
        "from pathlib import Path\n"
        "def train(task, seed, report): return Path('choice.txt').read_text().replace('bot', 'random')\n"
    )
    Path("choice.txt").write_text("bot")
    options = "--algorithm", f"{module}:train", "--task", "tiny", "--seeds", 1, "--workers", 1, "--json"
    for _ in range(3):  # the third run changes nothing
        monkeypatch.delitem(sys.modules, module, raising=False)
        monkeypatch.syspath_prepend(Path.cwd())
        report = json.loads(run_cli("benchmark", "run", *options).out)
        text = Path(edited_file).read_text()
        if (edited_text := "scripted" if text == "bot" else text.replace("'random'", "'scripted'")) != text:
            Path(edited_file).write_text(edited_text)
    assert [run_result.score for run_result in load_results("runs/benchmark")] == [0, 1]
    assert [algorithm["iqm"]["score"] for algorithm in report["algorithms"]] == [1, 0]
    assert len({algorithm["name"] for algorithm in report["algorithms"]}) == 2


@pytest.mark.parametrize(
    "command",
    [["run", "--algorithm", get_import_path("return_random_agent"), "--task", "tiny"], ["report", "--reference"]],
)
def test_output_directory_in_use_is_rejected(run_cli, command):
    with OutputDirectory("shared"):
        command_result = run_cli("benchmark", *command, "--out", "shared")
    assert command_result.status == 2
    assert "in use by another process" in command_result.err


def test_run_keeps_an_unrelated_results_file(run_cli):
    Path("results.json").write_text("{}")
    assert (
        run_cli(
            "benchmark", "run", "--algorithm", get_import_path("return_random_agent"), "--task", "tiny", "--out", "."
        ).status
        == 2
    )
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("results.json", "{}")]
