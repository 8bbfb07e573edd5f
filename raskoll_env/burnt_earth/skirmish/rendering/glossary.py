"""The in-game glossary, filled in with the current rule values."""

from raskoll_env.burnt_earth.conversion import format_title, list_enum_names
from raskoll_env.burnt_earth.ineffective_keys import FOOT_EFFECTS
from raskoll_env.burnt_earth.kernels.combat import AUTOMATIC_HIT
from raskoll_env.burnt_earth.rendering import glossary
from raskoll_env.burnt_earth.rendering.abilities import build_ability_glossary
from raskoll_env.burnt_earth.rendering.scene import SceneArmoury, ScenePerks
from raskoll_env.burnt_earth.skirmish.schema import FootRules
from raskoll_env.core.presentation.controls import Glossary
from raskoll_env.core.presentation.text_format import substitute_rule_values

# Placeholders are rule keys.
TERM_TEMPLATES = {
    "Winning": "Be the last crew standing, or have most points after the last round: "
    "{down_points} for each enemy put Out of Action, and {scrap_points} for each Scrap salvaged.",
    "Round": "The crews roll off, then take turns to activate a character, each once.",
    "Activation": "Up to {foot_actions} actions, which may be the same.",
    "Move": "Straight, at half or full Move, until the model touches something.",
    "Shoot": "At an enemy in range and in sight, but not from within {adjacent:g} inches of one.",
    "Cover": "-{cover_penalty} to hit past a character, the wreck or a Scrap Pile.",
    "Melee": "Both roll against their Melee. A lone success wins, or else the higher of two.",
    "Salvage": "On a Scrap Pile, a Salvage roll wins {foot_salvage} Scrap and empties it.",
    "Vehicle action": "Next to the wreck, fire its gun, once in an activation.",
}
TO_HIT_TEXT = "The weapon's number, less 1 for Aim or Melee 3+, plus 1 for 5+, and so on."
TRAIT_TEMPLATES = {
    "flame": "Its damage is flame",
    **{trait: glossary.TRAIT_TEMPLATES[trait] for trait in ("backfires", "charge_only", "breaks")},
}


def describe_weapon(rules: FootRules, name: str) -> str:
    """Return the stats and traits of the weapon `name` as text."""
    weapon = rules.weapons[name]
    description_parts = [
        f'{"Melee, reach" if weapon.delivery == "melee" else "Range"} {weapon.range:g}"',
        "needs no roll" if weapon.hits_on == AUTOMATIC_HIT else f"hits on {weapon.hits_on}+",
        f"{min(weapon.damage, weapon.crew_damage)} damage",
    ]
    if weapon.has_close_damage:
        description_parts.append(f'or {min(weapon.close_damage, weapon.crew_damage)} within {weapon.close_range:g}"')
    if weapon.drag:
        description_parts.append(f'drags the target {weapon.drag:g}" closer')
    traits = (trait for trait in weapon.traits if trait in TRAIT_TEMPLATES)
    trait_texts = (substitute_rule_values(rules, TRAIT_TEMPLATES[trait]) for trait in traits)
    weapon_text = glossary.join_sentences(", ".join(description_parts), *trait_texts)
    if not weapon.abilities:
        return weapon_text
    armoury = glossary.build_scene_armoury(rules)
    return f"{weapon_text} {glossary.describe_row_abilities(armoury, armoury.weapons[rules.item_ids[name]])}".rstrip()


def describe_foot_effects(armoury: SceneArmoury, perks: ScenePerks) -> str:
    """Return the effects of `perks` that apply on foot, as text."""
    return glossary.describe_effects(armoury, perks, list_enum_names(FOOT_EFFECTS))


def _describe_foot_upgrades(armoury: SceneArmoury) -> dict[str, str]:
    descriptions = {row.name: describe_foot_effects(armoury, row) for row in armoury.upgrades if row.enabled}
    return {name: text for name, text in descriptions.items() if text}


def describe_foot_items(rules: FootRules) -> dict[str, str]:
    """Return the description of each shop item that is of use on foot, by name."""
    armoury = glossary.build_scene_armoury(rules)
    return {
        **{name: describe_weapon(rules, name) for name, weapon in rules.weapons.items() if weapon.is_carried},
        **_describe_foot_upgrades(armoury),
        "passenger": f"A Mechanic joins the crew. {glossary.describe_stats(armoury.crew['mechanic'])}",
    }


def build_glossary(rules: FootRules) -> Glossary:
    """Return the definitions by section title and term."""
    glossary_terms = {term: substitute_rule_values(rules, template) for term, template in TERM_TEMPLATES.items()}
    if rules.to_hit == "combined":
        glossary_terms["To hit"] = TO_HIT_TEXT
    weapons = rules.weapons.items()
    usable_names = [name for name, weapon in weapons if weapon.is_carried or name == rules.wreck_weapon]
    upgrade_descriptions = _describe_foot_upgrades(glossary.build_scene_armoury(rules))
    glossary_sections = {
        "The game": glossary_terms,
        "Weapons": {
            format_title(name): describe_weapon(rules, name) for name in usable_names if rules.weapons[name].enabled
        },
        "Upgrades": {format_title(name): text for name, text in upgrade_descriptions.items()},
        **build_ability_glossary(rules, has_rigs=False, has_characters=True),
    }
    return {heading: terms for heading, terms in glossary_sections.items() if terms}
