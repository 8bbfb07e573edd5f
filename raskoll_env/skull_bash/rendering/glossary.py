"""The in-game glossary, filled in with the current rule values."""

from raskoll_env.core.abilities.description import describe_ability, format_ability_name
from raskoll_env.core.abilities.terms import get_term_name
from raskoll_env.core.kernel.probability import MAX_DICE
from raskoll_env.core.presentation.controls import Glossary
from raskoll_env.core.presentation.text_format import join_with_and, substitute_rule_values
from raskoll_env.skull_bash.rendering.commentary import format_title
from raskoll_env.skull_bash.schema import LeagueRules, PitBrawlRules, SkullBashRules

# Placeholders are rule keys.
SKILL_TEMPLATES = {
    "evasive_dash": "once a game, it may run {dash_move} more squares as soon as it picks up the Skull",
    "brutal_slam": "when it wins a Brawl, even in defence, it may deal {slam_tokens} Stunned Tokens instead of 1",
    "immovable_object": "attacks on it by {immovable} are at -{immovable_penalty}",
    "unpredictable_sprint": "once a game, after it has moved, it may Brawl as well as take its Action",
    "precise_pass": "whenever its pass fails, it re-rolls the worst die",
    "pit_sight": "it wins tied contests against enemies that run past it, unless it is stunned",
    "distracting_advance": "an enemy that activates beside it attacks at -{distraction_penalty}",
}
# By term: the key or condition that makes it relevant, and its text.
ABILITY_NOTES = {
    "Move": ("move", "Work it out when the Basher takes its first step, after any Pick Up or Drop."),
    "Attacking": ("attacking", "A Basher attacks when it starts a Brawl, runs into a contest or passes."),
    "Outnumbered": ("outnumbered", "The standing enemies in that range are more than it and its standing allies."),
    "Overlapping": ("within", "An ability counts once, however many of its holders are in range."),
    "Resilience": ("resilience", "Work it out just before the Basher takes a token."),
    "Extra die": ("extra_die", f"Add it to the total. Nobody rolls more than {MAX_DICE} dice."),
    "Re-roll": ("reroll", "In a Brawl or contest, both sides roll again. In a pass, roll the worst die again."),
    "Timing": ("on", "An effect follows the usual result of the roll, and never sets off another ability."),
    "Pushed away": ("push", "It goes in a straight line until a Basher or the edge stops it, and loses the Skull."),
}


def describe_skill(rules: SkullBashRules, skill: str) -> str:
    """Return the name and the effect of `skill` as a sentence."""
    return f"{format_title(skill)}: {substitute_rule_values(rules, SKILL_TEMPLATES[skill])}."


def describe_named_ability(rules: SkullBashRules, name: str) -> str:
    """Return the name and the effect of the ability `name`."""
    return f"{format_ability_name(name)}: {describe_ability(rules.abilities[name])}"


def describe_archetype(rules: SkullBashRules, archetype_name: str) -> str:
    """Return the stats, skill, own abilities and draft limits of `archetype_name` as text."""
    archetype = rules.cards[archetype_name]
    sentences = [
        f"Move {archetype.move}, Brawl {archetype.brawl:+}, Resilience {archetype.resilience}"
        f"{' (one stun Scraps it)' * (archetype.resilience == 1)}."
    ]
    if archetype.skill in SKILL_TEMPLATES:
        sentences.append(describe_skill(rules, archetype.skill))
    listed_names = (name for name in rules.list_abilities(archetype_name) if rules.abilities[name].who != "everyone")
    sentences += [describe_named_ability(rules, name) for name in listed_names]
    if isinstance(rules, LeagueRules) and rules.has_binding_budget:
        sentences.append(f"Cost {archetype.cost}.")
    if archetype.cap < rules.team_size:
        sentences.append(f"At most {archetype.cap} a team.")
    return " ".join(sentences)


def describe_guard(rules: SkullBashRules) -> str:
    """Return the effect of Block or Guard as text."""
    if isinstance(rules, LeagueRules):
        return f"Attacks on it roll {rules.guard_dice}d6 fewer until it next activates."
    return substitute_rule_values(rules, "It defends at +{block_bonus} until it next activates.")


def _list_pit_brawl_terms(rules: PitBrawlRules) -> dict[str, str]:
    return {
        "Time": f"The game is a draw after round {rules.max_rounds}.",
        "Round": "The sides take turns to activate one Basher.",
        "Pass": f"Up to {rules.pass_range} squares, and caught on {rules.pass_target} or more on {rules.pass_dice}d6.",
        "Block": describe_guard(rules),
        "Stunned": "It drops the Skull and misses its next activation.",
    }


def _list_league_terms(rules: LeagueRules) -> dict[str, str]:
    budget_text = f"A team may cost {rules.budget} at most. Each pick must leave enough to complete the team."
    return ({"Budget": budget_text} if rules.has_binding_budget else {}) | {
        "Points": f"After round {rules.max_rounds}: {rules.scrap_points} for each enemy Scrapped, "
        f"and {rules.dominion_points} for each square of Dominion.",
        "Round": "Each side in turn activates its whole team.",
        "Pass": f"Up to {rules.pass_range} squares, and caught if {rules.pass_dice}d6 come to "
        f"{'at most' if rules.pass_rule == 'at_most_range' else 'at least'} the range. "
        f"A catcher with no enemy beside it may run {rules.mark_move}.",
        "Guard": describe_guard(rules),
        "Stunned": "It drops the Skull and misses its side's next turn. With as many tokens as "
        "its Resilience, it is Scrapped.",
        "Dominion": "The empty squares that your Bashers wall off from the enemy"
        f"{', each shut in on every side' * (rules.dominion == 'single_square')}.",
        "Rubble": f"It costs {rules.rubble_cost} movement to enter.",
    }


def _build_ability_sections(rules: SkullBashRules) -> Glossary:
    """Return a section of the abilities in play, and one of the general rules that they need. Omit empty ones."""
    abilities, entries = [], {}
    for name, ability in rules.abilities.items():
        if holders := [card for card in rules.fielded_cards if name in rules.list_abilities(card)]:
            holder_text = "every Basher" if ability.who == "everyone" else join_with_and(map(format_title, holders))
            entries[format_ability_name(name)] = f"Held by {holder_text}. {describe_ability(ability)}"
            abilities.append(ability)
    keys = {key for ability in abilities for key in ability.terms}
    keys |= {"on" for ability in abilities if ability.trigger is not None}
    keys |= {get_term_name(condition) for ability in abilities for condition in ability.conditions}
    keys |= {"within" for ability in abilities if ability.is_area and ability.modifiers}
    notes = {term: text for term, (key, text) in ABILITY_NOTES.items() if key in keys}
    return {heading: terms for heading, terms in (("Using abilities", notes), ("Abilities", entries)) if terms}


def build_glossary(rules: SkullBashRules) -> Glossary:
    """Return the definitions by section title and term."""
    shared_terms = {
        "Winning": "Run the Skull into the enemy's end row, or Scrap their whole team.",
        "Activation": "A Basher moves, then may take one Action.",
        "The Skull": "Stand on its square, then pick it up as your Action.",
        "Contest": "Moving into or out of a square beside an enemy makes both roll "
        f"{rules.contest_dice}d6. The lower is stunned, and a tie stuns both.",
        "Brawl": f"Attack a neighbour, with {rules.brawl_dice}d6 each. The winner chooses to Push "
        "or Stun, and a tie stuns both.",
        "Free Zones": "A Basher boxed in by enemies and the edge is Scrapped.",
    }
    if isinstance(rules, PitBrawlRules):
        return {"The game": shared_terms | _list_pit_brawl_terms(rules), **_build_ability_sections(rules)}
    assert isinstance(rules, LeagueRules)
    return {
        "The game": shared_terms | _list_league_terms(rules),
        "Archetypes": {format_title(name): describe_archetype(rules, name) for name in rules.list_legal_picks()},
        **_build_ability_sections(rules),
    }
