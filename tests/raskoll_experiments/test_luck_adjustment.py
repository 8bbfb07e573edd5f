import pytest

from raskoll_experiments import luck_adjustment
from raskoll_experiments.luck_adjustment import choose_luck_network


@pytest.mark.parametrize(
    ("game", "agent_names", "luck_adjusted", "expected_network"),
    [
        ("league", ["scripted"], None, "expert"),
        ("league", ["expert"], False, None),
        ("league", ["random"], None, None),
        ("race", ["scripted"], None, None),
        ("race", ["scripted"], True, "expert"),
        ("race", ["search@16"], None, "expert"),
        ("race", ["expert@10"], None, "expert"),
        ("league", ["run@10"], None, "run"),
        ("league", ["run", "scripted"], None, "expert"),
    ],
)
def test_network_depends_on_game_and_agents(tmp_path, monkeypatch, game, agent_names, luck_adjusted, expected_network):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    (tmp_path / "run/value.json").touch()
    assert choose_luck_network(game, agent_names, luck_adjusted) == expected_network


def test_game_without_expert_is_raw_unless_adjustment_is_required(monkeypatch):
    monkeypatch.setattr(luck_adjustment, "has_expert", lambda game: False)
    assert choose_luck_network("league", ["scripted"], None) is None
    with pytest.raises(ValueError, match="has no expert"):
        choose_luck_network("league", ["scripted"], True)
