"""Player-facing descriptions of factions, weapons, upgrades and crew, generated from the rules in force."""

from collections.abc import Collection

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering.scene import (
    SceneArmoury,
    SceneMember,
    ScenePerks,
    SceneRigRow,
    SceneRow,
    SceneStats,
    SceneWeapon,
)
from raskoll_env.burnt_earth.schema import ANY_NAME, CHARACTER_NAMES, ROLE_NAMES, RoadRules
from raskoll_env.core.abilities.description import format_ability_name
from raskoll_env.core.presentation.controls import Glossary
from raskoll_env.core.presentation.text_format import format_target_number, join_with_and

# Placeholders are the keys of `_get_template_values` and of the weapon's row.
DELIVERY_TEMPLATES = {
    "shot": "Mounted gun: {attack}",
    "indirect": "Mounted gun that fires over walls and cover: {attack}",
    "scatter": "Mounted gun that attacks every rig in a cone around its target: {attack}",
    "cone": "Mounted gun that attacks every rig in a cone straight ahead: {attack}",
    "oil": "Mounted. It drops an Oil Slick behind you, and your newest {oil_slicks} stay",
    "barrel": "Mounted. It drops a barrel behind you, which explodes under the first rig to enter it, for {damage} "
    "damage",
    "ram": "Mounted. It adds {damage} damage to your rams, which hit on {ram_target}",
    "crew_gun": "Crew gun: {attack}",
    "melee": "Crew melee weapon: {attack}",
}
TRAIT_TEMPLATES = {
    "flame": "Flame: after a hit on a rig, a roll of {scorch_target} burns one of its crew for {scorch_damage}",
    "one_use": "One use, until you reload it in a Pit Zone",
    "front_arc": "It fires only at targets in front of your rig",
    "immobilises": "On a 6 the target loses {lost_moves}",
    "pierces": "On a 6 it ignores armour",
    "backfires": "On a 1 its own user takes {backfire_damage} damage",
    "spins_target": "A hit spins the target out",
    "takes_head_on": "You take no damage from ramming head-on",
    "charge_only": 'It works only after a charge of {charge_distance:g}"',
    "breaks": "It is gone after one use, hit or miss",
}
DIE_FACE_TRAITS = ("immobilises", "pierces", "backfires")
# `amount` is the effect's amount, and `s` is "s" unless that is 1.
EFFECT_TEMPLATES = {
    "move_reroll": "Once a turn you may re-roll a movement die, and must keep the new roll",
    "heal_by_enemy": "{tinkering}, you regain {amount} Health if you are beside an enemy rig",
    "hazards_a_turn": "In each turn you ignore {amount} hazard{s}: spikes, oil or a barrel",
    "hazards_a_race": "In each game you ignore {amount} extra hazard{s}",
    "skid_reroll": "You re-roll each failed skid or Pivot, once",
    "sure_skids": "In each round you shrug off {amount} failed skid roll{s}",
    "ignore_dust": "Dust does not spoil your shots",
    "long_range_bonus": "Your shots are at +{amount} beyond half of their range",
    "foot_move": 'Your crew move {amount}" further, but only on foot',
    "armour": "When an attack or a blast hits you, roll a die: on {armour_target} you take {amount} less damage. "
    "It is no help against hazards",
    "booster_dice": "Once a game, before you roll, you may add {amount}d6 to your move. "
    "Your rig then takes {booster_damage} damage",
    "ignore_rough": "Rough ground does not slow you",
    "smoke": "Once a game, as your Action: shots at you are at -{amount} until your next turn",
    "head_start": 'You start each race {amount}" further forward',
    "flame_bonus": "Your flame weapons do {amount} more damage",
    "fireproof_crew": "Your crew ignore flame damage",
    "always_in_cover": "You are always in cover, so shots at you are at -{cover_penalty}",
    "field_repair": "As your Action, anywhere: regain {amount} Health on {field_repair_target}",
    "overtake_spin": 'A rig that you overtake within {overtake_reach:g}" spins out on {amount} or less',
    "burning_touch": "Whoever you meet in a ram or a melee takes {amount} flame damage",
}


def build_scene_armoury(rules: RoadRules) -> SceneArmoury:
    """Return the catalogue tables of `rules`, and the rule values that their text quotes, as a scene model."""
    return SceneArmoury.model_validate(rules.model_dump(include=set(SceneArmoury.model_fields)))


def join_sentences(*sentences: str) -> str:
    """Join the non-empty `sentences` as sentences."""
    return " ".join(f"{part}." for part in sentences if part)


def _get_template_values(armoury: SceneArmoury) -> dict[str, object]:
    """Return the rule values of `armoury`, with each target number as text, and the phrases that switches select."""
    template_values = {key: format_target_number(value) if key.endswith("_target") else value for key, value in armoury}
    lasting_text = f"its moves until it rolls {template_values['harpoon_target']}"
    return template_values | {
        "lost_moves": lasting_text if armoury.harpoon == "until_4plus" else "its next move",
        "tinkering": "As your Action" if armoury.goblin_heal == "action" else "After each move",
    }


def _describe_attack(weapon: SceneWeapon) -> str:
    clauses = {
        f'{"reach" if weapon.delivery == "melee" else "range"} {weapon.range:g}"': True,
        f"hits on {format_target_number(weapon.hits_on)}" if weapon.hits_on > 1 else "always hits": True,
        f"{weapon.damage} damage": weapon.damage,
        f'or {weapon.close_damage} within {weapon.close_range:g}"': weapon.close_range and weapon.close_damage,
        f"but only {weapon.crew_damage} to crew": weapon.crew_damage < weapon.damage,
    }
    return ", ".join(clause for clause, applies in clauses.items() if applies)


def describe_row_abilities(armoury: SceneArmoury, row: SceneRow) -> str:
    """Return the name and the text of each enabled ability that `row` lists."""
    texts = {name: armoury.abilities.get(name) for name in row.abilities}
    return " ".join(f"{format_ability_name(name)}: {text}" for name, text in texts.items() if text)


def describe_weapon(armoury: SceneArmoury, weapon: SceneWeapon) -> str:
    """Return the use, rolls, damage and drawbacks of `weapon` as text."""
    template_values = _get_template_values(armoury) | dict(weapon, attack=_describe_attack(weapon))

    def fill_template(templates: dict[str, str], name: str) -> str:
        return templates[name].format_map(template_values) if name in templates else format_title(name)

    is_rolled = weapon.hits_on > 1 or weapon.delivery == "melee"
    replaces_sidearm = weapon.delivery == "crew_gun" and weapon.name != armoury.sidearm
    return join_sentences(
        fill_template(DELIVERY_TEMPLATES, weapon.delivery),
        f'The blast also hurts every rig within {weapon.blast:g}", even yours' * bool(weapon.blast),
        f'A hit drags the target {weapon.drag:g}" closer' * bool(weapon.drag),
        *(
            fill_template(TRAIT_TEMPLATES, trait)
            for trait in weapon.traits
            if is_rolled or trait not in DIE_FACE_TRAITS
        ),
        f"It replaces its carrier's {format_title(armoury.sidearm)}" * replaces_sidearm,
        describe_row_abilities(armoury, weapon).removesuffix("."),
    )


def describe_effects(armoury: SceneArmoury, perks: ScenePerks, effect_names: Collection[str] | None = None) -> str:
    """Return the effects of `perks`, or only those in `effect_names`, and its abilities as text."""
    template_values = _get_template_values(armoury)
    return join_sentences(
        *(
            EFFECT_TEMPLATES[name].format(**template_values, amount=amount, s="s" * (amount != 1))
            if name in EFFECT_TEMPLATES
            else f"{format_title(name)}: {amount}"
            for name, amount in perks.effects.items()
            if amount and (effect_names is None or name in effect_names)
        ),
        describe_row_abilities(armoury, perks).removesuffix("."),
    )


def describe_perks(armoury: SceneArmoury, perks: ScenePerks) -> str:
    """Return the effects and the blast of `perks` as text."""
    roll_text = f" on {format_target_number(perks.blast_on)}" if perks.blast_on > 1 else ""
    blast_text = (
        f"If your rig is destroyed, it explodes{roll_text}: "
        f'{perks.blast_damage} damage to every rig within {perks.blast_radius:g}".'
    )
    return f"{describe_effects(armoury, perks)} {blast_text * bool(perks.blast_damage)}".strip()


def describe_rig(armoury: SceneArmoury, rig: SceneRigRow) -> str:
    """Return the stat line, built-in upgrades and perks of a faction or Star Driver as text."""
    bonus_text = f"{rig.move_bonus:+}" if rig.move_bonus else ""
    stats_text = f"Health {rig.health}, Move {rig.move_dice}d6{bonus_text}, To-Hit {rig.to_hit}+"
    built_in_texts = (f"It comes with the {format_title(upgrade)}" for upgrade in rig.built_in)
    return f"{join_sentences(stats_text, *built_in_texts)} {describe_perks(armoury, rig)}".rstrip()


def describe_star(armoury: SceneArmoury, star_row: SceneRigRow) -> str:
    """Return the rig of `star_row`, and what it replaces, as text."""
    replaced_text = "your rig" if armoury.stars_inherit else "your rig and your faction's special"
    rig_text = describe_rig(armoury, star_row)
    return f"A Star Driver, whose {format_title(star_row.chassis)} replaces {replaced_text}: {rig_text}"


def describe_chassis(armoury: SceneArmoury, chassis: str) -> str:
    """Return a sentence that lists the enabled weapons that only `chassis` can mount."""
    weapon_titles = [format_title(row.name) for row in armoury.weapons if row.enabled and row.chassis == chassis]
    return (
        f"Only this chassis can mount the {join_with_and(weapon_titles)}."
        if weapon_titles
        else "It has no weapons of its own."
    )


def describe_stats(member_stats: SceneStats) -> str:
    """Return a crew member's stat line as text."""
    return (
        f'Move {member_stats.move}", Health {member_stats.health}, '
        f"Aim {member_stats.aim}+, Melee {member_stats.melee}+, Salvage {member_stats.salvage}+."
    )


def describe_role(armoury: SceneArmoury, role: str) -> str:
    """Return the job and the initial stat line of `role` as text, or "" if `armoury` has no stat line for it."""
    member_stats = armoury.crew.get(CHARACTER_NAMES[ROLE_NAMES.index(role)])
    job_text = {
        "driver": "Drives the rig.",
        "gunner": f"Fires the mounted weapons, which are at -{armoury.no_gunner_penalty} without one.",
        "passenger": "One more gun hand" + f", who can board a rival on {armoury.board_target}+." * armoury.boarding,
    }[role]
    return f"{job_text.rstrip('.')}. {describe_stats(member_stats)}" if member_stats else ""


def describe_member(member: SceneMember) -> str:
    """Return the stat line and the weapons of `member` as text."""
    weapon_titles = " and ".join(format_title(weapon) for weapon in (member.gun, member.blade) if weapon)
    return f"{describe_stats(member.stats)} {weapon_titles or 'Unarmed'}."


def describe_items(armoury: SceneArmoury) -> dict[str, str]:
    """Return the description of every shop item, by name."""
    return {
        **{row.name: describe_weapon(armoury, row) for row in armoury.weapons},
        **{row.name: describe_perks(armoury, row) for row in armoury.upgrades},
        **{row.name: describe_star(armoury, row) for row in armoury.stars},
        **{role: describe_role(armoury, role) for role in ROLE_NAMES},
    }


def describe_price(row: SceneRow) -> str:
    """Return the price of `row` and who may buy it, as text."""
    return join_sentences(
        f"{row.cost} Scrap" if row.cost else "Free",
        f"{format_title(row.faction)} only" * (row.faction != ANY_NAME),
        f"It needs a {format_title(row.chassis)}" * (isinstance(row, SceneWeapon) and row.chassis != ANY_NAME),
        "Only a campaign sells it" * (isinstance(row, ScenePerks) and row.campaign_only),
    )


def describe_limits(armoury: SceneArmoury) -> str:
    """Return the limits on what a rig and its crew can hold, as text."""
    return (
        f"A rig has {armoury.mounts} mount{'s' * (armoury.mounts != 1)} for weapons, and takes one of each upgrade. "
        "Each of the crew carries one gun and one melee weapon."
    )


def build_armoury_glossary(rules: RoadRules) -> Glossary:
    """Return the glossary sections for the enabled factions, crew, weapons, upgrades and Star Drivers."""
    armoury = build_scene_armoury(rules)
    descriptions = describe_items(armoury)
    tables_by_title = {"Weapons": armoury.weapons, "Upgrades": armoury.upgrades, "Star Drivers": armoury.stars}
    return {
        "Building a rig": {
            "Budget": f"{rules.budget} Scrap. What is left is kept.",
            "Limits": describe_limits(armoury),
        },
        "Factions": {format_title(row.name): describe_rig(armoury, row) for row in armoury.factions if row.enabled},
        "Crew": {format_title(role): descriptions[role] for role in ROLE_NAMES},
    } | {
        heading: {
            format_title(row.name): f"{descriptions[row.name]} {describe_price(row)}" for row in rows if row.enabled
        }
        for heading, rows in tables_by_title.items()
    }
