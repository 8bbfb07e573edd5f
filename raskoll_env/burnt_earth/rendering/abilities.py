"""Player-facing text of the abilities in force: their glossary, and the abilities that a piece has."""

from collections.abc import Iterable

from raskoll_env.burnt_earth.conversion import format_title, select_by_bits
from raskoll_env.burnt_earth.kernels.catalogue import Catalogue
from raskoll_env.burnt_earth.kernels.garage import Build, get_build_abilities
from raskoll_env.burnt_earth.positions.loader import load_build
from raskoll_env.burnt_earth.positions.schema import BuildSchema, validate_known_keys
from raskoll_env.burnt_earth.rule_packing import pack_catalogue
from raskoll_env.burnt_earth.schema import RoadRules
from raskoll_env.core.abilities.description import describe_ability, format_ability_name
from raskoll_env.core.abilities.terms import get_term_name
from raskoll_env.core.abilities.use_counts import format_remaining_uses
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.presentation.controls import Glossary
from raskoll_env.core.presentation.text_format import JsonObject, join_with_and

# By term name: the title, the definition for rigs, and the definition on foot.
TERM_DEFINITIONS = {
    "stun": (
        "Stunned",
        "A stunned rig loses its next move and Action.",
        "A stunned character stops acting, and misses its next activation.",
    ),
    "push": (
        "Push",
        "A pushed rig slides straight away until it touches something, and ignores tokens.",
        "A pushed character moves straight away until it touches something.",
    ),
    "bonus_move": (
        "Bonus move",
        "A rig slides straight ahead at once, until it touches something, and ignores tokens.",
        "A character may make a move that costs no action: at once if it is active, or else when it next activates.",
    ),
    "resilience": (
        "Resilience",
        "Each point absorbs 1 damage a game that would destroy a rig. At -1, damage down to 1 Health destroys it.",
        "Each point absorbs 1 damage a game that would fell a character. At -1, one wounded down to 1 Health falls.",
    ),
    "extra_die": (
        "Extra die",
        "A rig adds it to a movement roll, and keeps the highest die of any other roll.",
        "A character keeps the highest die.",
    ),
    "outnumbered": (
        "Outnumbered",
        "A rig has more running enemies that near than allies, counting itself as one.",
        "A character has more enemies that near than allies, counting itself as one.",
    ),
    "leading": (
        "In the lead",
        "A rig is ahead of every enemy: on the track, or by kills and then damage in an arena.",
        "A crew has more points than every other that is standing.",
    ),
    "last": (
        "Last",
        "A rig is behind every running enemy: on the track, or by kills and then damage in an arena.",
        "A crew has fewer points than every other that is standing.",
    ),
}


def _describe_holders(rules: RoadRules, name: str) -> str:
    if rules.abilities[name].who == "everyone":
        return "Everyone has it."
    rows = rules.ability_holders.items()
    titles = [format_title(key.partition(".")[2]) for key, row in rows if row.enabled and name in row.abilities]
    return f"It comes with {join_with_and(titles)}." if titles else "Nobody has it."


def build_ability_glossary(rules: RoadRules, *, has_rigs: bool, has_characters: bool) -> Glossary:
    """Return the sections of the enabled abilities and of the terms that they use, or nothing if there is none."""
    abilities = {name: ability for name, ability in rules.abilities.items() if ability.enabled}
    used_terms = {key for ability in abilities.values() for key in ability.terms}
    used_terms |= {get_term_name(condition) for ability in abilities.values() for condition in ability.conditions}
    sections = {
        "Abilities": {
            format_ability_name(name): f"{describe_ability(ability)} {_describe_holders(rules, name)}"
            for name, ability in abilities.items()
        },
        "Terms in abilities": {
            title: f"{rig_text * has_rigs} {foot_text * has_characters}".strip()
            for key, (title, rig_text, foot_text) in TERM_DEFINITIONS.items()
            if key in used_terms
        },
    }
    return {heading: terms for heading, terms in sections.items() if terms}


def format_held_abilities(
    rules: RoadRules,
    piece: JsonObject,
    build_document: JsonObject | None,
    weapon_names: Iterable[str | None],
    *,
    star_present: bool,
    includes_star: bool = True,
) -> str:
    """Return a sentence with the name and the remaining uses of each ability of a piece, or "" if it has none.

    Args:
        rules: The rules.
        piece: A position's rig or character.
        build_document: The keys of its build, if it has one.
        weapon_names: The weapons that it holds.
        star_present: Whether the build's Star Driver is in play.
        includes_star: Whether the piece has the Star Driver's own abilities.
    """
    if not rules.abilities:
        return ""
    catalogue, build = create_record(Catalogue), create_record(Build)
    pack_catalogue(rules, catalogue)
    load_build(rules, validate_known_keys(BuildSchema, build_document or {"faction": None}), build)
    ability_set = get_build_abilities(catalogue, build, star_present, includes_star)
    for weapon_name in filter(None, weapon_names):
        ability_set |= catalogue.weapons[rules.item_ids[weapon_name]].abilities
    labels = []
    for name in select_by_bits(ability_set, rules.abilities):
        uses_text = format_remaining_uses(name, rules.abilities[name], piece)
        labels.append(format_ability_name(name) + f" ({uses_text})" * bool(uses_text))
    return f"Abilities: {', '.join(labels)}." if labels else ""
