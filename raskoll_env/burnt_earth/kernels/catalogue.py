"""Records of the factions, weapons, upgrades, Star Drivers and crew. Lengths are in hundredths of an inch."""

from enum import IntEnum
from typing import Annotated

from raskoll_env.core.abilities.records import AbilityTable
from raskoll_env.core.jit.records import Flag, Int8, Int16, Int32, Record, Row, kernel
from raskoll_env.core.kernel.features import Block

MAX_FACTIONS = 8
MAX_WEAPONS = 28
MAX_UPGRADES = 16
MAX_STARS = 8
MAX_STOCK = 12  # items in a shopping list
MAX_HEALTH = 20
MAX_DAMAGE = 9
MAX_RANGE = 30  # inches
MAX_MOVE_DICE = 3
MAX_MOVE_BONUS = 9
MAX_FOOT_MOVE = 12  # inches
MAX_MOUNTS = 2

NO_ID = -1  # no weapon, faction, chassis or star


class Role(IntEnum):
    """A crew member's role, and its index in `Crew.members`."""

    DRIVER = 0
    GUNNER = 1
    PASSENGER = 2  # uses the Mechanic's stats


ROLE_COUNT = len(Role)

# Item ids cover everything that Scrap can buy: weapons, upgrades, Star Drivers, then recruits.
FIRST_UPGRADE = MAX_WEAPONS
FIRST_STAR = FIRST_UPGRADE + MAX_UPGRADES
FIRST_RECRUIT = FIRST_STAR + MAX_STARS
ITEM_COUNT = FIRST_RECRUIT + ROLE_COUNT


class Chassis(IntEnum):
    """A rig's chassis, which restricts the weapons that it can mount."""

    LIGHT_RACER = 0
    TRUCK = 1
    HEAVY_RIG = 2


CHASSIS_COUNT = len(Chassis)


class Effect(Block):
    """An ability that a faction, upgrade or Star Driver gives a rig. Amounts are summed, then clamped to the bound."""

    MOVE_REROLL = 0, 1, "May re-roll one movement die a turn"
    HEAL_BY_ENEMY = 0, 3, "Health regained each turn beside an enemy"
    HAZARDS_A_TURN = 0, 3, "Hazards ignored in each turn"
    HAZARDS_A_RACE = 0, 9, "Further hazards ignored in each game"
    SKID_REROLL = 0, 1, "Re-rolls each failed skid roll once"
    SURE_SKIDS = 0, 2, "Failed skid rolls cancelled in each round"
    IGNORE_DUST = 0, 1, "Dust does not spoil its shots"
    LONG_RANGE_BONUS = 0, 3, "Added to shots at over half their range"
    FOOT_MOVE = 0, 3, "Inches added to its crew's Move on foot"
    ARMOUR = 0, 3, "Damage taken off when the armour roll succeeds"
    BOOSTER_DICE = 0, 3, "Dice that it may add to one move of the game"
    IGNORE_ROUGH = 0, 1, "Rough ground does not slow it"
    SMOKE = 0, 4, "Taken off shots at it for one round of the game"
    HEAD_START = 0, 6, "Inches forward from its grid slot"
    FLAME_BONUS = 0, 3, "Added to the damage of its flame weapons"
    FIREPROOF_CREW = 0, 1, "Its crew ignore flame damage"
    ALWAYS_IN_COVER = 0, 1, "Counts as in cover from every shot"
    FIELD_REPAIR = 0, 3, "Health regained by a successful field repair"
    OVERTAKE_SPIN = 0, 5, "A rig that it overtakes spins out on this or less"
    BURNING_TOUCH = 0, 3, "Flame damage to the other party in any ram or melee"


EFFECT_COUNT = len(Effect)


class Delivery(IntEnum):
    """How a weapon is used. Values below `CREW_GUN` are mounted weapons."""

    SHOT = 0
    INDIRECT = 1
    SCATTER = 2  # a cone aimed at a target
    CONE = 3  # straight ahead
    OIL = 4
    BARREL = 5
    RAM = 6
    CREW_GUN = 7
    MELEE = 8


class Trait(IntEnum):
    """A weapon's special rule, and its bit index in `Weapon.traits`."""

    FLAME = 0
    ONE_USE = 1
    FRONT_ARC = 2
    IMMOBILISES = 3  # on a natural 6
    PIERCES = 4  # on a natural 6
    BACKFIRES = 5  # on a natural 1
    SPINS_TARGET = 6
    TAKES_HEAD_ON = 7
    CHARGE_ONLY = 8
    BREAKS = 9


class Weapon(Record):
    """A row of the `weapons` rule table."""

    delivery: Int8
    hits_on: Int8  # base target number; 1 hits without a roll
    damage: Int8
    crew_damage: Int8  # maximum damage to a crew member
    close_damage: Int8  # replaces `damage` within `close_range`
    ability_value: Int8  # the scripted bot's value of `abilities`, per game
    range: Int16  # edge to edge
    close_range: Int16  # 0 if the weapon has no close damage
    blast: Int16  # radius around the target or barrel
    drag: Int16  # distance that a hit pulls the target
    traits: Int16  # bit set of `Trait`
    abilities: Int32  # ability set


class Perks(Record):
    """The effects, the abilities and the wreck blast of a faction, upgrade or Star Driver."""

    effects: Annotated[Row[Int8], EFFECT_COUNT]  # amount of each `Effect`
    blast_on: Int8  # target number that triggers the blast; 1 needs no roll
    blast_damage: Int8  # 0 if there is no blast
    blast_radius: Int16
    abilities: Int32  # ability set
    ability_value: Int8  # the scripted bot's value of `abilities`, per game


class RigStats(Record):
    """A rig's stat line."""

    health: Int8
    move_dice: Int8
    move_bonus: Int8
    to_hit: Int8  # target number with mounted weapons


class ShoppingList(Record):
    """A chassis and the items to buy for it, in order."""

    chassis: Int8
    length: Int8  # valid entries of `item_ids`
    item_ids: Annotated[Row[Int8], MAX_STOCK]


class Faction(Record):
    """A row of the `factions` rule table."""

    stats: RigStats
    perks: Perks
    stock: ShoppingList


class Star(Record):
    """A row of the `stars` rule table."""

    stats: RigStats
    perks: Perks
    built_in: Int32  # bit set of upgrade indices


class CharacterStats(Record):
    """A crew member's stat line. `aim`, `melee` and `salvage` are target numbers."""

    move: Int8  # inches
    health: Int8
    aim: Int8
    melee: Int8
    salvage: Int8


class ShopItem(Record):
    """The price and the restrictions of one item."""

    for_sale: Flag
    cost: Int8  # in Scrap
    faction: Int8  # the only faction that can buy it, or `NO_ID`
    chassis: Int8  # the chassis that a weapon requires or a Star Driver brings, or `NO_ID`


class Catalogue(Record):
    """The packed `RoadRules`. A field named after a rule key holds that key's value."""

    budget: Int8
    mounts: Int8
    sidearm: Int8  # weapon id, or `NO_ID` if it is disabled
    stars_inherit: Flag
    uses_attacker_stat: Flag  # `to_hit = "combined"`
    adjacent: Int16
    charge_distance: Int16
    melee_damage: Int8
    backfire_damage: Int8
    cover_penalty: Int8
    dust_penalty: Int8
    enabled_factions: Int16  # bit set of faction indices
    effect_caps: Annotated[Row[Int8], EFFECT_COUNT]  # maximum amount of each `Effect`
    shop_items: Annotated[Row[ShopItem], 64]  # by item id; `ITEM_COUNT` padded to whole SIMD vectors
    weapons: Annotated[Row[Weapon], MAX_WEAPONS]
    upgrades: Annotated[Row[Perks], MAX_UPGRADES]
    factions: Annotated[Row[Faction], MAX_FACTIONS]
    stars: Annotated[Row[Star], MAX_STARS]
    characters: Annotated[Row[CharacterStats], ROLE_COUNT]  # initial stats of each `Role`
    abilities: AbilityTable


@kernel
def has_trait(weapon: Weapon, trait: Trait) -> bool:
    """Return whether `weapon` has `trait`."""
    return (weapon.traits >> trait) & 1 != 0


@kernel
def get_weapon_abilities(catalogue: Catalogue, weapon_id: int) -> int:
    """Return the ability set of the weapon `weapon_id`, which may be `NO_ID`."""
    return 0 if weapon_id == NO_ID else catalogue.weapons[weapon_id].abilities


@kernel
def is_mounted(weapon: Weapon) -> bool:
    """Return whether `weapon` occupies a mount, as opposed to being carried by a crew member."""
    return weapon.delivery < Delivery.CREW_GUN.value
