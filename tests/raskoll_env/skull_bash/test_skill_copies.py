"""An ability that copies a printed skill gives the same games as the skill."""

import random
from collections import Counter

import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.ability_examples import SKILL_COPIES
from tests.raskoll_env.skull_bash.helpers import get_legal_names

GAME_COUNT = 25
MIN_USE_COUNT = 5
COPY_KEYS = ("skill_used", "uses_this_game", "distracted", "fixed_abilities", "bonus_ability", "bonus_started")


def strip_copy_keys(value):
    """Return a position without the keys in which a skill and its copy store their state."""
    if isinstance(value, dict):
        return {key: strip_copy_keys(child) for key, child in value.items() if key not in COPY_KEYS}
    return [strip_copy_keys(item) for item in value] if isinstance(value, list) else value


def load_rule_pair(skill):
    """Return rules for a crowded Pit in which half of the Bashers have `skill`, and the same with its copy."""
    stats = {"move": 4, "brawl": 0, "resilience": 3}
    setup = {"width": 5, "length": 7, "team_size": 4, "max_rounds": 4, "deploy": "random", "rubble": 2}
    setup |= {"roster": [["holder", "brawler"] * 2] * 2, "archetypes.brawler.skill": "none"}
    copy_changes = {"abilities.copy": SKILL_COPIES[skill], "archetypes.holder": stats | {"abilities": ["copy"]}}
    skill_changes = {"archetypes.holder": stats | {"skill": skill}}
    return [rk.load_rules("league", setup | changes) for changes in (skill_changes, copy_changes)]


def choose_action(game, rng):
    """Return a random action, with a bias towards the Skull. A Basher with Brutal Slam always prefers it to a Stun."""
    names = get_legal_names(game)
    for preferred_type in ("pick", "pass"):
        if preferred_names := sorted(get_legal_names(game, preferred_type)):
            return rng.choice(preferred_names)
    if game.position()["phase"] == "act" and not any(
        b["carrying"] for team in game.position()["bashers"] for b in team
    ):
        return game.action_name(game.ask("scripted"))
    return rng.choice(sorted(get_legal_names(game, rng.choice(sorted({name.split()[0] for name in names})))))


@pytest.mark.parametrize("skill", SKILL_COPIES)
def test_a_copy_has_the_same_legal_actions_dice_and_positions(skill):
    rule_pair, event_counts = load_rule_pair(skill), Counter()
    for seed in range(GAME_COUNT):
        (skill_game, copy_game), rng = (rk.Game("league", rules, seed) for rules in rule_pair), random.Random(seed)
        while not skill_game.done:
            skill_actions = get_legal_names(skill_game)
            assert get_legal_names(copy_game) == skill_actions - {"slam"}
            action = choose_action(copy_game, rng)
            skill_game.step("slam" if action == "stun" and "slam" in skill_actions else action)
            copy_game.step(action)
            assert strip_copy_keys(copy_game.position()) == strip_copy_keys(skill_game.position())
            event_counts.update(event.kind for event in copy_game.events)
    assert event_counts["ability"] >= MIN_USE_COUNT
