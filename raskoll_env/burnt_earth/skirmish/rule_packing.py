"""Conversion of validated rules to the `Rules` record that kernels read."""

from collections.abc import Sequence

from raskoll_env.burnt_earth.builds import assemble_builds
from raskoll_env.burnt_earth.conversion import get_row_index, to_hundredths
from raskoll_env.burnt_earth.ineffective_keys import FOOT_EFFECTS
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, ROLE_COUNT, Trait, Weapon, has_trait
from raskoll_env.burnt_earth.kernels.crews import hire_member
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.rule_packing import cache_rule_records, clear_build_and_crew, pack_catalogue
from raskoll_env.burnt_earth.skirmish.kernels.activation import clear_shots
from raskoll_env.burnt_earth.skirmish.observation.encoder import to_edge_coordinates
from raskoll_env.burnt_earth.skirmish.observation.features import ARMAMENT_SIZE, WallFeatures
from raskoll_env.burnt_earth.skirmish.observation.layout import get_rule_features
from raskoll_env.burnt_earth.skirmish.schema import FootRules, SkirmishRules
from raskoll_env.burnt_earth.skirmish.state import (
    EDGE_NAMES,
    MAX_CREWS,
    MAX_FIELD_WALLS,
    Deployment,
    Rules,
    SkirmishState,
    quantize_length,
)
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.jit.records import Row


def pack_foot_rules(rules: FootRules, record: Rules, max_rounds: int, first_action: int) -> None:
    """Fill the zeroed `record` from the shared keys, with action ids starting at `first_action`.

    The opening state has empty crews, which the caller fills before `start_game`.
    """
    pack_catalogue(rules, record.catalogue)
    rules.pack_field(record)
    record.players, record.max_rounds, record.first_action = rules.seats, max_rounds, first_action
    record.deployment = Deployment[rules.deploy.upper()]
    record.wreck_gun = _get_enabled_weapon_id(rules, rules.wreck_weapon) if record.has_wreck else NO_ID
    for index in range(len(rules.weapons)):
        features = _list_weapon_features(record.catalogue.weapons[index])
        _pack_bytes(features, record.weapon_features[index + 1].words)
    for edge in range(len(EDGE_NAMES)):
        _pack_bytes(_list_static_features(rules, record, edge), record.edges[edge].static_features)
        _pack_landmarks(record, edge)
    _initialize_state(record.opening, len(rules.field_piles))


def pack_rules(rules: SkirmishRules, style: str, record: Rules) -> None:
    """Fill the zeroed `record` from `rules`, including the crews of `loadout`."""
    pack_foot_rules(rules, record, rules.max_rounds, first_action=0)
    crew_sides = [record.opening.sides[seat] for seat in range(rules.players)]
    assemble_builds(rules, rules.loadout, record.catalogue, [(side.build, side.crew) for side in crew_sides])
    if rules.loadout == "standard":
        for seat in range(rules.players):
            for role, gun_name in enumerate(rules.standard_guns):
                member = record.opening.sides[seat].crew.members[role]
                hire_member(record.catalogue, member, role)
                member.gun = _get_enabled_weapon_id(rules, gun_name)
    elif rules.loadout == "random":
        record.random_crews = True
        for name in _list_rig_only_items(rules):
            record.catalogue.shop_items[rules.item_ids[name]].for_sale = False


@cache_rule_records
def get_rule_record(rules: SkirmishRules) -> Rules:
    """Return the cached record of `rules`, for calling kernels from plain Python. Callers must not modify it."""
    record: Rules = create_record(Rules)
    pack_rules(rules, "vector", record)
    return record


def _get_enabled_weapon_id(rules: FootRules, weapon: str) -> int:
    return get_row_index(weapon, rules.weapons) if rules.weapons[weapon].enabled else NO_ID


def _list_rig_only_items(rules: FootRules) -> list[str]:
    foot_effects = {effect.name.lower() for effect in FOOT_EFFECTS}
    perks = {**rules.upgrades, **rules.stars}
    mounted_weapon_names = [name for name, weapon in rules.weapons.items() if not weapon.is_carried]
    rig_perk_names = [name for name, row in perks.items() if not (foot_effects & set(row.effects) or row.abilities)]
    return mounted_weapon_names + rig_perk_names


def _initialize_state(state: SkirmishState, pile_count: int) -> None:
    state.piles = (1 << pile_count) - 1
    options = state.activation.options
    state.activation.fighter_index = options.pile_index = NO_INDEX
    clear_shots(options)
    for seat in range(MAX_CREWS):
        side = state.sides[seat]
        clear_build_and_crew(side.build, side.crew)
        for role in range(ROLE_COUNT):
            side.downed_by[role] = NO_INDEX


def _pack_bytes(features: Sequence[int], packed_words: Row[int]) -> None:
    for index, feature_value in enumerate(features):
        packed_words[index // 8] |= feature_value << 8 * (index % 8)


def _list_weapon_features(weapon: Weapon) -> list[int]:
    """Return the `ArmamentFeatures` of `weapon`, in order."""
    traits = (Trait.FLAME, Trait.BACKFIRES, Trait.CHARGE_ONLY, Trait.BREAKS)
    return [
        quantize_length(weapon.range),
        weapon.hits_on,
        min(weapon.damage, weapon.crew_damage),
        quantize_length(weapon.close_range),
        min(weapon.close_damage, weapon.crew_damage),
        quantize_length(weapon.drag),
        *(has_trait(weapon, trait) for trait in traits),
    ]


def _pack_landmarks(record: Rules, edge: int) -> None:
    piles = (record.terrain.tokens[pile] for pile in range(record.terrain.token_count))
    landmark_points = [(record.wreck.x, record.wreck.y), *((pile.x, pile.y) for pile in piles)]
    for index, (x, y) in enumerate(landmark_points):
        landmark = record.edges[edge].landmarks[index]
        landmark.x, landmark.y = to_edge_coordinates(record, edge, x, y)


def _list_static_features(rules: FootRules, record: Rules, edge: int) -> list[int]:
    """Return the rule values, the `FieldFeatures`, each wall's `WallFeatures` and the wreck's `ArmamentFeatures`."""
    terrain, catalogue = record.terrain, record.catalogue
    field_lengths = (
        *((terrain.depth, terrain.width) if edge % 2 else (terrain.width, terrain.depth)),
        record.body_radius,
        to_hundredths(rules.field_pile_radius),
        record.wreck_radius * record.has_wreck,
        catalogue.adjacent,
        catalogue.charge_distance,
    )
    wall_features = []
    for wall in (terrain.walls[index] for index in range(terrain.wall_count)):
        first_corner = to_edge_coordinates(record, edge, wall.west, wall.south)
        second_corner = to_edge_coordinates(record, edge, wall.east, wall.north)
        wall_features.append([*map(min, first_corner, second_corner), *map(max, first_corner, second_corner)])
    wall_features = sorted(wall_features) + [[0] * len(WallFeatures)] * (MAX_FIELD_WALLS - len(wall_features))
    has_wreck_gun = record.wreck_gun != NO_ID
    return [
        *get_rule_features(rules).values(),
        *map(quantize_length, field_lengths),
        *(side for wall in wall_features for side in wall),
        *(_list_weapon_features(catalogue.weapons[record.wreck_gun]) if has_wreck_gun else [0] * ARMAMENT_SIZE),
    ]
