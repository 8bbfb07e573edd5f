import shutil
import tomllib

import numpy as np
import pytest

from benchmarks import tune_scripted
from raskoll_env.skull_bash.scripted.weights import BOT_WEIGHTS, WEIGHTS_FILE

ORIGINAL_WEIGHTS = np.hstack(list(BOT_WEIGHTS["league"].values())).astype(float)


@pytest.mark.parametrize(("win_rate", "is_stored"), [(0.4, False), (0.51, False), (0.6, True)])
def test_weights_are_stored_only_after_significant_gain(win_rate, is_stored, tmp_path, monkeypatch):
    def play_weight_pairs(game, rules, first_weights, second_weights, seed, thread_count):
        tuned_result = np.where(np.arange(len(first_weights)) < win_rate * len(first_weights), 1.0, -1.0)
        return tuned_result if first_weights[0, 0] > second_weights[0, 0] else -tuned_result

    weights_path = tmp_path / "weights.toml"
    shutil.copy(WEIGHTS_FILE, weights_path)
    monkeypatch.setattr(tune_scripted, "WEIGHTS_FILE", weights_path)
    monkeypatch.setattr(tune_scripted, "play_weight_pairs", play_weight_pairs)
    tune_scripted.save_if_stronger("league", ORIGINAL_WEIGHTS + 1, ORIGINAL_WEIGHTS, seed=0, threads=1)
    assert (tomllib.loads(weights_path.read_text("utf-8")) != BOT_WEIGHTS) == is_stored
