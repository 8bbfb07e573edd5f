"""Golden playthroughs of both editions, so that a rule change shows as a readable diff.

After an intended change, raise the game's version and regenerate the files:

    python -m tests.raskoll_env.skull_bash.test_playthroughs
"""

from pathlib import Path

import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.helpers import get_phase, iterate_random_steps

PLAYTHROUGH_DIRECTORY = Path(__file__).parent / "playthroughs"
PLAYTHROUGH_SEEDS = {"pit_brawl": 36, "league": 70}  # chosen for rule coverage


def format_playthrough(name):
    seed = PLAYTHROUGH_SEEDS[name]
    lines = [f"{name}, version {rk.Game(name).ruleset.spec.version}, seed {seed}"]
    for action, game in iterate_random_steps(name, None, seed):
        lines += [action] * bool(action) + [f"    {event}" for event in game.events]
        if game.done or (get_phase(game) == "initiative" and game.position()["round"] % 4 == 1):
            lines += ["", str(game), ""]
    return "\n".join(lines)


@pytest.mark.parametrize("name", PLAYTHROUGH_SEEDS)
def test_seeded_playthrough_matches_golden_file(name):
    expected = (PLAYTHROUGH_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8")
    assert format_playthrough(name).splitlines() == expected.splitlines(), __doc__


if __name__ == "__main__":
    for name in PLAYTHROUGH_SEEDS:
        (PLAYTHROUGH_DIRECTORY / f"{name}.txt").write_text(format_playthrough(name), encoding="utf-8", newline="\n")
