"""A golden playthrough, so that a rule change shows as a readable diff.

After an intended change, raise the game's version and regenerate the file:

    python -m tests.raskoll_env.burnt_earth.skirmish.test_playthrough
"""

from pathlib import Path

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.skirmish.helpers import iterate_steps

PLAYTHROUGH_PATH = Path(__file__).with_name("playthrough.txt")
RULE_OVERRIDES, GAME_SEED = {"players": 3, "loadout": "random"}, 34  # chosen for rule coverage


def format_playthrough():
    lines = [f"skirmish, version {rk.Game('skirmish').ruleset.spec.version}, seed {GAME_SEED}"]
    for action, game in iterate_steps(RULE_OVERRIDES, GAME_SEED):
        lines += [action] * bool(action) + [f"    {event}" for event in game.events]
        if game.done or any(event.details.get("round") in (1, 4) for event in game.events):
            lines += ["", str(game), ""]
    return "\n".join(lines)


def test_seeded_playthrough_matches_golden_file():
    assert format_playthrough().splitlines() == PLAYTHROUGH_PATH.read_text(encoding="utf-8").splitlines(), __doc__


if __name__ == "__main__":
    PLAYTHROUGH_PATH.write_text(format_playthrough(), encoding="utf-8", newline="\n")
