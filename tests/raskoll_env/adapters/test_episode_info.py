"""`info["episode_statistics"]` in the five interfaces."""

import pickle

import gymnasium
import pytest

import raskoll_env as rk
from tests.raskoll_env.adapters.drivers import (
    ALL_DRIVERS,
    SINGLE_AGENT_DRIVERS,
    AECDriver,
    GymnasiumDriver,
    ParallelDriver,
    SB3Driver,
    VectorDriver,
    start_driver,
)
from tests.support.episodes import EpisodeRecorder, drop_zero_counts

RULES = {"base": "tiny", "max_rounds": 6}


def select_first_env(info):
    return {
        key: select_first_env(value) if isinstance(value, dict) else value[0]
        for key, value in info.items()
        if not key.startswith("_") and info[f"_{key}"][0]
    }


def get_statistics(session):
    """Return the statistics in the last info of seat 0 in the first game, or `None`."""
    info_getters = {
        AECDriver: lambda: session.env.infos["player_0"],
        ParallelDriver: lambda: session.output[-1]["player_0"],
        GymnasiumDriver: lambda: session.output[4],
        VectorDriver: lambda: select_first_env(session.output[0][-1]).get("final_info", {}),
        SB3Driver: lambda: session.output[0][-1][0],
    }
    return info_getters[type(session)]().get("episode_statistics")


@pytest.mark.parametrize("driver", ALL_DRIVERS)
def test_last_info_has_the_statistics_of_the_whole_game(driver):
    is_single_agent = driver in SINGLE_AGENT_DRIVERS
    session = start_driver(
        driver, "pit_brawl", 2, rules=RULES, **({"seat": 0, "opponent": "scripted"} if is_single_agent else {})
    )
    game = rk.Game("pit_brawl", RULES, seed=2)
    for _ in range(2):
        recorder = EpisodeRecorder(game)
        while not game.done:
            if is_single_agent and game.player:
                recorder.step(game.ask("scripted"))
                continue
            session = pickle.loads(pickle.dumps(session))
            session.step(action := session.choose_legal_action())
            recorder.step(action)
            assert (get_statistics(session) is not None) == session.terminated
        statistics = get_statistics(session)
        assert (*statistics["ending"], statistics["rounds"], statistics["length"]) == recorder.get_summary()
        assert drop_zero_counts(statistics["event_counts"]) == recorder.event_counts
        assert drop_zero_counts(statistics["own_event_counts"]) == recorder.seat_event_counts[0]
        game.restart()
        if driver not in (VectorDriver, SB3Driver):
            session.reset()


@pytest.mark.filterwarnings("ignore:Action .* is illegal here")
@pytest.mark.parametrize("driver", ALL_DRIVERS)
@pytest.mark.parametrize("is_enabled", [True, False])
def test_forfeit_has_its_own_ending(driver, is_enabled):
    session = start_driver(driver, "pit_brawl", episode_statistics=is_enabled)
    session.step(session.choose_illegal_action())
    assert (get_statistics(session) or {}).get("ending") == ({"forfeit": 1} if is_enabled else None)


def test_truncation_has_its_own_ending(game_name):
    env = gymnasium.make_vec(f"raskoll/{game_name}-v0", 1, opponent="random", max_episode_steps=1)
    info = env.step(env.reset(seed=0)[1]["action_mask"].argmax(axis=1))[-1]
    assert info["episode_statistics"]["ending"]["truncation"].tolist() == [1]


def test_info_without_a_mask_keeps_its_keys_for_torchrl():
    env = rk.parallel_env("pit_brawl", RULES, mask_in_info=False)
    env.reset(seed=0)
    while env.agents:
        infos = env.step(dict.fromkeys(env.agents, env.game.ask("random")))[-1]
    assert infos["player_0"].keys() == {"illegal_action", "to_move"}
