"""The in-game rules glossary. Braces in its templates name rule keys."""

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.rendering.abilities import build_ability_glossary
from raskoll_env.burnt_earth.rendering.glossary import build_armoury_glossary
from raskoll_env.core.presentation.controls import Glossary
from raskoll_env.core.presentation.text_format import format_count, substitute_rule_values

DRIVING_TERMS = {
    "Turn": "Roll, drive the roll along a template, meet what you crossed, then take one Action.",
    "Short Skid": 'A 45 degree bend. From {short_skid_speed}" it spins out on {skid_spin} or less.',
    "Hard Skid": 'A 90 degree bend. From {hard_skid_speed}" it spins out on {skid_spin} or less.',
    "Tokyo Drift": 'From {drift_speed}", two 45 degree bends that each spin out on {drift_spin} or '
    "less. Finish it for +{drift_bonus} to your next shot.",
    "Pivot": "Turn 45 degrees instead of moving. It spins out on {pivot_spin} or less.",
    "Spin out": "The rig stops, faces a random way, and loses its Action.",
    "Crash": 'Meeting a wall at {crash_speed}" or more, after a run of {crash_distance:g}", does '
    "{crash_damage} damage.",
    "Slingshot Slide": 'Bounce off a rig at 45 degrees with {slingshot_bonus}" more to go. Both '
    "take {slingshot_damage} damage, and it uses your Action.",
}
COMBAT_TERMS = {
    "Shooting": "A 1 always misses and a 6 always hits. Cover is -{cover_penalty}, dust "
    "-{dust_penalty}, aiming at the crew -{aimed_penalty}, and a mount with no Gunner "
    "-{no_gunner_penalty}.",
    "Ram": 'After a run of {ram_distance:g}" into a rig: {ram_damage} damage on {ram_target}+. '
    "Head-on, you take {head_on_damage} too.",
    "Ram Boost": "Take {ram_boost_cost} damage to add {ram_boost_damage} to a ram.",
    "Boarding": "Your Passenger lands aboard on {board_target}+ and falls on a 1. It fights each "
    "turn, and hijacks an empty rig on {hijack_target}+.",
    "Lost Driver": "The rig stands still until another of the crew rolls {wheel_target}+.",
    "Out of Control": "A rig with no crew is out of the game, and rolls straight on each round.",
}
TO_HIT_TEXT = (
    "The weapon's number, less 1 if the attacker's stat is 3+, plus 1 if it is 5+, and so on. "
    "The stat is the rig's To-Hit for a mounted gun, and otherwise Aim or Melee."
)
TOKEN_TERMS = {
    "spike_strip": "{spike_damage} damage to a rig that enters it.",
    "oil_slick": "The next movement roll adds a die and drops the highest.",
    "boom_barrel": "It explodes under the first rig to enter it.",
    "jump_ramp": 'It adds a jump of {ramp_jump}", and offers a stunt.',
    "repair_bay": "End a move here to regain {bay_heal} Health. You may stop early for it.",
    "scrap_pile": "Salvage it for {pile_scrap} Scrap, and {salvage_bonus} more on a Salvage roll. "
    "It gives cover. You may stop early for it.",
    "pit_zone": "Repair, Reload or Recruit here. You may stop early for it.",
    "rough_ground": "Each inch of it costs {rough_cost}.",
    "dust": "Shots through it are at -{dust_penalty}.",
}
CARD_TERMS = {
    "nitro": 'Drive {nitro_distance}" straight on.',
    "field_patch": "Regain {patch_heal} Health.",
    "dead_eye": "Take a shot at +{dead_eye_bonus}.",
    "caltrops": "Lay a Spike Strip behind you.",
    "evasive": "You are in cover until your next turn.",
    "handbrake": "Turn by up to 90 degrees, with no roll.",
}
EVENT_CARD_TERMS = {
    "dust_storm": "Every shot this round is through dust.",
    "oil_leak": 'An Oil Slick appears {leak_distance:g}" ahead of the leader.',
    "falling_junk": "A Spike Strip lands somewhere.",
    "overheat": 'Every move this round is {overheat_penalty}" shorter.',
    "a_god_notices": "The leader takes {god_damage} damage on {god_target}+.",
    "windfall": "Whoever has least Scrap gains {windfall_scrap}.",
}
GOAL_TEMPLATES = {
    "destroy": "All other seats win together if they destroy {star} within {rounds} rounds.",
    "outrun": "All other seats win together if one of them beats {star} to the line.",
    "survive": "All other seats win together if one of them outlasts {star}, or {rounds} rounds.",
}


def format_victory_condition(rules: RaceRules) -> str:
    """Return how the mode or the scenario of `rules` is won."""
    round_count, lap_count = rules.resolve_auto("max_rounds"), rules.resolve_auto("laps")
    if rules.active_scenario:
        return GOAL_TEMPLATES[rules.active_scenario.goal].format(
            star=format_title(rules.active_scenario.star), rounds=round_count
        )
    if rules.mode == "last_rig":
        return f"Be the last rig running. After round {round_count}, most kills wins, then most damage."
    distance = format_count(lap_count, "lap")
    return f"Finish {distance} first, or be the last rig running. After round {round_count}, the furthest wins."


def build_glossary(rules: RaceRules) -> Glossary:
    """Return the definitions by section and term, with the values of `rules` and without disabled sections."""

    def build_section(glossary_terms: dict[str, str], is_enabled: bool = True) -> dict[str, str]:
        titled_terms = {format_title(term) if term.islower() else term: text for term, text in glossary_terms.items()}
        return {term: substitute_rule_values(rules, text) for term, text in titled_terms.items() if is_enabled}

    first_mover = "least Health" if rules.mode == "last_rig" else "the back of the pack"
    basic_terms = {"Winning": format_victory_condition(rules), "Order": f"Each round starts from {first_mover}."}
    if round_count := rules.resolve_auto("ceasefire_rounds"):
        basic_terms["Ceasefire"] = f"Nobody may attack until round {round_count + 1}."
    to_hit_terms = {"To hit": TO_HIT_TEXT} if rules.to_hit == "combined" else {}
    glossary_sections = {
        "The game": basic_terms | build_section(DRIVING_TERMS),
        "Fighting": to_hit_terms | build_section(COMBAT_TERMS),
        "Tokens": build_section(TOKEN_TERMS),
        "Tactical Cards": build_section(CARD_TERMS, rules.cards != "off"),
        "Event cards": build_section(EVENT_CARD_TERMS, rules.events),
        **build_armoury_glossary(rules),
        **build_ability_glossary(rules, has_rigs=True, has_characters=False),
    }
    return {heading: terms for heading, terms in glossary_sections.items() if terms}
