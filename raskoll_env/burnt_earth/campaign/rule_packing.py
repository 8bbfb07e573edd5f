"""Packing `CampaignRules` into the rule record, which embeds a rule record for each scheduled game."""

from raskoll_env.burnt_earth.builds import assemble_builds
from raskoll_env.burnt_earth.campaign.action_names import list_race_action_names
from raskoll_env.burnt_earth.campaign.observation.features import MAX_GAMES, SCHEDULE_ENTRY_SIZE, ScheduleEntryBlock
from raskoll_env.burnt_earth.campaign.observation.layout import get_campaign_rule_features, list_feature_sections
from raskoll_env.burnt_earth.campaign.schema import GAME_MODES, CampaignRules
from raskoll_env.burnt_earth.campaign.state import WEAPON_SLOT_COUNT, Rules
from raskoll_env.burnt_earth.conversion import copy_fields_to_record
from raskoll_env.burnt_earth.kernels.catalogue import MAX_WEAPONS, NO_ID
from raskoll_env.burnt_earth.kernels.shop import SHOP_ACTION_COUNT
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.race import rule_packing as race_packing
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.race.state import Loadout
from raskoll_env.burnt_earth.rule_packing import cache_rule_records, pack_catalogue
from raskoll_env.burnt_earth.skirmish.rule_packing import pack_foot_rules
from raskoll_env.core.jit.ctypes_records import create_record


def pack_rules(rules: CampaignRules, style: str, record: Rules) -> None:
    """Write `rules` into a zero-filled `record`. `style` is always "vector"."""
    copy_fields_to_record(rules, record)
    record.game_count = len(rules.schedule)
    record.first_discard_action = len(list_race_action_names(rules))
    record.first_shop_action = record.first_discard_action - SHOP_ACTION_COUNT
    campaign_features, race_features, _ = list_feature_sections(rules)
    record.race_feature_offset, record.skirmish_feature_offset = (
        len(campaign_features),
        len(campaign_features) + len(race_features),
    )
    for index, feature_value in enumerate(get_campaign_rule_features(rules).values()):
        record.rule_features[index] = feature_value
    _pack_loadout(rules, record)
    for game_index in range(record.game_count):
        _pack_game(rules, record, game_index)
    record.opening.shop.pending_weapon = NO_ID
    for game_index in range(MAX_GAMES):
        record.opening.results[game_index] = NO_INDEX


@cache_rule_records
def get_rule_record(rules: CampaignRules) -> Rules:
    """Return the cached record of `rules`, for calling kernels from plain Python. Callers must not modify it."""
    record: Rules = create_record(Rules)
    pack_rules(rules, "vector", record)
    return record


def _pack_loadout(rules: CampaignRules, record: Rules) -> None:
    loadout_rules, has_listed_builds = record.loadout_rules, not isinstance(rules.loadout, str)
    record.deals_factions = rules.loadout == "dealt"
    record.opens_with_shop = rules.opens_with_shop
    loadout_name = "stock" if has_listed_builds or record.deals_factions else rules.loadout
    race_packing.pack_rules(rules.build_race_rules(loadout=loadout_name, track="random"), "vector", loadout_rules)
    pack_catalogue(rules, record.catalogue, is_campaign=True)
    if rules.loadout == "mirror":  # no weapon is given or sold
        record.catalogue.sidearm = NO_ID
        for weapon_id in range(MAX_WEAPONS):
            record.catalogue.shop_items[weapon_id].for_sale = False
    loadout_rules.catalogue = record.catalogue
    if has_listed_builds:
        loadout_rules.loadout, race = Loadout.GIVEN, loadout_rules.opening
        seat_records = [(race.rigs[seat].build, race.teams[seat].crew) for seat in range(rules.players)]
        assemble_builds(rules, rules.loadout, record.catalogue, seat_records)


def _pack_game(rules: CampaignRules, record: Rules, game_index: int) -> None:
    game_rules, offset = rules.build_game_rules(game_index), game_index * SCHEDULE_ENTRY_SIZE
    round_count = int(game_rules.max_rounds)
    record.schedule_features[offset + GAME_MODES.index(rules.schedule[game_index].mode)] = 1
    record.schedule_features[offset + ScheduleEntryBlock.ROUNDS] = min(
        round_count, int(ScheduleEntryBlock.ROUNDS.bounds[1])
    )
    if isinstance(game_rules, RaceRules):
        race = record.races[game_index]
        race_packing.pack_rules(game_rules, "vector", race)
        race.loadout, race.catalogue = Loadout.GIVEN, record.catalogue
        record.schedule_features[offset + ScheduleEntryBlock.LAPS_TO_WIN] = 0 if race.is_arena else race.laps
    else:
        record.is_skirmish[game_index] = True
        pack_foot_rules(
            game_rules, record.skirmishes[game_index], round_count, record.first_discard_action + WEAPON_SLOT_COUNT
        )
        record.skirmishes[game_index].catalogue = record.catalogue
