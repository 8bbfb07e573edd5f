import pytest
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback, StopTrainingOnMaxEpisodes

from raskoll_agents import Budget, Run

SMALL_RULES = {"width": 5, "length": 7, "team_size": 2, "max_rounds": 4}
FAST_SETTINGS = {"hidden": [16], "num_envs": 32, "n_steps": 8, "batch_size": 128}
STEP_COUNT = 2048


class Recorder(BaseCallback):
    def __init__(self, max_steps=10**9):
        super().__init__()
        self.max_steps, self.calls = max_steps, []

    def _init_callback(self):
        self.calls.append("init")

    def _on_training_start(self):
        self.calls.append("start")

    def _on_step(self):
        return self.num_timesteps < self.max_steps

    def _on_rollout_end(self):
        self.logger.record("user/value", 1)

    def _on_training_end(self):
        self.calls.append("end")


def create_run(output_directory, algorithm):
    options = {"rules": SMALL_RULES, "seed": 0, "opponent": "self", "settings": FAST_SETTINGS}
    return Run("pit_brawl", Budget(steps=STEP_COUNT), output_directory, algorithm=algorithm, **options)


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
def test_callbacks_start_and_end_once_and_can_save_the_model(tmp_path, algorithm):
    run, recorder = create_run(tmp_path / "run", algorithm), Recorder()
    run.train(curve=False, callback=[recorder, CheckpointCallback(8, str(tmp_path / "models"))])
    assert recorder.calls == ["init", "start", "end"]
    assert recorder.num_timesteps == run._learner.model.num_timesteps >= STEP_COUNT
    assert list((tmp_path / "models").glob("*.zip"))
    assert b"user/value" in next((tmp_path / "run" / "tensorboard").iterdir()).read_bytes()


@pytest.mark.parametrize(("algorithm", "max_steps"), [("ppo", 300), ("ppo", 1200), ("td", 300)])
def test_callback_stops_a_run_that_can_then_be_resumed(tmp_path, algorithm, max_steps):
    run = create_run(tmp_path, algorithm)
    run.train(curve=False, callback=Recorder(max_steps))
    assert run._learner.model.num_timesteps < max_steps + 256
    resumed_run = Run.resume(tmp_path)
    assert resumed_run.progress.imitating == (algorithm == "ppo" and max_steps < STEP_COUNT / 4)
    resumed_run.train(curve=False)
    assert resumed_run.progress.share == 1


def test_stock_callback_counts_the_finished_games(tmp_path):
    run, callback = create_run(tmp_path, "ppo"), StopTrainingOnMaxEpisodes(1)
    run.train(curve=False, callback=callback)
    assert callback.n_episodes >= FAST_SETTINGS["num_envs"]
    assert run.progress.share < 1


def test_other_callback_is_refused(tmp_path):
    with pytest.raises(ValueError, match="BaseCallback or a list"):
        create_run(tmp_path, "ppo").train(callback=print)
