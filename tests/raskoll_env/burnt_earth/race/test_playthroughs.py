"""A whole race and a whole arena game as text, so that a change to the rules is a readable diff.

After an intended change, increment the game's version and regenerate the files:

    python -m tests.raskoll_env.burnt_earth.race.test_playthroughs
"""

from pathlib import Path

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import iterate_random_steps

PLAYTHROUGH_DIRECTORY = Path(__file__).parent / "playthroughs"
PLAYTHROUGH_CASES = {  # Rules and seeds that cover many rules.
    "race": ({"max_rounds": 12}, 0),
    "last_rig": ({"mode": "last_rig", "loadout": "shop", "players": 5, "max_rounds": 12}, 0),
}


def format_playthrough(name):
    rules, seed = PLAYTHROUGH_CASES[name]
    lines = [f"race, version {rk.Game('race').ruleset.spec.version}, {rules}, seed {seed}"]
    for action, game in iterate_random_steps(rules, seed):
        lines += [action] * bool(action) + [f"    {event}" for event in game.events]
    return "\n".join([*lines, "", str(game), ""])


@pytest.mark.parametrize("name", PLAYTHROUGH_CASES)
def test_seeded_game_matches_stored_playthrough(name):
    expected = (PLAYTHROUGH_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8")
    assert format_playthrough(name).splitlines() == expected.splitlines(), __doc__


if __name__ == "__main__":
    for name in PLAYTHROUGH_CASES:
        (PLAYTHROUGH_DIRECTORY / f"{name}.txt").write_text(format_playthrough(name), encoding="utf-8", newline="\n")
