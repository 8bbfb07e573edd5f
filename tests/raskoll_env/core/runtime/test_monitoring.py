import gymnasium
import pytest

import raskoll_env as rk
from raskoll_env.core.runtime.monitoring import MONITOR_STACK, install_monitor


class CountingMonitor:
    def __init__(self, step_limit=1000):
        self.step_count, self.step_limit, self.features = 0, step_limit, set()

    def on_steps(self, spec, count):
        if self.step_count + count > self.step_limit:
            raise RuntimeError(f"{spec.name} exceeded its step limit")
        self.step_count += count

    def on_use(self, spec, feature):
        self.features.add(feature)


def test_monitor_counts_steps_of_games_and_batches():
    game, batch, monitor = rk.Game("pit_brawl", seed=0), rk.Batch("pit_brawl", 5), CountingMonitor()
    with install_monitor(monitor):
        game.step(game.ask("random"))
        assert game.events
        batch.step(batch.sample())
        with install_monitor(None):
            batch.step(batch.scripted())
    assert (monitor.step_count, monitor.features, MONITOR_STACK) == (6, set(), [])


@pytest.mark.parametrize("render_mode", [None, "ansi"])
def test_monitor_counts_only_the_learner_in_a_single_agent_env(render_mode):
    env, monitor = gymnasium.make("raskoll/pit_brawl-v0", shaping=0.5, render_mode=render_mode), CountingMonitor()
    with install_monitor(monitor):
        env.reset(seed=0)
        for _ in range(3):
            env.step(env.unwrapped.action_masks().argmax())
    assert (monitor.step_count, monitor.features) == (3, {"bot_opponent", "shaping"})


def test_monitor_that_raises_prevents_the_step():
    batch = rk.Batch("pit_brawl", 5)
    position = batch.game(0).position()
    with install_monitor(CountingMonitor(step_limit=4)), pytest.raises(RuntimeError, match="pit_brawl exceeded"):
        batch.step(batch.sample())
    assert batch.game(0).position() == position
