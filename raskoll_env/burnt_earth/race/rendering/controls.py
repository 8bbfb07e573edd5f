"""The race's prompts, buttons and captions for the play page."""

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.kernels.ability_state import Situation, build_attack_situation
from raskoll_env.burnt_earth.kernels.catalogue import Effect
from raskoll_env.burnt_earth.race.action_names import SIDE_NAMES
from raskoll_env.burnt_earth.race.kernels import ramming, shooting
from raskoll_env.burnt_earth.race.kernels.abilities import sum_roll_modifiers
from raskoll_env.burnt_earth.race.kernels.movement import can_boost
from raskoll_env.burnt_earth.race.kernels.rigs import get_effect, get_rival_seat, sort_rivals
from raskoll_env.burnt_earth.race.rendering import scene
from raskoll_env.burnt_earth.race.rendering.commentary import split_manoeuvre_name
from raskoll_env.burnt_earth.race.rendering.glossary import CARD_TERMS, TOKEN_TERMS, build_glossary
from raskoll_env.burnt_earth.race.rendering.lobby import select_rules, select_seat_rules
from raskoll_env.burnt_earth.race.rendering.page_view import build_page_view
from raskoll_env.burnt_earth.race.rendering.previews import ActionPreviewer, format_spin_risk
from raskoll_env.burnt_earth.race.rendering.seat_cards import format_hand, list_conditions
from raskoll_env.burnt_earth.race.rendering.text_format import format_status_line
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.rendering.abilities import format_held_abilities
from raskoll_env.burnt_earth.rendering.cards import build_chips, build_member_chip, format_build_name
from raskoll_env.burnt_earth.rendering.controls import build_shop_control, format_shop_prompt
from raskoll_env.burnt_earth.rendering.element_ids import format_rig_id, format_seat_id, format_token_id
from raskoll_env.burnt_earth.rendering.glossary import describe_items, describe_rig, join_sentences
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES, get_seat_names
from raskoll_env.burnt_earth.schema import ROLE_NAMES
from raskoll_env.core.kernel.events import Event
from raskoll_env.core.kernel.probability import PROBABILITY_ONE, get_margin_probability
from raskoll_env.core.presentation.controls import Control, Controls, Mark, Preview
from raskoll_env.core.presentation.text_format import JsonObject, substitute_rule_values

PHASE_PROMPTS = {
    "roll": "Roll to move{booster_text}",
    "move": 'You have {speed}" to drive. Choose the end of a path on the table, or a button.',
    "stopping": "You may pull up here, or drive the rest of your move.",
    "contact": "You have run into a rig. Stop against it, or take a Slingshot Slide.",
    "stunt": "You are off the ramp. Will you try a stunt?",
    "act": "Take one Action. Any rig that you can attack has a red frame.",
    "dead_eye": "Dead Eye: choose a rig in a red frame.",
    "melee": "You won the melee. Wound the loser, or throw them off the rig.",
    "hijack": "The rig is yours. You can drive only one, and the other goes Out of Control.",
}

MARKS: dict[Mark, str] = {
    "route": "The end of a path to drive. A diamond needs a roll, and a red path crashes or crosses a hazard.",
    "target": "A rival that you can attack.",
    "offer": "Something that you can take in the shop.",
}

# Buttons that do not depend on the position: the label, the note, and whether the outcome is random.
ACTION_BUTTONS = {
    "stay": ("Stay put", "", False),
    "ease off": ("Ease off", "Drive an inch less.", False),
    "roll": ("Roll", "Keep the booster.", False),
    "stop": ("Stop here", "", False),
    "drive on": ("Drive on", "", False),
    "stunt": (
        "Try a stunt",
        "{stunt_scrap} Scrap on {stunt_target}+. A 1 spins you out, for {stunt_damage} damage.",
        True,
    ),
    "end": ("End the turn", "", False),
    "wound": ("Wound", "They fight on.", False),
    "eject": ("Eject", "They are Out of Action.", False),
    "switch": ("Switch to the new rig", "Your other crew are left behind.", False),
    "keep": ("Keep your own rig", "Your Passenger is left behind.", False),
    "repair": ("Repair", "{repair_heal} Health on {repair_target}+.", True),
    "field repair": ("Field repair", "It works on {field_repair_target}+.", True),
    "salvage": ("Salvage", "{pile_scrap} Scrap, and perhaps {salvage_bonus} more.", True),
    "tinker": ("Tinker", "Heal with parts from the enemy beside you.", False),
    "smoke": ("Open the Smoke Chutes", "Once a game: harder to hit for a round.", False),
}


def format_prompt(rules: RaceRules, position: JsonObject) -> str:
    """Return the instruction for the deciding player in `position`, or the result of a finished game."""
    if position["phase"] == "over":
        return format_status_line(position, rules.active_scenario is not None)
    if position["phase"] == "shop":
        return format_shop_prompt(position["rigs"][position["to_move"]], position.get("buying"))
    has_booster = position["phase"] == "roll" and can_boost(ActionPreviewer.get_cached(rules, position).rig)
    booster_text = ". Will you use your booster?" if has_booster else "."
    return PHASE_PROMPTS[position["phase"]].format(**position["turn"], booster_text=booster_text)


def _parse_heading_change(side: str, degrees: str = "45") -> int:
    return (1 - 2 * SIDE_NAMES.index(side)) * int(degrees) // 45


def _build_manoeuvre_control(previewer: ActionPreviewer, name: str) -> Control:
    skid, bend = split_manoeuvre_name(name)
    control = previewer.build_manoeuvre_control(name, previewer.race.turn.speed)
    if bend:
        return control._replace(label=f"{skid}, bending at {bend}", group=skid, short=bend)
    group_name, _, side = skid.rpartition(" ")
    return control._replace(label=skid or "Straight on", group=group_name or "Straight", short=side or "on")


def _get_target_seat(previewer: ActionPreviewer, rival_rank: str) -> int:
    return get_rival_seat(sort_rivals(previewer.race, previewer.rule_record, previewer.seat), int(rival_rank))


def _format_hit_probability(previewer: ActionPreviewer, situation: Situation, target_number: int) -> str:
    """Return the percentage chance of `target_number`, with the extra dice and the re-roll of abilities."""
    modifiers = sum_roll_modifiers(previewer.race, previewer.rule_record, situation, previewer.seat)
    miss_probability = 1 - get_margin_probability(1, 0, target_number) / PROBABILITY_ONE
    return f"{1 - miss_probability ** (1 + modifiers.extra_dice + modifiers.can_reroll):.0%}"


def _build_weapon_control(
    previewer: ActionPreviewer, weapon_id: int, role: int, target_seat: int, aimed_role: str = ""
) -> Control:
    race, rule_record, name = previewer.race, previewer.rule_record, previewer.display_rules.weapons[weapon_id].name
    aimed_role_index = ROLE_NAMES.index(aimed_role) if aimed_role else shooting.NO_AIMED_ROLE
    target_number = shooting.compute_attack_number(race, rule_record, weapon_id, role, target_seat, aimed_role_index)
    weapon_record = rule_record.catalogue.weapons[weapon_id]
    damage = shooting.compute_hit_damage(race, rule_record, weapon_record, target_seat, aimed_role_index)
    situation = build_attack_situation(previewer.seat, target_seat, weapon_record.abilities)
    probability_text = _format_hit_probability(previewer, situation, target_number)
    is_carried = previewer.display_rules.weapons[weapon_id].delivery in ("crew_gun", "melee")
    weapon = f"{format_title(ROLE_NAMES[role])}'s " * is_carried + format_title(name)
    roll_text = f"Hits on {target_number}+ ({probability_text})" if target_number > 1 else "Always hits"
    return Control(
        f"{weapon} at {SEAT_NAMES[target_seat]}" + f"'s {format_title(aimed_role)}" * bool(aimed_role),
        "target",
        format_rig_id(target_seat),
        f"{roll_text}." if aimed_role else f"{roll_text}, for {damage} damage.",
        group=f"{weapon} at crew, {probability_text}" if aimed_role else "",
        short=format_title(aimed_role),
        preview=previewer.preview_attack(name, target_seat),
        risky=target_number > 1,
    )


def _get_mount_qualifier(previewer: ActionPreviewer, mount: str) -> str:
    """Return "second " if `mount` holds the same weapon as mount 0, otherwise ""."""
    mounts = previewer.rig.build.mounts
    return "second " if int(mount) and mounts[0] == mounts[int(mount)] else ""


def _build_combat_control(rules: RaceRules, previewer: ActionPreviewer, action: str) -> Control:
    build, team = previewer.rig.build, previewer.race.teams[previewer.seat]
    match action.split():
        case ["fire", "mount", mount, "at", _, rank]:
            weapon_id, role = build.mounts[int(mount)], shooting.get_mount_operator(team)
            attack_control = _build_weapon_control(previewer, weapon_id, role, _get_target_seat(previewer, rank))
            return attack_control._replace(
                label=_get_mount_qualifier(previewer, mount).capitalize() + attack_control.label
            )
        case ["fire" | "reload" as command, "mount", mount]:
            name = list(rules.weapons)[build.mounts[int(mount)]]
            label_prefix = "Use" if command == "fire" else "Reload"
            label = f"{label_prefix} the {_get_mount_qualifier(previewer, mount)}{format_title(name)}"
            is_cone = command == "fire" and rules.weapons[name].delivery == "cone"
            preview = previewer.preview_attack(name, previewer.seat) if is_cone else None
            return Control(label, note=describe_items(previewer.display_rules)[name], preview=preview)
        case [name, "shoots" | "strikes" as command, *aimed_role, _, rank]:
            member = team.crew.members[ROLE_NAMES.index(name)]
            weapon_id = member.gun if command == "shoots" else member.blade
            return _build_weapon_control(
                previewer, weapon_id, ROLE_NAMES.index(name), _get_target_seat(previewer, rank), *aimed_role[:1]
            )
        case ["board", _, rank]:
            target_seat, note_text = _get_target_seat(previewer, rank), f"Aboard on {rules.board_target}+; a 1 falls."
            return Control(
                f"Board {SEAT_NAMES[target_seat]}", "target", format_rig_id(target_seat), note_text, risky=True
            )
    target_seat, is_boosted = previewer.race.turn.met, action == "ram boost"
    label = f"Ram {SEAT_NAMES[target_seat]}" + ", with a Ram Boost" * is_boosted
    target_number = ramming.compute_ram_number(previewer.race, previewer.rule_record)
    situation = ramming.build_ram_situation(previewer.race, previewer.rule_record)
    note_text = f"Hits on {target_number}+ ({_format_hit_probability(previewer, situation, target_number)})."
    note_text += f" You take {rules.ram_boost_cost} to add {rules.ram_boost_damage}." * is_boosted
    return Control(label, "target", format_rig_id(target_seat), note_text, harmful=is_boosted, risky=True)


def _build_card_control(rules: RaceRules, previewer: ActionPreviewer, name_parts: list[str]) -> Control:
    if name_parts[0] == "handbrake":
        turn, note_text = "{} {}\u00b0".format(*name_parts[1:]), CARD_TERMS["handbrake"]
        preview = previewer.preview_turn(_parse_heading_change(*name_parts[1:]))
        label = f"Play Handbrake, {turn}"
        handbrake_control = Control(label, note=note_text, preview=preview, risky=False)
        return handbrake_control._replace(group="Handbrake", short=turn)
    card = "_".join(name_parts)
    label, note_text = f"Play {format_title(card)}", substitute_rule_values(rules, CARD_TERMS[card])
    if card != "nitro":
        return Control(label, note=note_text, risky=False)
    nitro_control = previewer.build_manoeuvre_control("straight", rules.nitro_distance)
    # The preview has no click target, since an accidental click on the table would spend the card.
    path_preview = nitro_control.preview and Preview(nitro_control.preview.markup)
    return nitro_control._replace(label=label, note=f"{note_text} {nitro_control.note}".rstrip(), preview=path_preview)


def _build_booster_control(rules: RaceRules, previewer: ActionPreviewer) -> Control:
    dice_count, damage = get_effect(previewer.rig, Effect.BOOSTER_DICE), rules.booster_damage
    note_text = f"Once a game: {dice_count}d6 more, and {damage} damage after the move."
    warning = f"You have {previewer.rig.health} Health, so the booster's damage will destroy your rig."
    return Control(
        "Roll with the booster", note=note_text, harmful=damage > 0, warning=warning * (damage >= previewer.rig.health)
    )


def build_control(rules: RaceRules, position: JsonObject, action: str) -> Control:
    """Return the label, note and preview of the legal `action` in `position`."""
    if shop_offer := build_shop_control(rules, position["rigs"][position["to_move"]], position.get("buying"), action):
        return shop_offer
    if action == "roll" and not can_boost(ActionPreviewer.get_cached(rules, position).rig):
        return Control("Roll")
    if action in ACTION_BUTTONS:
        label, note_text, is_risky = ACTION_BUTTONS[action]
        return Control(label, note=substitute_rule_values(rules, note_text), risky=is_risky)
    previewer = ActionPreviewer.get_cached(rules, position)
    match action.split():
        case ["straight" | "short" | "hard" | "drift", *_]:
            return _build_manoeuvre_control(previewer, action)
        case ["boost"]:
            return _build_booster_control(rules, previewer)
        case ["pivot", side]:
            note_text = format_spin_risk(previewer.modify_spin_threshold(rules.pivot_spin))
            preview = previewer.preview_turn(_parse_heading_change(side))
            pivot_control = Control(f"Pivot {side}", note=note_text, preview=preview, risky=bool(note_text))
            return pivot_control._replace(group="Pivot", short=side)
        case ["slingshot", side]:
            return previewer.build_slingshot_control(_parse_heading_change(side))._replace(
                label=f"Slingshot Slide {side}"
            )
        case ["reroll", *die_index_parts]:
            face = position["turn"]["dice"][int(die_index_parts[0]) if die_index_parts else 0]
            return Control(f"Re-roll the {face}", note="The new roll stands.", risky=True)
        case ["recruit", role]:
            note_text = f"{rules.recruit_cost} Scrap."
            return Control(f"Recruit a {format_title(role)}", note=note_text, risky=False)
        case ["play", *card]:
            return _build_card_control(rules, previewer, card)
    return _build_combat_control(rules, previewer, action)


def build_captions(rules: RaceRules, position: JsonObject, seat: int | None) -> dict[str, str]:
    """Return the caption of each rig and token kind by element id, showing only the hands that `seat` may see."""
    display_rules, captions = scene.RaceSceneRules.model_validate(rules.model_dump()), {}
    for other_seat, rig in enumerate(scene.RaceScenePosition.model_validate(position).rigs):
        if (stat_source := display_rules.find_rig_row(rig)) is None:
            continue
        build = [chip.text + " (spent)" * chip.strikethrough for chip in build_chips(rig, rig.spent)]
        crew = [chip.text for chip in map(build_member_chip, rig.crew) if not chip.strikethrough]
        document = position["rigs"][other_seat]
        members = [member for member in rig.crew if member.status in ("fit", "boarding")]
        weapon_names = [*rig.mounts, *(name for member in members for name in (member.gun, member.blade))]
        text_lines = [
            join_sentences(
                f"{SEAT_NAMES[other_seat]}: {format_build_name(rig)}, {rig.health} Health left", *list_conditions(rig)
            ),
            describe_rig(display_rules, stat_source),
            join_sentences(", ".join(build)),
            join_sentences(*crew),
            format_held_abilities(rules, document, document, weapon_names, star_present=document["starred"]),
            join_sentences(", ".join([f"{rig.scrap} Scrap", *format_hand(display_rules, rig, other_seat, seat)])),
        ]
        captions[format_rig_id(other_seat)] = captions[format_seat_id(other_seat)] = "\n".join(filter(None, text_lines))
    token_captions = {format_token_id(kind): f"{format_title(kind)}: {text}" for kind, text in TOKEN_TERMS.items()}
    return captions | {element_id: substitute_rule_values(rules, text) for element_id, text in token_captions.items()}


# Outcomes that reach the same position are merged and keep the events of one dice sequence,
# so these templates describe only changes to the position.
CONSEQUENCE_TEMPLATES = {
    "reroll": 'You have {speed}"',
    "spin_out": "{seat} spins out",
    "drift": "{seat} has the drift bonus",
    "damage": "{seat} takes {amount} damage",
    "destroyed": "{seat} is destroyed",
    "immobilise": "{seat} is immobilised",
    "drag": "{seat} is dragged",
    "wound": "{seat}'s {role} takes {amount} damage",
    "eject": "{seat}'s {role} is Out of Action",
    "out_of_control": "{seat} is Out of Control",
    "heal": "{seat} regains {amount} Health",
    "salvage": "{seat} gains {scrap} Scrap",
    "scrap": "{seat} gains {scrap} Scrap",
    "stun": "{seat} is stunned",
    "push": "{seat} is pushed",
    "bonus_move": "{seat} makes a bonus move",
}
BOARDING_TEXTS = {
    -1: "Your Passenger falls, and is Out of Action",
    0: "Your Passenger stays where it is",
    1: "Your Passenger lands aboard",
}
# The dice of these events are indices into lists, which mean nothing to a player.
RANDOM_DRAW_EVENTS = ("faction", "chassis", "purchase", "line_up", "deal", "round", "event_card", "token")
TURN_START_EVENTS = ("round", "roll", "wheel", "stuck", "lost_turn")


def describe_consequence(rules: RaceRules, event: Event) -> str | None:
    """Return a short summary of `event`, "" if it has none, or None if `event` belongs to the next turn."""
    details = event.details
    match event.kind:
        case "roll" if details["boost"]:  # only the acting seat's own decision rolls a booster
            return CONSEQUENCE_TEMPLATES["reroll"].format_map(details)
        case kind if kind in TURN_START_EVENTS:
            return None
        case "result":
            return event.text.rstrip(".")
        case "stunt" if details["landing"] > 0:
            return "The stunt pays"
        case "board":
            return BOARDING_TEXTS[details["landing"]]
        case "melee" if details["margin"]:
            return f"{SEAT_NAMES[details['seat']]}'s Passenger {'wins' if details['margin'] > 0 else 'loses'} the melee"
        case "hijack" if details["success"]:
            return f"{SEAT_NAMES[details['seat']]} hijacks the rig"
        case "wound" if not details["health"]:
            return f"{SEAT_NAMES[details['seat']]}'s {format_title(details['role'])} is Out of Action"
        case kind if kind in CONSEQUENCE_TEMPLATES:
            template_values = {"seat": SEAT_NAMES[details["seat"]], "role": format_title(details.get("role", ""))}
            return CONSEQUENCE_TEMPLATES[kind].format_map({**details, **template_values})
    return ""


CONTROLS = Controls(
    get_seat_names=get_seat_names,
    format_prompt=format_prompt,
    build_control=build_control,
    build_captions=build_captions,
    describe_consequence=describe_consequence,
    build_glossary=build_glossary,
    has_hidden_information=lambda rules: rules.cards == "hidden" and rules.hand_size > 0,
    summary="Armed rigs race round a wasteland circuit, or fight until one is left.",
    marks=MARKS,
    shows_dice=lambda event: event.kind not in RANDOM_DRAW_EVENTS,
    build_page_view=build_page_view,
    select_rules=select_rules,
    select_seat_rules=select_seat_rules,
)
