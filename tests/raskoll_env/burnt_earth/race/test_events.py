"""The details that events carry, and what observations reveal about the action mask."""

from pathlib import Path

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import (
    ROGUES_FACTION,
    STAR_BUILDS,
    get_event_details,
    iterate_random_steps,
    make_action_game,
    make_far_rig,
    make_rig,
    make_token,
    play_action,
)


def test_every_event_about_a_seat_names_its_star_driver():
    rules = {"loadout": [STAR_BUILDS["veyra"], {"faction": ROGUES_FACTION}], "max_rounds": 3, "events": False}
    events = [event for _, game in iterate_random_steps(rules, 0) for event in game.events if "seat" in event.details]
    assert {"deal", "drive", "roll"} <= {event.kind for event in events if event.details["seat"] == 0}
    assert {(event.details["seat"], event.details["star"]) for event in events} == {(0, "veyra_the_veil"), (1, None)}


@pytest.mark.parametrize(("added_count", "expected"), [(7, []), (8, [{"token": "oil_slick", "at": [9, 13]}])])
def test_evicting_a_token_from_a_full_table_emits_an_event(added_count, expected):
    track_tokens = [make_token("dust", 9 + index, 10) for index in range(24)]
    added_tokens = [make_token("oil_slick", 9 + index, 13, added=True) for index in range(added_count)]
    game = make_action_game(make_rig(hand=["caltrops"]), make_far_rig(), tokens=track_tokens + added_tokens)
    assert get_event_details(play_action(game, "play caltrops"), "token_evicted") == expected


@pytest.mark.parametrize("rules", [{"players": 2}, {"loadout": "shop", "players": 2, "max_rounds": 1}])
def test_identical_observations_have_identical_masks(rules):
    batch, masks = rk.Batch("race", 64, rules=rules, seed=0), {}
    batch.reset()
    for _ in range(200):
        for observation, mask in zip(batch.obs, batch.mask, strict=True):
            assert masks.setdefault(observation.tobytes(), mask.tobytes()) == mask.tobytes()
        batch.step(batch.sample())
    assert len(masks) < 200 * 64


def test_released_replay_without_the_star_detail_still_simulates():
    replay = rk.Replay.load(Path(__file__).with_name("released_scenario_replay.json"))
    drive_events = [event.details for step in replay.steps for event in step.events if event.kind == "drive"]
    assert (0, None) in {(event_details["seat"], event_details["star"]) for event_details in drive_events}
    game = replay.simulate()
    assert (game.done, game.num_players) == (True, 3)


def test_released_replay_without_the_eviction_event_still_simulates():
    replay = rk.Replay.load(Path(__file__).with_name("released_eviction_replay.json"))
    recorded_kinds = [event.kind for event in replay.steps[-1].events]
    assert recorded_kinds == ["card", "token", "roll"]
    assert [event.kind for event in replay.simulate().events] == ["card", "token", "token_evicted", "roll"]


def test_replay_simulates_only_if_a_step_is_complete_or_truncated_at_64_events():
    build = {
        "faction": "scorched_earth_clan",
        "weapons": ["dragon_belcher"],
        "upgrades": ["death_oath", "fuel_sacrifice_tanks"],
    }
    replay = rk.Replay.play(rk.Game("race", {"loadout": [build] * 8, "ceasefire_rounds": 0}, 38), ["scripted"] * 8)

    def truncate_last_step(event_count):
        last_step = replay.steps[-1].model_copy(update={"events": replay.steps[-1].events[:event_count]})
        return replay.model_copy(update={"steps": (*replay.steps[:-1], last_step)})

    assert len(truncate_last_step(64).simulate().events) > 64
    with pytest.raises(ValueError, match="differs from the recorded outcome"):
        truncate_last_step(63).simulate()
