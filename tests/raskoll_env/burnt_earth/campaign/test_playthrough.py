"""A short campaign as text, so that a change to the rules is a readable diff.

After an intended change, raise the game's version and write the file again:

    python -m tests.raskoll_env.burnt_earth.campaign.test_playthrough
"""

from pathlib import Path

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.campaign.builders import iterate_steps, list_event_kinds

EXPECTED_PATH = Path(__file__).parent / "playthrough.txt"
GAME_SEED = 35
RULE_OVERRIDES = {
    "players": 2,
    "schedule": [{"mode": "skirmish", "max_rounds": 3}, "last_rig", "race"],
    "max_rounds": 2,
    "advance_xp": 2,
    "field_width": 14,
    "field_depth": 14,
    "deploy_depth": 1,
    "field_walls": [],
    "field_piles": [[7, 7]],
    "field_wreck": "none",
}


def format_playthrough():
    """Return a campaign as text. The seats play at random, so that the text does not depend on the bots."""
    lines = [f"campaign, version {rk.Game('campaign').ruleset.spec.version}, seed {GAME_SEED}"]
    for action, game in iterate_steps(RULE_OVERRIDES, GAME_SEED, ["random"]):
        lines += [action] * bool(action) + [f"    {event}" for event in game.events]
        if "game_result" in list_event_kinds(game):
            lines += ["", str(game), ""]
    return "\n".join(lines)


def test_seeded_campaign_matches_golden_playthrough():
    assert format_playthrough().splitlines() == EXPECTED_PATH.read_text(encoding="utf-8").splitlines(), __doc__


if __name__ == "__main__":
    EXPECTED_PATH.write_text(format_playthrough(), encoding="utf-8", newline="\n")
