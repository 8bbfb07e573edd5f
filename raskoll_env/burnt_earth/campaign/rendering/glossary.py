"""The player-facing glossary, with the values of the rules in force."""

from raskoll_env.burnt_earth.campaign.rendering.commentary import MODE_TITLES
from raskoll_env.burnt_earth.campaign.schema import SKIRMISH_MODE, CampaignRules
from raskoll_env.burnt_earth.race.rendering.glossary import build_glossary as race_glossary
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.rendering.abilities import build_ability_glossary
from raskoll_env.burnt_earth.rendering.glossary import build_armoury_glossary
from raskoll_env.burnt_earth.skirmish.rendering.glossary import build_glossary as skirmish_glossary
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.presentation.controls import Glossary
from raskoll_env.core.presentation.text_format import substitute_rule_values

# Placeholders are rule keys.
BASIC_TEMPLATES = {
    "Winning": "Have most points after the last game: {win_points} for each win, and "
    "{kill_points} for each enemy rig destroyed. Most wins breaks a tie.",
    "After a game": "Experience, advancement, income, shopping, injury rolls, and shopping again.",
    "Experience": "{survivor_xp} XP for each member who comes through, and {winner_xp} more for the winner's.",
    "Advancement": "{advance_xp} XP buys a roll. 1: Move. 2: Health. 3: Aim. 4: Melee. 5: Salvage. "
    "6: a re-roll in every game.",
    "Income": "{income} Scrap, {win_income} more for a win, and whatever was salvaged.",
    "Rigs": "Repaired and reloaded for nothing. A weapon that breaks stays broken.",
    "Star Driver": "One for each faction. It takes the Driver's place with no XP, and is lost for "
    "good if it falls or its rig is destroyed.",
    "Stat line": "On a garage's card: Move in inches, then Health, Aim, Melee, Salvage, Re-rolls.",
}
INJURY_TEMPLATES = {
    "Permanent injury": "Move, Aim, Melee or Salvage is one step worse.",
    "Crippled": "1 less Health, and at 0 the member dies. A new Driver is free.",
    "Knocked out": "It misses the next game. A Driver has a stand-in.",
    "Hero's Return": "{hero_xp} XP.",
}


def _describe_injuries(rules: CampaignRules) -> dict[str, str]:
    max_faces = rules.permanent_up_to, rules.crippled_up_to, rules.knocked_out_up_to
    injury_rows = zip(INJURY_TEMPLATES.items(), (0, *max_faces), (*max_faces, D6), strict=True)
    return {
        f"{previous_max + 1}{f'-{max_face}' * (max_face > previous_max + 1)}: {name}": substitute_rule_values(
            rules, template
        )
        for (name, template), previous_max, max_face in injury_rows
        if max_face > previous_max
    }


def build_glossary(rules: CampaignRules) -> Glossary:
    """Return the glossary. Each mode is described with the rules of its first schedule entry."""
    armoury, game_modes = build_armoury_glossary(rules), [entry.mode for entry in rules.schedule]
    has_rigs, has_characters = set(game_modes) != {SKIRMISH_MODE}, SKIRMISH_MODE in game_modes
    armoury = {**armoury, **build_ability_glossary(rules, has_rigs=has_rigs, has_characters=has_characters)}
    mode_sections, shared_sections = {}, dict[str, dict[str, str]]()
    for mode in dict.fromkeys(game_modes):
        game_rules = rules.build_game_rules(game_modes.index(mode))
        game_glossary = (
            race_glossary(game_rules) if isinstance(game_rules, RaceRules) else skirmish_glossary(game_rules)
        )
        mode_sections[MODE_TITLES[mode]] = game_glossary["The game"]
        shared_sections |= {
            key: dict(game_glossary[key]) for key in game_glossary if key != "The game" and key not in armoury
        }
    basic_terms = {term: substitute_rule_values(rules, template) for term, template in BASIC_TEMPLATES.items()}
    return {
        "The campaign": basic_terms,
        "Injury rolls": _describe_injuries(rules),
        **mode_sections,
        **shared_sections,
        **armoury,
    }
