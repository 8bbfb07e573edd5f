"""Keys of the faction, weapon, upgrade, Star Driver and crew tables that have no effect under given rules."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from raskoll_env.burnt_earth.kernels.catalogue import Effect
from raskoll_env.burnt_earth.schema import FactionRules, PerkRules, RigRules, RoadRules, UpgradeRules, WeaponRules

FOOT_EFFECTS = (
    Effect.FOOT_MOVE,
    Effect.FIREPROOF_CREW,
    Effect.FLAME_BONUS,
    Effect.BURNING_TOUCH,
    Effect.ALWAYS_IN_COVER,
)

_FOOT_TRAITS = ("flame", "backfires", "charge_only", "breaks")
_DIE_FACE_TRAITS = ("immobilises", "pierces", "backfires")
_ATTACK_KEYS = ("range", "hits_on", "damage", "crew_damage", "close_range", "close_damage", "blast", "drag", "traits")
_NEEDS_RACE = "it applies only to rigs, and no race is played"
_NEEDS_SKIRMISH = "it applies only on foot, and no Skirmish is played"

type _KeyReasons = Iterator[tuple[str, str]]


class _WreckRules(Protocol):
    """The keys of `FootRules` that are used here. Skirmish's schema imports this module."""

    @property
    def wreck_weapon(self) -> str: ...
    @property
    def field_wreck(self) -> object: ...


class _GameTypes(NamedTuple):
    has_races: bool
    has_circuits: bool
    has_skirmishes: bool
    is_campaign: bool


def find_ineffective_row_keys(
    rules: RoadRules,
    loadout: object,
    *,
    has_races: bool = False,
    has_circuits: bool = False,
    skirmish: _WreckRules | None = None,
    is_campaign: bool = False,
) -> dict[str, str]:
    """Return the reason that each ineffective key of the shared tables has no effect, by dotted key.

    A row that no stock or listed build includes still counts as effective, because a position can hold it.

    Args:
        rules: The rules whose tables are checked.
        loadout: The game's `loadout` key: a name or a sequence of builds.
        has_races: Whether any game with rigs is played.
        has_circuits: Whether any of those games has a finish line.
        skirmish: The Skirmish rules, if any Skirmish is played.
        is_campaign: Whether `campaign_only` upgrades are for sale.
    """
    game_types = _GameTypes(has_races, has_circuits, skirmish is not None, is_campaign)
    wreck_weapon = skirmish.wreck_weapon if skirmish and skirmish.field_wreck != "none" else None
    built_in_upgrades = {name for star in rules.stars.values() for name in star.built_in}
    reasons = {} if skirmish else {f"crew.{name}.move": _NEEDS_SKIRMISH for name in rules.crew}
    for table_key in ("factions", "weapons", "upgrades", "stars"):
        for name, row in getattr(rules, table_key).items():
            row_keys = [key for key in type(row).model_fields if key != "enabled"]
            is_unsold = isinstance(row, UpgradeRules) and row.campaign_only and not is_campaign
            if not row.enabled:
                row_reasons = dict.fromkeys(row_keys, f"{table_key}.{name}.enabled is false")
            elif is_unsold and name not in built_in_upgrades:
                row_reasons = dict.fromkeys(row_keys, f"{table_key}.{name}.campaign_only is true")
                del row_reasons["campaign_only"]
            elif isinstance(row, WeaponRules) and loadout == "mirror" and name != wreck_weapon:
                row_reasons = dict.fromkeys(row_keys, 'loadout "mirror" has no weapons')
            elif isinstance(row, WeaponRules):
                row_reasons = dict(_check_weapon(row, game_types, is_wreck_weapon=name == wreck_weapon))
            else:
                row_reasons = dict(_check_perks(row, game_types))
                if isinstance(row, FactionRules):
                    row_reasons |= _check_stock_build(loadout)
            reasons |= {f"{table_key}.{name}.{key}": reason for key, reason in row_reasons.items()}
    return reasons


def _check_weapon(weapon: WeaponRules, game_types: _GameTypes, is_wreck_weapon: bool) -> _KeyReasons:
    hits_characters = weapon.is_carried or is_wreck_weapon
    if not (game_types.has_races or hits_characters):
        yield from ((key, "the weapon is mounted, and no rig or wreck fires it") for key in _ATTACK_KEYS)
        return
    if not hits_characters:
        yield "crew_damage", "a mounted weapon cannot target a crew member"
        if weapon.delivery in ("oil", "barrel", "ram"):
            unused_keys = ("range", "hits_on", "damage") if weapon.delivery == "oil" else ("range", "hits_on")
            yield from ((key, f"delivery {weapon.delivery!r} does not use it") for key in unused_keys)
    if not weapon.close_range:
        yield "close_damage", "close_range is 0"
    elif not weapon.close_damage:
        yield "close_range", "close_damage is 0, so close hits do the normal damage"
    elif weapon.close_range >= weapon.range and weapon.delivery not in ("scatter", "cone"):
        yield "damage", "close_range covers the whole range, so every hit does close_damage"
    if not game_types.has_races:
        yield "blast", _NEEDS_RACE
    for index, trait in enumerate(weapon.traits):
        is_opposed_roll = weapon.delivery == "melee" and trait == "backfires"
        if not game_types.has_races and trait not in _FOOT_TRAITS:
            yield f"traits.{index}", f"{trait} applies only to rigs, and no race is played"
        elif weapon.hits_on == 1 and trait in _DIE_FACE_TRAITS and not is_opposed_roll:
            yield f"traits.{index}", f"{trait} needs a roll to hit, and hits_on is 1"


def _check_perks(row: PerkRules, game_types: _GameTypes) -> _KeyReasons:
    if not row.blast_damage:
        yield from ((key, "blast_damage is 0") for key in ("blast_radius", "blast_on"))
    elif not row.blast_radius:
        yield "blast_damage", "blast_radius is 0, so the blast reaches only a rig in contact"
    if isinstance(row, UpgradeRules) and game_types.is_campaign:
        yield "campaign_only", "a campaign sells every upgrade"
    if not game_types.has_circuits:
        yield "effects.head_start", "it applies only to a race with a finish line"
    if not game_types.has_skirmishes:
        yield "effects.foot_move", _NEEDS_SKIRMISH
    if not game_types.has_races:
        rig_keys = ["blast_radius", "blast_damage", "blast_on"]
        rig_keys += [f"effects.{effect.name.lower()}" for effect in Effect if effect not in FOOT_EFFECTS]
        if isinstance(row, RigRules):
            rig_keys += ["health", "move_dice", "move_bonus", "to_hit"]
        yield from ((key, _NEEDS_RACE) for key in rig_keys)


def _check_stock_build(loadout: object) -> _KeyReasons:
    if loadout not in ("stock", "mirror_armed"):
        yield "stock", 'only loadout "stock" and "mirror_armed" buy it'
    if loadout in ("dealt", "shop", "random", "standard"):
        yield "chassis", f'loadout "{loadout}" does not use the stock chassis'
