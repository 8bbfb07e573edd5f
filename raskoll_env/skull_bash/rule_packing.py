"""Conversion of validated rules to the `Rules` record that kernels read."""

from functools import cache, reduce
from operator import or_
from typing import Any

from raskoll_env.core.abilities.packing import pack_abilities, pack_ability_set
from raskoll_env.core.abilities.terms import Modifier, Trigger
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.rules.packing import pack_actions, pack_rule_features
from raskoll_env.skull_bash.action_names import build_action_groups
from raskoll_env.skull_bash.kernels.grid import (
    DIRECTION_STEPS,
    LOOKUP_TABLE_SIZE,
    MAX_LEG_LENGTH,
    NO_SQUARE,
    ROW_STRIDE,
    encode_square,
    get_column,
    get_row,
    get_x,
)
from raskoll_env.skull_bash.schema import LeagueRules, PitBrawlRules, SkullBashRules
from raskoll_env.skull_bash.scripted.ability_values import estimate_ability_value
from raskoll_env.skull_bash.scripted.weights import BOT_WEIGHTS
from raskoll_env.skull_bash.state import (
    MAX_ARCHETYPES,
    NO_BASHER,
    ArchetypeColumns,
    BasherStatus,
    Phase,
    PitState,
    Rules,
    SetupMethod,
    Skill,
)

ROLL_MODIFIERS = (
    Modifier.BRAWL,
    Modifier.CONTEST,
    Modifier.PASS,
    Modifier.EXTRA_DIE,
    Modifier.REROLL,
    Modifier.WINS_TIES,
)


def get_grid_record(rules: SkullBashRules) -> Rules:
    """Return a cached record with only the size fields set, for calling the `grid` kernels from Python."""
    return _build_grid_record(rules.width, rules.length, rules.is_hex)


@cache
def _build_grid_record(width: int, pit_length: int, is_hex: bool) -> Rules:
    record: Rules = create_record(Rules)
    record.width, record.length, record.is_hex = width, pit_length, is_hex
    record.far_corner = ROW_STRIDE * (pit_length - 1) + ((width - 1) << is_hex)
    return record


def pack_square(rules: SkullBashRules, square: tuple[int, int]) -> int:
    """Return the encoding of the `(x, y)` pair `square`."""
    return encode_square(get_grid_record(rules), *square)


def unpack_square(rules: SkullBashRules, square: int) -> list[int]:
    """Return `[x, y]` for the encoded `square`."""
    return [get_x(get_grid_record(rules), int(square)), get_row(int(square))]


def get_direction_offsets(rules: SkullBashRules) -> dict[int, int]:
    """Return the change of an encoded square in one step, for each direction of the grid."""
    return {
        direction: ROW_STRIDE * rows + columns for direction, (columns, rows) in DIRECTION_STEPS[rules.is_hex].items()
    }


def pack_rubble(rules: SkullBashRules, squares: tuple[tuple[int, int], ...], state: PitState) -> None:
    """Store the `(x, y)` pairs `squares` in `state.rubble` in ascending order, and zero the unused entries."""
    state.rubble_count = len(squares)
    packed_squares = sorted(pack_square(rules, square) for square in squares)
    for rubble_index in range(len(state.rubble)):
        state.rubble[rubble_index] = packed_squares[rubble_index] if rubble_index < len(packed_squares) else 0


def pack_rules(rules: SkullBashRules, style: str, record: Any) -> None:
    """Fill the zeroed `record` from `rules`. `style` is the observation style, "vector" or "planes"."""
    for key, rule_value in rules:
        if hasattr(record, key) and isinstance(rule_value, int):
            setattr(record, key, rule_value)
    record.observes_planes = style == "planes"
    record.start_rows = rules.zone_rows
    record.deploy_method = SetupMethod[rules.deploy.upper()]
    record.single_leg = rules.movement == "straight"
    record.fumble_bounces = rules.fumble == "bounce"
    _pack_grid(rules, record)
    _pack_teams(rules, record)
    _pack_abilities(rules, record)
    pack_actions({action_type: len(group.names) for action_type, group in build_action_groups(rules).items()}, record)
    pack_rule_features(rules, record)
    if isinstance(rules, PitBrawlRules):
        record.free_choice = rules.activation == "free_choice"
        record.rubble_cost = 1
    if isinstance(rules, LeagueRules):
        _pack_league(rules, record)
    for weight_name, rule_value in BOT_WEIGHTS["league" if record.is_league else "pit_brawl"].items():
        setattr(record.bot_weights, weight_name, tuple(rule_value) if isinstance(rule_value, list) else rule_value)


def _pack_grid(rules: SkullBashRules, record: Rules) -> None:
    record.is_hex, record.far_corner = rules.is_hex, get_grid_record(rules).far_corner
    record.last_column = last_column = get_column(record.far_corner)
    record.grid_offset = LOOKUP_TABLE_SIZE * rules.is_hex + LOOKUP_TABLE_SIZE // 2
    direction_steps = DIRECTION_STEPS[rules.is_hex]
    for direction, square_offset in get_direction_offsets(rules).items():
        record.direction_offsets[direction] = square_offset

    def compute_rays(axis: int, start_coordinate: int, upper_bound: int) -> int:
        ray_bits = sum(
            1 << (MAX_LEG_LENGTH * direction + length)
            for direction, square_offset in direction_steps.items()
            for length in range(MAX_LEG_LENGTH)
            if 0 <= start_coordinate + (length + 1) * square_offset[axis] <= upper_bound
        )
        return ray_bits - (ray_bits >> 63 << 64)  # convert to a signed 64-bit integer

    for column in range(last_column + 1):
        record.rays_by_column[column] = compute_rays(0, column, last_column)
    for y in range(rules.length):
        record.rays_by_row[y] = compute_rays(1, y, rules.length - 1)
    zone_directions = direction_steps if rules.is_hex or rules.free_zones == 8 else range(0, 8, 2)
    record.zone_rays = sum(1 << (MAX_LEG_LENGTH * direction) for direction in zone_directions)


def _build_formation(rules: SkullBashRules) -> list[tuple[int, int]]:
    """Return the squares of the fixed deployment: evenly spaced along the front row, with any excess behind it."""
    squares: list[tuple[int, int]] = []
    for y in reversed(range(rules.zone_rows)):
        width = rules.get_row_width(y)
        row_basher_count = min(width, rules.team_size - len(squares))
        squares += [((2 * index + 1) * width // (2 * row_basher_count), y) for index in range(row_basher_count)]
    return squares


def _pack_teams(rules: SkullBashRules, record: Rules) -> None:
    for archetype_index, (name, archetype_rules) in enumerate(rules.cards.items()):
        archetype = record.archetypes[archetype_index]
        archetype.move, archetype.brawl = archetype_rules.move, archetype_rules.brawl
        archetype.resilience, archetype.skill = archetype_rules.resilience, Skill[archetype_rules.skill.upper()]
        archetype.is_brawler = name == "brawler"
        for field_name in ArchetypeColumns.__annotations__:
            getattr(record.archetype_columns, field_name)[archetype_index] = getattr(archetype, field_name)
        record.draftable_archetypes |= archetype_rules.enabled << archetype_index
    for index, square in enumerate(_build_formation(rules)):
        record.formation[index] = pack_square(rules, square)

    state = record.opening
    state.skull = pack_square(rules, (rules.width // 2, rules.length // 2))
    state.active = state.mover = state.target = state.carrier = state.winner = NO_BASHER
    for basher_index in range(len(state.bashers)):
        state.bashers[basher_index].square = NO_SQUARE
    roster = rules.roster if isinstance(rules, LeagueRules) else [["basher"] * rules.team_size] * 2
    if isinstance(roster, str):
        state.phase = Phase.DRAFT
        record.draft_method = SetupMethod.CHOOSE if roster == "draft" else SetupMethod.RANDOM
        return
    state.phase, record.draft_method = Phase.DEPLOY, SetupMethod.FIXED
    for basher_index, name in enumerate([*roster[0], *roster[1]]):
        state.bashers[basher_index].status = BasherStatus.WAITING
        state.bashers[basher_index].archetype = list(rules.cards).index(name)


def _pack_abilities(rules: SkullBashRules, record: Rules) -> None:
    table = record.abilities
    pack_abilities(rules.abilities, table, list(rules.cards))
    for archetype_index, archetype in enumerate(rules.cards.values()):
        listed_abilities = pack_ability_set(rules.abilities, archetype.abilities)
        record.archetype_abilities[archetype_index] = listed_abilities | table.everyone
        record.draft_ability_values[archetype_index] = sum(
            estimate_ability_value(ability, BOT_WEIGHTS["league"])
            for ability_index, ability in enumerate(rules.abilities.values())
            if (listed_abilities & ~table.everyone) >> ability_index & 1
        )
    fixed_names = [name for name, ability in rules.abilities.items() if ability.fixed_at_activation]
    record.fixed_abilities = pack_ability_set(rules.abilities, fixed_names)
    record.triggered_abilities = reduce(or_, (table.with_trigger[trigger] for trigger in Trigger))
    record.has_roll_abilities = any(table.with_modifier[modifier] for modifier in ROLL_MODIFIERS)
    record.has_outcome_abilities = bool(record.triggered_abilities or table.with_modifier[Modifier.DAMAGE])


def _pack_draft_limits(rules: LeagueRules, record: Rules) -> None:
    limits = record.draft_limits
    record.has_draft_limits, limits.budget = rules.has_draft_limits, rules.budget
    for archetype_index, archetype in enumerate(rules.archetypes.values()):
        limits.costs[archetype_index], limits.caps[archetype_index] = archetype.cost, archetype.cap * archetype.enabled
    for rank, archetype_index in enumerate(sorted(range(MAX_ARCHETYPES), key=limits.costs.__getitem__)):
        limits.cost_order[rank] = archetype_index


def _pack_league(rules: LeagueRules, record: Rules) -> None:
    record.is_league = True
    _pack_draft_limits(rules, record)
    record.immovable_to_anyone = rules.immovable == "anyone"
    record.pass_rolls_low = rules.pass_rule == "at_most_range"
    record.single_square_dominion = rules.dominion == "single_square"
    record.scatter_sides = 8 if rules.scatter == "d8" and not rules.is_hex else 6
    for face, direction in enumerate(get_direction_offsets(rules)):
        record.scatter_directions[face] = direction
    if isinstance(rules.rubble, int):
        record.random_rubble_count, record.midfield_size = min(rules.rubble, rules.midfield_size), rules.midfield_size
    else:
        pack_rubble(rules, rules.rubble, record.opening)
