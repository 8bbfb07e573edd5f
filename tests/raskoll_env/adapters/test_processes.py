"""Games and envs that are passed to a child process in mid-game continue identically."""

import multiprocessing

import pytest

import raskoll_env as rk
from tests.raskoll_env.adapters.drivers import ALL_DRIVERS, SB3Driver, VectorDriver, assert_deep_equal, start_driver

START_METHODS = sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
TIMEOUT_SECONDS = 300  # so that a deadlock fails instead of hanging


def continue_games(game, batch, sessions):
    step_outputs = [session.play_steps(40) for session in sessions]
    for _ in range(40):
        game.step(game.ask("random"))
        batch.step(batch.sample())
        step_outputs += [game.observe(), batch.obs.copy()]
    return step_outputs


def play_and_send(pipe_connection, fixtures_by_game):
    pipe_connection.send([continue_games(*game_fixtures) for game_fixtures in fixtures_by_game])


@pytest.mark.filterwarnings("ignore:.*multi-threaded")  # that is the case under test
@pytest.mark.parametrize("start_method", START_METHODS)
def test_envs_continue_identically_in_child_process(start_method):
    fixtures_by_game = []
    for name in rk.GAMES:
        thread_options = {VectorDriver: {"threads": 2}, SB3Driver: {"threads": 2}}
        sessions = [
            start_driver(driver_type, name, **thread_options.get(driver_type, {})) for driver_type in ALL_DRIVERS
        ]
        fixtures_by_game.append((rk.Game(name, seed=0), rk.Batch(name, 4, threads=2), sessions))
        continue_games(*fixtures_by_game[-1])

    context = multiprocessing.get_context(start_method)
    parent_connection, child_connection = context.Pipe()
    child_process = context.Process(target=play_and_send, args=(child_connection, fixtures_by_game))
    child_process.start()
    child_connection.close()
    try:
        assert parent_connection.poll(TIMEOUT_SECONDS)
        assert_deep_equal(
            parent_connection.recv(), [continue_games(*game_fixtures) for game_fixtures in fixtures_by_game]
        )
    finally:
        child_process.kill()
        child_process.join()
