from types import SimpleNamespace

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_experiments.balance import balance
from raskoll_experiments.balance.analyzer import TrialSizes
from raskoll_experiments.balance.games.burnt_earth.build_space import BuildCandidate, BuildSpace
from raskoll_experiments.balance.output.html_report import render_report
from raskoll_experiments.balance.registry import create_analyzer
from raskoll_experiments.balance.sections.equilibrium import EquilibriumSearch
from raskoll_experiments.balance.trials import Experiment, TrialResult, apply_changes

PAYOFFS = np.array([[0, -0.1, 0.2, 0.3], [0.1, 0, -0.1, 0.3], [-0.2, 0.1, 0, 0.3], [-0.3, -0.3, -0.3, 0]])


class MatrixSpace:
    """The rows of `PAYOFFS`. The usual one is dominated."""

    def list_usual_candidates(self):
        return [3]

    def list_promising_candidates(self):
        return []

    def sample_candidate(self, rng):
        return int(rng.integers(len(PAYOFFS)))

    def mutate_candidate(self, candidate, rng):
        return self.sample_candidate(rng)

    def build_changes(self, lineup):
        return {"lineup": lineup}


class MatrixExperiment(Experiment):
    """Gives each seat an even share plus its payoffs against the other seats."""

    trial_sizes = TrialSizes(100, 100, 100)

    def run_trial(self, trial):
        lineups = np.array([variant["lineup"] for variant in trial.variants])[trial.variant_indices]
        seat_count = lineups.shape[1]
        scores = (1 + 2 * PAYOFFS[lineups[:, :, None], lineups[:, None]].sum(axis=2) / (seat_count - 1)) / seat_count
        return TrialResult(self, trial, 0, {"scores": scores}, {})


@pytest.mark.parametrize("seat_count", [2, 3, 4])
def test_iterated_best_response_finds_mixture_of_a_cycle(seat_count):
    analyzer = SimpleNamespace(rules=SimpleNamespace(seats=seat_count))
    search = EquilibriumSearch(MatrixExperiment(analyzer, "", "", 100, 0, None), MatrixSpace())
    weights_by_row = dict(zip(search.population, search.weights, strict=True))
    assert weights_by_row == pytest.approx({0: 0.25, 1: 0.5, 2: 0.25, 3: 0}, abs=1e-6)


def test_equilibrium_takes_overpowered_weapon_that_usual_builds_lack():
    rules = {"weapons.ray_gun": {"delivery": "crew_gun", "range": 30, "damage": 9, "hits_on": 2, "cost": 3}}
    report = balance("skirmish", rules, games=4000, sections=["equilibrium"], luck_adjusted=False, seed=0)
    equilibrium = report["equilibrium"]
    top_team = equilibrium["teams"][max(equilibrium["nash"], key=lambda name: equilibrium["nash"][name]["score"])]
    assert ("ray_gun" in top_team["build"]["weapons"], top_team["usual"]) == (True, False)
    assert rk.load_rules("skirmish", rules | {"loadout": [top_team["build"], equilibrium["best_response"]["build"]]})
    assert equilibrium["best_response"]["band"] == [0, 0.6]
    assert top_team["title"] in render_report(report)


@pytest.mark.parametrize("game", ["race", "skirmish", "campaign"])
def test_only_earliest_seat_gets_a_star_driver_that_all_want(game):
    analyzer = create_analyzer(game, rk.load_rules(game, {"players": 3}))
    star_build = BuildCandidate("chrome_lords", "light_racer", ("veyra_the_veil",))
    rule_changes = BuildSpace(analyzer).build_changes([star_build] * 3)
    assert [build.get("star") for build in rule_changes["loadout"]] == ["veyra_the_veil", None, None]
    assert rule_changes["loadout"][1]["weapons"]
    assert apply_changes(game, analyzer.rules, rule_changes).seats == 3
