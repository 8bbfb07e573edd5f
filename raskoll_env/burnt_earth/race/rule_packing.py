"""Conversion of validated `RaceRules` into the `Rules` record that kernels read."""

from math import ceil

from raskoll_env.burnt_earth.builds import assemble_builds
from raskoll_env.burnt_earth.conversion import copy_fields_to_record, get_row_index, to_hundredths
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, Delivery
from raskoll_env.burnt_earth.kernels.shop import SHOP_ACTION_COUNT
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.race.action_names import build_action_groups
from raskoll_env.burnt_earth.race.observation.features import WeaponFeature
from raskoll_env.burnt_earth.race.schema import RaceRules, ScenarioRules
from raskoll_env.burnt_earth.race.state import NO_OBSTACLE, STAR_SEAT, ActionType, Loadout, RaceState, Rules
from raskoll_env.burnt_earth.rule_packing import (
    cache_rule_records,
    clear_build_and_crew,
    pack_catalogue,
    pack_shopping_list,
)
from raskoll_env.burnt_earth.schema import WeaponRules
from raskoll_env.burnt_earth.tracks.schema import pack_track
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.rules.packing import pack_actions, pack_rule_features


def pack_rules(rules: RaceRules, style: str, rule_record: Rules) -> None:
    """Fill the zeroed `rule_record` from `rules`. The race has one observation style, so `style` is unused."""
    copy_fields_to_record(rules, rule_record)
    pack_catalogue(rules, rule_record.catalogue)
    rule_record.is_arena = rules.mode == "last_rig"
    for key in ("laps", "max_rounds", "ceasefire_rounds"):
        setattr(rule_record, key, rules.resolve_auto(key))
    rule_record.lap_tokens *= rules.mode == "laps"
    rule_record.finishes_at_round_end = rules.finish == "end_of_round"
    rule_record.can_ease_off = rules.throttle == "up_to"
    rule_record.tinkering_is_action = rules.goblin_heal == "action"
    rule_record.harpoon_holds = rules.harpoon == "until_4plus"
    rule_record.has_open_hands = rules.cards == "open"
    rule_record.hand_size *= rules.cards != "off"
    for seat, side in enumerate(rules.sides):
        rule_record.sides[seat] = side
    rule_record.star, rule_record.round_limit_winner = NO_ID, NO_INDEX
    if rules.active_scenario:
        _pack_scenario(rules, rules.active_scenario, rule_record)
    _pack_opening(rules, rule_record)
    choice_counts = {action_type: len(group.names) for action_type, group in build_action_groups(rules).items()}
    pack_actions(choice_counts | {ActionType.SHOP: SHOP_ACTION_COUNT}, rule_record)
    pack_rule_features(rules, rule_record)
    for weapon_id, weapon in enumerate(rules.weapons.values()):
        for index, feature_value in enumerate(_compute_weapon_features(weapon)):
            rule_record.weapon_features[weapon_id + 1].values[index] = feature_value


def build_rule_record(rules: RaceRules) -> Rules:
    """Return a new packed record of `rules`, for calling kernels from Python."""
    rule_record: Rules = create_record(Rules)
    pack_rules(rules, "vector", rule_record)
    return rule_record


get_rule_record = cache_rule_records(build_rule_record)


def _pack_scenario(rules: RaceRules, scenario: ScenarioRules, rule_record: Rules) -> None:
    rule_record.star, rule_record.star_budget = get_row_index(scenario.star, rules.stars), scenario.budget
    stock_names = () if rules.loadout == "mirror" else scenario.stock  # Under "mirror", no rig is armed.
    pack_shopping_list(rules, rules.stars[scenario.star].chassis, stock_names, rule_record.star_stock)
    if scenario.goal == "outrun":
        rule_record.star_start_offset = to_hundredths(scenario.starts_back)
    else:
        rule_record.round_limit_winner = rules.sides[STAR_SEAT if scenario.goal == "destroy" else -1]


def _clear_seats(race: RaceState, player_count: int) -> None:
    """Write the `NONE` and `NOBODY` sentinels into the zeroed turn, rig and team records."""
    race.shop_state.pending_weapon = NO_ID
    race.turn.seat = race.turn.ignored_rig = NO_INDEX
    race.turn.met = NO_OBSTACLE
    for seat in range(player_count):
        rig, team = race.rigs[seat], race.teams[seat]
        rig.maker, rig.hurt_by = seat, NO_INDEX
        team.wrecked_by = team.at_wheel = team.boarded = NO_INDEX
        clear_build_and_crew(rig.build, team.crew)


def _pack_opening(rules: RaceRules, rule_record: Rules) -> None:
    race = rule_record.opening
    _clear_seats(race, rules.players)
    rule_record.has_random_track = rules.layout is None
    if rules.layout:
        pack_track(rules.layout, race.terrain)
    has_listed_builds = not isinstance(rules.loadout, str)
    rule_record.loadout = Loadout.GIVEN if has_listed_builds else Loadout[str(rules.loadout).upper()]
    if rule_record.loadout == Loadout.MIRROR:
        rule_record.catalogue.sidearm = NO_ID
    builds_and_crews = [(race.rigs[seat].build, race.teams[seat].crew) for seat in range(rules.players)]
    assemble_builds(rules, rules.loadout, rule_record.catalogue, builds_and_crews)


def _compute_weapon_features(weapon: WeaponRules) -> list[int]:
    """Return the values of `weapon` in `WeaponFeature` order."""
    traits = set(weapon.traits)
    feature_values = {
        WeaponFeature.DELIVERY: 1 + Delivery[weapon.delivery.upper()],
        WeaponFeature.RANGE: ceil(weapon.range),
        WeaponFeature.HITS_ON: weapon.hits_on,
        WeaponFeature.DAMAGE: max(weapon.damage, weapon.close_damage * weapon.has_close_damage),
        WeaponFeature.BLAST: ceil(weapon.blast),
        WeaponFeature.FLAME: "flame" in traits,
        WeaponFeature.ONE_USE: "one_use" in traits,
        WeaponFeature.HINDERS: bool(weapon.drag or traits & {"immobilises", "spins_target"}),
    }
    return [feature_values[feature] for feature in WeaponFeature]
