import json
import shlex
import shutil
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import raskoll_agents
from raskoll_agents.evaluation.matches import play_rotations
from raskoll_experiments.jobs import Runner
from raskoll_experiments.tournaments.runner import generate_lineups, tournament

SMALL_RULES = {"width": 5, "length": 7, "team_size": 2, "max_rounds": 4}


def sample_lineups(agent_count, seat_count, deal_count):
    return np.array(list(islice(generate_lineups(agent_count, seat_count, seed=0), deal_count)))


def test_deal_is_played_from_every_seat_with_same_dice():
    rotations = list(play_rotations("race", ["scripted"] * 4, sample_lineups(4, 4, 8), None, seed=0))
    assert (range(4) == np.sort([rotation.agent_indices for rotation in rotations], axis=0).T).all()
    assert all((rotation.returns == rotations[0].returns).all() for rotation in rotations)
    assert len(np.unique(rotations[0].returns, axis=0)) > 1


def test_every_group_of_agents_meets_equally_often():
    lineup_counts = Counter(frozenset(row) for row in sample_lineups(5, 2, 30).tolist())
    assert list(lineup_counts.values()) == [3] * 10


def test_fewer_agents_than_seats_share_remaining_seats_equally():
    rows = sample_lineups(3, 4, 30)
    assert all(set(row) == {0, 1, 2} for row in rows.tolist())
    assert np.bincount(rows.ravel()).tolist() == [40, 40, 40]


def test_sampled_groups_have_no_repeated_agent():
    rows = sample_lineups(32, 8, 100)
    assert all(len(set(row)) == 8 for row in rows.tolist())
    assert len(np.unique(rows)) == 32


def test_copy_of_anchor_is_rated_zero():
    tournament_result = tournament("pit_brawl", ["scripted", "scripted"], 200, rules=SMALL_RULES, seed=0)
    duplicate_agent = tournament_result.agents[1]
    assert (duplicate_agent.name, duplicate_agent.rating, duplicate_agent.score) == ("scripted #2", 0, 0.5)
    assert -10 < duplicate_agent.low < 0 < duplicate_agent.high < 10


@pytest.mark.parametrize(
    ("rules", "rating_model", "game_count"),
    [(None, "Plackett-Luce", 52), ({"scenario": "ambush_kragg"}, "Bradley-Terry", 51)],
)
def test_two_agents_fill_race_seats_in_complete_deals(rules, rating_model, game_count):
    tournament_result = tournament("race", ["random", "scripted"], 50, rules=rules, seed=0)
    assert (tournament_result.model, tournament_result.games, tournament_result.anchor) == (
        rating_model,
        game_count,
        "scripted",
    )
    assert all(standing.low <= standing.rating <= standing.high for standing in tournament_result.agents)


def test_longer_tournament_reuses_jobs_of_shorter_one(tmp_path):
    def run_tournament(game_count, runner, seed=None):
        return tournament("pit_brawl", ["random"] * 3, game_count, rules=SMALL_RULES, seed=seed, runner=runner)

    short_result = run_tournament(64, Runner(tmp_path, workers=1))
    resumed_runner = Runner(tmp_path, workers=1)
    assert run_tournament(96, resumed_runner) == run_tournament(96, None, short_result.seed)
    assert (resumed_runner.reused, resumed_runner.computed) == (2, 1)


def test_command_prints_table_or_json_and_resumes(run_cli):
    arguments = shlex.split("tournament pit_brawl scripted random --games 40 --workers 1 --out cup")
    exit_status, table_text, stderr = run_cli(*arguments, "--anchor", "random")
    assert (exit_status, "interval is rough" in stderr) == (0, True)
    stored_document = json.loads(Path("cup/tournament.json").read_text())
    assert json.loads(run_cli(*arguments, "--anchor", "random", "--json").out) == stored_document
    ratings = {agent["name"]: agent["rating"] for agent in stored_document["agents"]}
    assert ratings["random"] == 0
    assert f"{ratings['scripted']:.0f}" in table_text
    (pairing,) = stored_document["pairings"]
    assert (pairing["agent"], pairing["opponent"], stored_document["poor_fit"]) == ("scripted", "random", False)
    assert f"{pairing['score']:.1%}" in table_text


@pytest.mark.filterwarnings("ignore::raskoll_agents.UnseenRulesWarning")
def test_luck_is_subtracted_by_default_and_raw_scores_remain():
    adjusted_result, raw_result = (
        tournament("pit_brawl", ["expert", "scripted"], 120, rules="tiny", seed=0, luck_adjusted=luck_adjusted)
        for luck_adjusted in (None, False)
    )
    assert (adjusted_result.luck_adjusted, raw_result.luck_adjusted) == (True, False)
    adjusted_scores, raw_scores = (
        {standing.name: standing.score for standing in result.agents} for result in (adjusted_result, raw_result)
    )
    assert adjusted_scores == raw_scores
    assert adjusted_result.pairings != raw_result.pairings


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("random", "2 to 32 agents, not 1"),
        ("random " * 33, "2 to 32 agents, not 33"),
        ("random nobody", "unknown agent 'nobody'"),
        ("random scripted --anchor scriptd", "did you mean 'scripted'"),
        ("random scripted --games 0", "games must be"),
        ("random scripted random --games 2", "too few for all 3 agents"),
        ("random scripted --workers 0", "workers must be"),
        ("random scripted --seed -1", "seed must be"),
    ],
)
def test_invalid_input_exits_2_and_writes_nothing(run_cli, arguments, message):
    exit_status, stdout, stderr = run_cli("tournament", "league", *arguments.split(), "--out", "cup")
    assert (exit_status, stdout, message in stderr) == (2, "", True)
    assert not list(Path().iterdir())


def test_unrelated_result_file_is_never_replaced(run_cli):
    Path("tournament.json").write_text('{"players": []}')
    exit_status, _, stderr = run_cli(
        "tournament", "pit_brawl", "scripted", "random", "--games", 2, "--workers", 1, "--out", "."
    )
    assert (exit_status, "tournament.json" in stderr) == (2, True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"tournament.json": '{"players": []}'}


def test_version_1_directory_resumes_to_same_result(run_cli):
    shutil.copytree(Path(__file__).with_name("fixtures") / "tournament-v1", "cup")
    stored_text = Path("cup/tournament.json").read_text()
    command_result = run_cli(
        "tournament", "pit_brawl", "scripted", "random", "--games", 8, "--workers", 1, "--out", "cup"
    )
    assert command_result.status == 0
    assert json.loads(Path("cup/tournament.json").read_text()).items() >= json.loads(stored_text).items()


def test_run_directories_keep_their_rules_and_full_paths(tmp_path):
    rules, hyperparameters = SMALL_RULES | {"max_rounds": 1, "move": 1}, {"num_envs": 8, "n_steps": 4, "hidden": [8]}
    paths = [str(tmp_path / parent_name / "run") for parent_name in ("first", "second")]
    for seed, path in enumerate(paths):
        budget = raskoll_agents.Budget(steps=32)
        raskoll_agents.Run("pit_brawl", budget, path, rules=rules, seed=seed, settings=hyperparameters).train()
    tournament_result = tournament("pit_brawl", [*paths, "scripted"], 12, seed=0)
    # No game can be won in one round with a move of 1.
    assert {standing.name: standing.score for standing in tournament_result.agents} == dict.fromkeys(
        [*paths, "scripted"], 0.5
    )
