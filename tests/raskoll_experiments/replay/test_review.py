"""Reviews of replays, and `raskoll replay --review`."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import raskoll_agents
import raskoll_env as rk
from raskoll_agents.value.agent import CallbackEvaluator, ValueAgent
from raskoll_experiments.replay import review as review_module
from raskoll_experiments.replay.review import review_replay
from raskoll_experiments.replay.review_page import render_review

RELEASED_REPLAYS = Path(__file__).parents[2] / "support" / "replays"
# With every live position worth 0.5, only the game's end changes a chance, so the expected values are exact.
NEUTRAL_COACH = ValueAgent(CallbackEvaluator(lambda view: np.full((len(view), 2), 0.5)))


def create_goal_line_game(enemy_square):
    position = {"bashers": [[{"square": [5, 13], "carrying": True}], [{"square": enemy_square}]]}
    return rk.Game("pit_brawl", seed=0, position=position)


def test_missed_goal_is_the_worst_mistake():
    replay = rk.Replay.record(create_goal_line_game([0, 5]), ["activate 0", "block"], ["human", "scripted"])
    review = review_replay(replay, NEUTRAL_COACH)
    (mistake,) = review.mistakes
    assert (mistake.step, mistake.played.label, mistake.better.label) == (2, "Block", "Run to (5, 14)")
    assert (mistake.played.chance, mistake.better.chance) == pytest.approx((0.5, 1))
    assert review.chances[:, 0] == pytest.approx([0.5, 1, 0.5])
    assert [seat.lost for seat in review.seats] == pytest.approx([0.5, 0])
    assert review_replay(replay, NEUTRAL_COACH, seats=[1]).mistakes == []


def test_luck_is_the_result_of_a_roll_beyond_its_expectation():
    replay = rk.Replay.record(create_goal_line_game([5, 12]), ["activate 0", ("move N 1", [6, 1])])
    winner, loser = review_replay(replay, NEUTRAL_COACH).seats
    expected_chance = 15 / 36 + 21 / 36 * 0.5  # a won contest scores
    assert (winner.start, winner.result) == pytest.approx((0.5, 1))
    assert (winner.luck, winner.play) == pytest.approx((1 - expected_chance, expected_chance - 0.5))
    assert (loser.luck, winner.luck_share) == pytest.approx((-winner.luck, 21 / 36))


def test_review_lists_the_five_worst_and_none_by_the_coach():
    expert = raskoll_agents.load("expert", "pit_brawl")
    replay = rk.Replay.play(rk.Game("pit_brawl", seed=0), ["random", expert])
    review = review_replay(replay)
    losses = [mistake.better.chance - mistake.played.chance for mistake in review.mistakes]
    assert (len(losses), losses) == (5, sorted(losses, reverse=True))
    assert {mistake.game.player for mistake in review.mistakes} == {0}
    assert review.seats[1].lost == 0
    assert review.chances.shape == (len(replay.steps) + 1, 2)


def test_released_replay_is_reviewed_as_well_formed_markup(game_name):
    replay = rk.Replay.load(RELEASED_REPLAYS / f"{game_name}-v0.json")
    review = review_replay(replay)
    article = ElementTree.fromstring(render_review(review))
    assert len(article.find(".//polyline").get("points").split()) == len(replay.steps) + 1
    assert len(article.findall(".//li")) == len(review.mistakes)


def test_player_names_stay_text():
    replay = rk.Replay.record(create_goal_line_game([0, 5]), ["activate 0"], ["<script>", "b"])
    article = ElementTree.fromstring(render_review(review_replay(replay, NEUTRAL_COACH)))
    assert article.find(".//td").text == "Rust Dogs (<script>)"


def test_overlong_replay_is_refused(monkeypatch):
    monkeypatch.setattr(review_module, "MAX_STEPS", 1)
    with pytest.raises(ValueError, match="at most 1 steps, and this replay has 2"):
        review_replay(rk.Replay.record(create_goal_line_game([0, 5]), ["activate 0", "block"]))


def test_command_prints_and_writes_the_review(run_cli):
    rk.Replay.record(create_goal_line_game([5, 12]), ["activate 0", "drop"]).save("game.json")
    for _ in range(2):  # the second run replaces the file
        result = run_cli("replay", "game.json", "--review", "--out", "review.html")
        assert (result.status, "Played: Drop the Skull" in result.out) == (0, True)
    assert "Drop the Skull" in Path("review.html").read_text()
    review = json.loads(run_cli("replay", "game.json", "--review", "--json").out)["review"]
    assert review["mistakes"][0]["played"]["action"] == "drop"
    assert "needs --review" in run_cli("replay", "game.json", "--coach", "expert").err
    assert "the coach must be expert" in run_cli("replay", "game.json", "--review", "--coach", "scripted").err
