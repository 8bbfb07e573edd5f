"""Models of the scene data that the road games' pictures read. Each game extends them. Lengths are in inches."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from raskoll_env.burnt_earth.ability_schema import RoadAbility
from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.core.abilities.description import describe_ability
from raskoll_env.core.presentation.picture import PUBLIC_VIEWER
from raskoll_env.rendering.scene_schema import BoundedInteger, BoundedLength, BoundedText, NamedRows, SceneModel

# Larger than the rules allow, so that scenes from a later release with higher limits can be drawn.
MAX_INCHES = 500

SceneSeat = Annotated[int, Field(ge=0, lt=len(SEAT_NAMES))]
SceneViewer = Annotated[int, Field(ge=PUBLIC_VIEWER, lt=len(SEAT_NAMES))]
SceneCount = Annotated[int, Field(ge=0, le=10**9)]
SceneLength = Annotated[float, Field(ge=-MAX_INCHES, le=MAX_INCHES)]
SceneTableSize = Annotated[float, Field(ge=6, le=MAX_INCHES)]
SceneRadius = Annotated[float, Field(gt=0, le=12)]
SceneHeading = Annotated[str, Field(pattern=f"^({'|'.join(HEADING_NAMES)})$")]
ScenePoint = tuple[SceneLength, SceneLength]
SceneWalls = Annotated[tuple[tuple[SceneLength, SceneLength, SceneLength, SceneLength], ...], BoundedLength]
SceneNames = Annotated[tuple[BoundedText, ...], BoundedLength]


class SceneTrack(SceneModel):
    """A table's size, walls and gates."""

    width: SceneTableSize
    depth: SceneTableSize
    walls: SceneWalls = ()
    gates: Annotated[tuple[ScenePoint, ...], BoundedLength] = ()


class SceneToken(SceneModel):
    """A token on the table."""

    kind: BoundedText
    at: ScenePoint
    radius: SceneRadius = 1


class SceneStats(SceneModel):
    """A crew member's stat line."""

    move: BoundedInteger
    health: BoundedInteger
    aim: BoundedInteger
    melee: BoundedInteger
    salvage: BoundedInteger


class SceneMember(SceneModel):
    """A crew member."""

    role: BoundedText
    status: BoundedText = "fit"
    health: BoundedInteger
    gun: BoundedText | None = None
    blade: BoundedText | None = None
    stats: SceneStats


class SceneBuild(SceneModel):
    """A seat's build, crew and Scrap."""

    faction: BoundedText | None = None
    chassis: BoundedText | None = None
    star: BoundedText | None = None
    mounts: Annotated[tuple[BoundedText | None, ...], BoundedLength] = ()
    upgrades: SceneNames = ()
    crew: Annotated[tuple[SceneMember, ...], BoundedLength] = ()
    scrap: SceneCount = 0


class SceneRow(SceneModel):
    """The keys that faction, weapon, upgrade and Star Driver rows share."""

    name: BoundedText
    enabled: bool = True
    cost: BoundedInteger = 0
    faction: BoundedText = "any"
    chassis: BoundedText = "any"
    abilities: SceneNames = ()


class ScenePerks(SceneRow):
    """A row with effects and a blast."""

    effects: Annotated[dict[BoundedText, BoundedInteger], BoundedLength] = Field(default_factory=dict)
    blast_radius: SceneLength = 0
    blast_damage: BoundedInteger = 0
    blast_on: BoundedInteger = 1
    campaign_only: bool = False


class SceneRigRow(ScenePerks):
    """A faction or Star Driver row."""

    health: BoundedInteger
    move_dice: BoundedInteger = 1
    move_bonus: BoundedInteger = 0
    to_hit: BoundedInteger = 4
    built_in: SceneNames = ()


class SceneWeapon(SceneRow):
    """A weapon row."""

    delivery: BoundedText = "shot"
    range: SceneLength = 0
    hits_on: BoundedInteger = 4
    damage: BoundedInteger = 1
    crew_damage: BoundedInteger = 999
    close_range: SceneLength = 0
    close_damage: BoundedInteger = 0
    blast: SceneLength = 0
    drag: SceneLength = 0
    traits: SceneNames = ()


def _describe_stored_ability(ability_row: Any) -> str:
    try:
        return describe_ability(RoadAbility.model_validate(ability_row)) if ability_row.get("enabled", True) else ""
    except (AttributeError, ValidationError):  # a replay of a later release can have terms that are unknown here
        return ""


SceneAbilityText = Annotated[str, BeforeValidator(_describe_stored_ability)]


class SceneArmoury(SceneModel):
    """The catalogue tables of the rules, and the rule values that their descriptions quote."""

    factions: Annotated[tuple[SceneRigRow, ...], BoundedLength, NamedRows] = ()
    weapons: Annotated[tuple[SceneWeapon, ...], BoundedLength, NamedRows] = ()
    upgrades: Annotated[tuple[ScenePerks, ...], BoundedLength, NamedRows] = ()
    stars: Annotated[tuple[SceneRigRow, ...], BoundedLength, NamedRows] = ()
    crew: Annotated[dict[BoundedText, SceneStats], BoundedLength] = Field(default_factory=dict)
    abilities: Annotated[dict[BoundedText, SceneAbilityText], BoundedLength] = Field(default_factory=dict)
    sidearm: BoundedText = "pistol"
    passenger_cost: BoundedInteger = 1
    recruit_cost: BoundedInteger = 1
    mounts: BoundedInteger = 2
    stars_inherit: bool = True
    charge_distance: SceneLength = 3
    backfire_damage: BoundedInteger = 1
    cover_penalty: BoundedInteger = 1
    # A Skirmish has none of the following keys.
    goblin_heal: BoundedText = "passive"
    harpoon: BoundedText = "one_turn"
    boarding: bool = True
    overtake_reach: SceneLength = 2
    booster_damage: BoundedInteger = 1
    scorch_damage: BoundedInteger = 1
    no_gunner_penalty: BoundedInteger = 1
    oil_slicks: BoundedInteger = 2
    armour_target: BoundedInteger = 6
    board_target: BoundedInteger = 4
    field_repair_target: BoundedInteger = 4
    harpoon_target: BoundedInteger = 4
    ram_target: BoundedInteger = 4
    scorch_target: BoundedInteger = 6

    def find_weapon(self, name: str | None) -> SceneWeapon | None:
        """Return the weapon row called `name`, or `None`."""
        return next((row for row in self.weapons if row.name == name), None)

    def find_rig_row(self, build: SceneBuild) -> SceneRigRow | None:
        """Return the Star Driver or faction row that has the stat line of `build`, or `None`."""
        rig_rows, name = (self.stars, build.star) if build.star else (self.factions, build.faction)
        return next((row for row in rig_rows if row.name == name), None)


class SceneEventDetails(SceneModel):
    """The event details that pictures use."""

    seat: SceneSeat | None = None
    target: SceneSeat | None = None
    weapon: BoundedText | None = None
    hit: bool | None = None
    origin: ScenePoint | None = None
    at: ScenePoint | None = None


class SceneEvent(SceneModel):
    """An event of the latest step."""

    kind: BoundedText
    details: SceneEventDetails
    dice: tuple[BoundedInteger, ...]
    text: BoundedText
