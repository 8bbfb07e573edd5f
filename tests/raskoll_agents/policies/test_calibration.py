import warnings

import numpy as np
import pytest
from scipy.special import expit

import raskoll_env as rk
from raskoll_agents import CalibrationWarning, load, load_calibration, match
from raskoll_agents.policies import calibration_files
from raskoll_agents.policies.calibration import TEMPERATURES, fit_scores
from raskoll_agents.policies.softmax import SoftmaxAgent
from raskoll_agents.registry import EXPERT_DIRECTORY, find_run_directory
from raskoll_env.core.rules.ruleset import get_ruleset

SMALL_RULES = {"width": 5, "length": 7, "team_size": 2, "max_rounds": 8}
AGENT_NAME = f"{__name__}:ScriptedValues"


class ScriptedValues:
    """Values the scripted bot's action above all others."""

    advantage = 0.02

    def act(self, view):
        return load("scripted", "pit_brawl").act(view)

    def action_values(self, view):
        is_scripted = np.arange(view.mask.shape[1]) == self.act(view)[:, None]
        return np.where(view.mask, 0.5 + self.advantage * is_scripted, np.nan)


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(calibration_files, "CACHE_DIRECTORY", tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def calibration():
    with pytest.warns(CalibrationWarning, match="2,000 games"):
        return load_calibration(AGENT_NAME, "pit_brawl", SMALL_RULES)


def test_difficulty_is_the_score_against_scripted(calibration):
    assert calibration.max_score == pytest.approx(0.5, abs=0.05)
    for score in (0.2, 0.4):
        result = match("pit_brawl", [f"{score}@{AGENT_NAME}", "scripted"], 2000, rules=SMALL_RULES, seed=1)
        assert result.agents[0].score == pytest.approx(score, abs=0.05)
    with pytest.raises(ValueError, match=f"from {calibration.min_score:.2f} to {calibration.max_score:.2f}, not 0.9"):
        load(f"0.9@{AGENT_NAME}", "pit_brawl", SMALL_RULES)


def test_cache_holds_until_the_agent_the_rules_or_the_file_change(calibration, cache_directory, monkeypatch):
    def find_calibration(rules=SMALL_RULES):
        return calibration_files.find_calibration(ScriptedValues(), AGENT_NAME, get_ruleset("pit_brawl", rules))

    assert find_calibration() == calibration
    assert find_calibration(SMALL_RULES | {"max_rounds": 9}) is None
    with monkeypatch.context() as patch:
        patch.setattr(ScriptedValues, "advantage", 0.03)
        assert find_calibration() is None
    next(cache_directory.iterdir()).write_text("{")
    assert find_calibration() is None


@pytest.mark.parametrize("game", sorted(path.stem for path in calibration_files.SHIPPED_DIRECTORY.glob("*.json")))
def test_shipped_calibration_is_of_the_shipped_expert(game):
    with warnings.catch_warnings(action="error"):
        calibration = load_calibration("expert", game)
    assert calibration.min_score < 0.1 < calibration.max_score


def test_fit_recovers_a_curve_from_noisy_results():
    true_scores, game_counts = 0.8 * expit(-1.5 * np.log(TEMPERATURES / 0.01)), np.full(len(TEMPERATURES), 400.0)
    scores = fit_scores(np.random.default_rng(0).binomial(400, true_scores).astype(float), game_counts)
    assert (np.diff(scores) <= 0).all()
    assert np.abs(scores - true_scores).max() < 0.03


def test_softmax_agent_weights_actions_by_value():
    game = rk.Game("pit_brawl", SMALL_RULES, seed=0)
    probabilities = SoftmaxAgent(ScriptedValues(), 0.01).probabilities(game.view())[0]
    assert np.array_equal(probabilities > 0, game.action_mask())
    assert probabilities.max() / probabilities[probabilities > 0].min() == pytest.approx(np.e**2, rel=1e-4)


@pytest.mark.parametrize(("action_values", "message"), [(np.zeros(3), "shape"), (None, "finite number")])
def test_invalid_action_values_are_refused(action_values, message):
    agent, view = ScriptedValues(), rk.Game("pit_brawl", seed=0).view()
    agent.action_values = lambda view: np.full(view.mask.shape, np.nan) if action_values is None else action_values
    with pytest.raises(ValueError, match=message):
        SoftmaxAgent(agent, 0.01).act(view)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("60@expert", "from 0 to 1, not 60"),
        ("-0.1@expert", "from 0 to 1"),
        ("0.3@scripted", "scripted has none"),
        ("0.3@pretrained", "use easy@"),
        ("0.3@0.4@expert", "has none"),
        ("0.3@", "unknown agent"),
        ("easy@expert", "as in 0.3@expert"),
    ],
)
def test_invalid_difficulty_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        load(name, "pit_brawl")


def test_difficulty_of_a_run_directory_uses_its_rules():
    directory = EXPERT_DIRECTORY / "pit_brawl"
    assert find_run_directory([f"0.3@{directory}"]) == find_run_directory([f"0.3@{directory}@20"]) == directory
