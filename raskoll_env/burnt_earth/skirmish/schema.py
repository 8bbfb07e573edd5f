"""Skirmish's rule keys. `FootRules` holds those that a campaign shares."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from raskoll_env.burnt_earth.ability_schema import FOOT_VOCABULARY, FootAbility
from raskoll_env.burnt_earth.builds import BuildRules, infer_player_count, parse_loadout, validate_loadout
from raskoll_env.burnt_earth.conversion import (
    Inches,
    Name,
    Point,
    copy_fields_to_record,
    make_enum_name_type,
    to_hundredths,
)
from raskoll_env.burnt_earth.ineffective_abilities import AbilityScope, find_ineffective_ability_keys
from raskoll_env.burnt_earth.ineffective_keys import find_ineffective_row_keys
from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT
from raskoll_env.burnt_earth.kernels.geometry import INCH, discs_overlap, get_step_x, get_step_y
from raskoll_env.burnt_earth.kernels.terrain import MAX_MODEL_RADIUS, TRACK_OWNER, TokenKind, add_token, is_disc_clear
from raskoll_env.burnt_earth.schema import RoadRules, define_amount_rule, validate_references
from raskoll_env.burnt_earth.skirmish.state import (
    DEPLOY_POINT_COUNT,
    EDGE_NAMES,
    MAX_CREWS,
    MAX_FIELD_SIZE,
    MAX_FIELD_WALLS,
    MAX_FOOT_ACTIONS,
    MAX_PILES,
    MAX_ROUNDS,
    Deployment,
    Rules,
)
from raskoll_env.core.abilities.schema import define_ability_table
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.rules.schema import define_rule
from raskoll_env.core.validation.models import SnakeCase, StrictInteger

MIN_FIELD_SIZE = 12
MAX_PROP_RADIUS = 3

DeploymentName: Any = make_enum_name_type(Deployment)
EdgeName: Any = Annotated[Literal[EDGE_NAMES], SnakeCase]
Box = tuple[Inches, Inches, Inches, Inches]
NamedLoadout = Annotated[Literal["standard", "random"], SnakeCase]
Builds = Annotated[tuple[BuildRules, ...], Field(max_length=MAX_CREWS)]


def _define_field_size(description: str) -> Any:
    return define_rule(24, description, ge=MIN_FIELD_SIZE, le=MAX_FIELD_SIZE)


class FootRules(RoadRules):
    """The rule keys of games on foot, shared by Skirmish and the campaign."""

    field_width: Inches = _define_field_size("Inches from west to east of a Skirmish's table")
    field_depth: Inches = _define_field_size("Inches from south to north")
    field_walls: tuple[Box, ...] = define_rule(
        ((10, 6, 14, 7), (10, 17, 14, 18), (6, 10, 7, 14), (17, 10, 18, 14)),
        "Its Junk Walls, each by its west, south, east and north sides",
        max_length=MAX_FIELD_WALLS,
    )
    field_piles: tuple[Point, ...] = define_rule(
        ((7, 17), (12, 12), (17, 7)), "The centres of its Scrap Piles", max_length=MAX_PILES
    )
    field_pile_radius: Inches = define_rule(1.5, "The radius of each", ge=0.25, le=MAX_PROP_RADIUS)
    field_wreck: Point | Annotated[Literal["none"], SnakeCase] = define_rule(
        (12, 12), 'The centre of the parked wreck, or "none"'
    )
    wreck_radius: Inches = define_rule(0.75, "The wreck's radius", ge=0.25, le=MAX_PROP_RADIUS)
    wreck_weapon: Name = define_rule("nail_spitter", "What a vehicle action fires, as a plain shot")
    body_radius: Inches = define_rule(0.5, "A character's radius", ge=0.25, le=MAX_MODEL_RADIUS / INCH)
    deploy: DeploymentName = define_rule("choose", "Whether players, dice or a set line place the crews")
    deploy_depth: Inches = define_rule(2, "Inches from its edge within which a crew deploys", ge=0.5, le=6)
    foot_actions: StrictInteger = define_rule(2, "Actions in an activation", ge=1, le=MAX_FOOT_ACTIONS)
    foot_salvage: StrictInteger = define_amount_rule(2, "Scrap from a successful Salvage roll on foot")
    down_points: StrictInteger = define_amount_rule(2, "Points for each enemy put Out of Action")
    scrap_points: StrictInteger = define_amount_rule(1, "Points for each Scrap salvaged")

    @model_validator(mode="after")
    def _validate_field(self) -> Self:
        validate_references("wreck_weapon", "weapon", [self.wreck_weapon], self.weapons)
        if not self.weapons[self.wreck_weapon].range:
            raise ValueError(f"wreck_weapon: {self.wreck_weapon} has no range to fire at")
        for wall in self.field_walls:
            if not (wall[0] < wall[2] and wall[1] < wall[3]):
                raise ValueError(f"field_walls: {list(wall)} is not [west, south, east, north]")
        points_by_key = {
            "field_walls": [corner for wall in self.field_walls for corner in (wall[:2], wall[2:])],
            "field_piles": list(self.field_piles),
            "field_wreck": [] if self.field_wreck == "none" else [self.field_wreck],
        }
        for key, field_points in points_by_key.items():
            for x, y in field_points:
                if not (0 <= x <= self.field_width and 0 <= y <= self.field_depth):
                    raise ValueError(f"{key}: {[x, y]} is off the table")
        self.pack_field(create_record(Rules))
        return self

    def pack_field(self, record: Rules) -> None:
        """Pack the field into the zeroed `record`, or raise `ValueError` if an edge has no room for a crew."""
        copy_fields_to_record(self, record)
        terrain = record.terrain
        terrain.width, terrain.depth = to_hundredths(self.field_width), to_hundredths(self.field_depth)
        terrain.wall_count = len(self.field_walls)
        for index, wall_bounds in enumerate(self.field_walls):
            wall = terrain.walls[index]
            wall.west, wall.south, wall.east, wall.north = map(to_hundredths, wall_bounds)
        for center in self.field_piles:
            x, y, radius = map(to_hundredths, (*center, self.field_pile_radius))
            add_token(terrain, TokenKind.SCRAP_PILE, x, y, radius, TRACK_OWNER)
        if self.field_wreck != "none":
            record.has_wreck = True
            record.wreck.x, record.wreck.y = map(to_hundredths, self.field_wreck)
        for edge in range(len(EDGE_NAMES)):
            self._pack_deploy_points(record, edge)

    def _pack_deploy_points(self, record: Rules, edge_index: int) -> None:
        """Space the points along the front of the deployment zone, two zone depths from each neighboring edge."""
        terrain, edge, name = record.terrain, record.edges[edge_index], EDGE_NAMES[edge_index]
        deploy_depth, radius = to_hundredths(self.deploy_depth), record.body_radius
        edge_length = terrain.depth if edge_index % 2 else terrain.width
        point_spacing = (edge_length - 4 * deploy_depth) // (DEPLOY_POINT_COUNT - 1)
        if min(deploy_depth, point_spacing) < 2 * radius:
            raise ValueError(
                f"deploy_depth: a zone {self.deploy_depth:g} inches deep on the {name} edge has no "
                f"room for a line of {DEPLOY_POINT_COUNT} characters of body_radius {self.body_radius:g}"
            )
        edge.corner.x = terrain.width * (name in ("east", "north"))
        edge.corner.y = terrain.depth * (name in ("north", "west"))
        cosine, sine = get_step_x(2 * edge_index), get_step_y(2 * edge_index)
        for index in range(DEPLOY_POINT_COUNT):
            lateral_offset, forward_offset = (
                edge_length // 2 + (index - DEPLOY_POINT_COUNT // 2) * point_spacing,
                deploy_depth - radius,
            )
            deploy_point = edge.deploy_points[index]
            deploy_point.x = edge.corner.x + lateral_offset * cosine - forward_offset * sine
            deploy_point.y = edge.corner.y + lateral_offset * sine + forward_offset * cosine
            edge.open_points |= is_point_clear(record, deploy_point.x, deploy_point.y) << index
        if edge.open_points.bit_count() < ROLE_COUNT:
            raise ValueError(f"field_walls and field_wreck leave no room on the {name} edge")


def is_point_clear(record: Rules, x: int, y: int) -> bool:
    """Return whether a fighter at `x`, `y` is inside the field and overlaps no wall or wreck."""
    radius_sum = record.body_radius + record.wreck_radius
    overlaps_wreck = record.has_wreck and discs_overlap(record.wreck.x - x, record.wreck.y - y, radius_sum)
    return is_disc_clear(record.terrain, x, y, record.body_radius) and not overlaps_wreck


class SkirmishRules(FootRules):
    """The rule keys of `skirmish`."""

    players: StrictInteger = define_rule(2, "The number of crews", shape=True, ge=2, le=MAX_CREWS)
    max_rounds: StrictInteger = define_rule(8, "Rounds after which points decide", ge=1, le=MAX_ROUNDS)
    loadout: NamedLoadout | Builds = define_rule(
        "standard", "The standard crew for all, random legal crews, or a build for each seat"
    )
    standard_guns: tuple[Name, Name, Name] = define_rule(
        ("pistol", "rifle", "shotgun"), "What the standard Driver, Gunner and Mechanic carry"
    )
    # The rules of a campaign's Skirmish hold the campaign's `RoadAbility` rows.
    abilities: dict[str, SerializeAsAny[FootAbility]] = define_ability_table()

    @property
    def seats(self) -> int:
        return self.players

    def find_ineffective_keys(self) -> dict[str, str]:
        """Return the reason that each key has no effect under these rules, by dotted key."""
        reasons = {"dust_penalty": "a Skirmish has no dust", "recruit_cost": "a Skirmish replaces no crew member"}
        if self.loadout == "standard":
            build_keys = ("budget", "mounts", "passenger_cost", "sidearm", "stars_inherit")
            reasons |= dict.fromkeys(build_keys, 'loadout = "standard" uses no builds')
            reasons["charge_distance"] = 'loadout = "standard" has no melee weapons'
            if not any("backfires" in self.weapons[name].traits for name in (*self.standard_guns, self.wreck_weapon)):
                reasons["backfire_damage"] = "no weapon in standard_guns has the trait backfires"
        else:
            reasons["standard_guns"] = 'only loadout = "standard" issues these guns'
        if self.loadout == "random":
            reasons["mounts"] = 'loadout = "random" buys no mounted weapons for a Skirmish'
        if self.field_wreck == "none":
            reasons |= dict.fromkeys(("wreck_radius", "wreck_weapon"), 'field_wreck = "none"')
        if self.foot_salvage == 0:
            reasons["scrap_points"] = "foot_salvage = 0"
        if not self.field_piles:
            reasons |= dict.fromkeys(("field_pile_radius", "foot_salvage", "scrap_points"), "field_piles is empty")
        reasons |= find_ineffective_ability_keys(self, self.ability_scope)
        return reasons | find_ineffective_row_keys(self, self.loadout, skirmish=self)

    @property
    def ability_scope(self) -> AbilityScope:
        """The rolls, rounds, allies and rows that abilities can meet in this game."""
        if self.loadout == "standard":
            holder_keys = {f"weapons.{name}" for name in self.standard_guns}
        else:
            mounted_keys = {f"weapons.{name}" for name, weapon in self.weapons.items() if not weapon.is_carried}
            holder_keys = self.ability_holders.keys() - mounted_keys
        if self.field_wreck != "none":
            holder_keys.add(f"weapons.{self.wreck_weapon}")
        return AbilityScope(
            list(FOOT_VOCABULARY.rolls), self.max_rounds, True, (self.players - 1) * ROLE_COUNT, holder_keys
        )

    @classmethod
    def add_implied_changes(cls, changes: dict[str, Any], base: dict[str, Any], directory: Path) -> dict[str, Any]:
        return infer_player_count(changes, MAX_CREWS) | changes

    @field_validator("loadout", mode="before")
    @classmethod
    def _parse_loadout(cls, raw_value: Any) -> Any:
        return parse_loadout(raw_value, NamedLoadout, MAX_CREWS)

    @model_validator(mode="after")
    def _validate_crews(self) -> Self:
        gun_names = [name for name, weapon in self.weapons.items() if weapon.delivery == "crew_gun"]
        validate_references("standard_guns", "crew gun", self.standard_guns, gun_names)
        validate_loadout(self, self.loadout)
        return self
