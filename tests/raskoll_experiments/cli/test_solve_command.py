import json

import pytest

from raskoll_agents import solve

SHORT_RULE_OPTIONS = ("--rules", "tiny", "--set", "max_rounds=3")


def test_solve_prints_the_value_and_measures_each_agent(run_cli):
    solution = solve(rules={"base": "tiny", "max_rounds": 3})
    document = json.loads(run_cli("solve", "pit_brawl", "random", "optimal", *SHORT_RULE_OPTIONS, "--json").out)
    assert (document["positions"], document["value"]) == (solution.positions, solution.value)
    assert document["agents"] == [
        {
            "name": name,
            "exploitability": solution.exploitability(name),
            "score": solution.score(name),
        }
        for name in ("random", "optimal")
    ]
    table_text = run_cli("solve", "pit_brawl", "scripted", *SHORT_RULE_OPTIONS, "--by-act").out
    assert f"{solution.exploitability('scripted'):.6f}" in table_text


def test_optimal_plays_a_match(run_cli):
    outcome = run_cli("match", "pit_brawl", "optimal", "random", *SHORT_RULE_OPTIONS, "--games", 9, "--json")
    assert json.loads(outcome.out)["agents"][0]["name"] == "optimal"


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("solve race", "seat 4 players"),
        ("solve pit_brawl nobody --rules tiny", "unknown agent"),
        ("solve pit_brawl --rules tiny --by-act", "needs at least one AGENT"),
        ("match league optimal random", "cannot be solved"),
    ],
)
def test_unsolvable_input_exits_with_status_2(run_cli, command_line, expected_message):
    outcome = run_cli(*command_line.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert expected_message in outcome.err
