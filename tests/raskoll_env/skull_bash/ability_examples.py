"""Abilities that several tests share, and a sampler of valid ones."""

import random
from contextlib import suppress

import raskoll_env as rk
from raskoll_env.core.abilities.terms import MAX_USE_LIMITS

ENCUMBERED = {"who": "everyone", "when": ["carrying"], "move": -2}

# By skill: the ability that reproduces it.
SKILL_COPIES = {
    "evasive_dash": {"on": "pick_up", "bonus_move": 2, "uses_per_game": 1},
    "brutal_slam": {"damage": 1, "during": ["brawl"]},
    "immovable_object": {"when": ["defending"], "against": ["brawler"], "affects": "opponent", "brawl": -1},
    "precise_pass": {"reroll": ["pass"]},
    "pit_sight": {"when": ["defending", "not_stunned"], "wins_ties": ["contest"]},
    "distracting_advance": {"when": ["not_stunned"], "affects": "enemies", "fixed_at_activation": True, "brawl": -1},
}


def give_to_everyone(**ability):
    """Return the rule changes that give every Basher `ability`, under the name `trick`."""
    return {"abilities.trick": {"who": "everyone", **ability}}


def give_to_hero(**ability):
    """Return League's rule changes that give `ability`, named `trick`, to the new archetype `hero`."""
    return {
        "abilities.trick": ability,
        "archetypes.hero": {"move": 6, "brawl": 0, "resilience": 3, "abilities": ["trick"]},
    }


def sample_ability_rules(game, base_rules, seed):
    """Return `base_rules` with `MAX_USE_LIMITS` random abilities, of which half have triggers."""
    rng, rules = random.Random(seed), rk.load_rules(game, base_rules)
    model = type(rk.load_rules(game, give_to_everyone(move=1)).abilities["trick"])
    abilities = {}
    while len(abilities) < MAX_USE_LIMITS:
        with suppress(ValueError):
            abilities[f"ability_{len(abilities)}"] = dict(
                model(**_sample_row(rng, model.VOCABULARY, len(abilities) % 2))
            )
    changes = {"base": rules, "abilities": abilities}
    for name in rules.cards if game == "league" else ():
        changes[f"archetypes.{name}.abilities"] = rng.sample(list(abilities), 3)
    return rk.load_rules(game, changes, warn=False)


def _sample_row(rng, vocabulary, has_trigger):
    def sample_name(terms):
        return rng.choice(list(terms)).name.lower()

    key, term = rng.choice(list((vocabulary.effects if has_trigger else vocabulary.modifiers).items()))
    amount = [sample_name(term.rolls)] if term.rolls else min(rng.randint(1, 3), term.bounds[1])
    if term.bounds[0] < 0 and rng.random() < 0.5:
        amount = -amount
    optional_keys = {
        "when": [rng.choice(["", "not_"]) + sample_name(vocabulary.conditions)],
        "target_when": [rng.choice(["", "not_"]) + sample_name(vocabulary.conditions)],
        "during": [sample_name(vocabulary.rolls)],
        "within": 2,
        "fixed_at_activation": True,
        rng.choice(["uses_per_game", "uses_per_round"]): rng.randint(1, 2),
    }
    return {
        key.name.lower(): amount,
        "who": "everyone" if vocabulary.game == "pit_brawl" or rng.random() < 0.5 else "listed",
        "affects": sample_name(term.targets),
        "on": sample_name(vocabulary.triggers) if has_trigger else "none",
    } | {name: value for name, value in optional_keys.items() if rng.random() < 0.3}
