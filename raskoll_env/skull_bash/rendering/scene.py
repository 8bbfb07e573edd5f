"""The parts of a scene that the renderer reads. Unknown keys are ignored, so any release can draw any replay."""

from functools import cached_property
from typing import Annotated

from pydantic import Field

from raskoll_env.rendering.scene_schema import BoundedInteger, BoundedLength, BoundedText, NamedRows, SceneModel
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules

# Larger than the limits of the rules, which a later release may raise.
MAX_DIMENSION = 64

Dimension = Annotated[int, Field(ge=1, le=MAX_DIMENSION)]
Coordinate = Annotated[int, Field(ge=0, lt=MAX_DIMENSION)]
Side = Annotated[int, Field(ge=0, le=1)]
Square = tuple[Coordinate, Coordinate]
BasherId = tuple[Side, Coordinate]


class SceneArchetype(SceneModel):
    """An archetype's name, stats and skill."""

    name: BoundedText
    move: BoundedInteger
    brawl: BoundedInteger
    resilience: BoundedInteger
    skill: BoundedText = "none"


class ScenePitRules(SceneModel):
    """The rule keys that affect rendering."""

    width: Dimension
    length: Dimension
    start_rows: Dimension
    team_size: Dimension
    max_rounds: BoundedInteger
    brawl_dice: Dimension
    contest_dice: Dimension = 1
    grid: BoundedText = "square"
    archetypes: Annotated[tuple[SceneArchetype, ...], BoundedLength, NamedRows] = ()

    @cached_property
    def geometry(self) -> SkullBashRules:
        """Unvalidated rules with the same size and grid, for their geometry methods."""
        return LeagueRules.model_construct(**self.model_dump(include={"width", "length", "start_rows", "grid"}))

    @property
    def guard_name(self) -> str:
        return "Guard" if self.archetypes else "Block"

    def find_archetype(self, name: str | None) -> SceneArchetype | None:
        """Return the archetype called `name`, or `None`."""
        return next((card for card in self.archetypes if card.name == name), None)


class SceneBasher(SceneModel):
    """One Basher of the position."""

    square: Square | None = None
    archetype: BoundedText | None = None
    carrying: bool = False
    stunned: bool = False
    tokens: Coordinate = 0
    scrapped: bool = False
    activated: bool = False
    guarding: bool = False
    skill_used: bool = False


class ScenePitActivation(SceneModel):
    """The current activation."""

    side: Side
    basher: Coordinate
    mover: Coordinate | None = None
    moves_left: BoundedInteger = 0


SceneTeam = Annotated[tuple[SceneBasher, ...], BoundedLength]


class ScenePitPosition(SceneModel):
    """The position keys that affect rendering."""

    bashers: tuple[SceneTeam, SceneTeam]
    skull: Square
    rubble: Annotated[tuple[Square, ...], BoundedLength] = ()
    to_move: Side
    round: BoundedInteger
    phase: BoundedText
    activation: ScenePitActivation | None = None
    winner: Side | None = None
    ending: BoundedText = ""

    @property
    def over(self) -> bool:
        return self.phase == "over"

    @property
    def in_setup(self) -> bool:
        return self.phase in ("draft", "deploy")

    @property
    def active(self) -> BasherId | None:
        """The Basher to highlight: the moving Basher, or else the active Basher."""
        if (activation := self.activation) is None or self.over:
            return None
        return (activation.side, activation.basher) if activation.mover is None else (self.to_move, activation.mover)

    def get_displayed_basher(self, basher_id: BasherId) -> SceneBasher:
        """Return the Basher `basher_id`, with `activated` cleared while it is highlighted."""
        basher = self.bashers[basher_id[0]][basher_id[1]]
        return basher.model_copy(update={"activated": False}) if basher_id == self.active else basher


class ScenePitDetails(SceneModel):
    """The event details that affect rendering."""

    basher: BasherId | None = None
    enemy: BasherId | None = None
    mate: BasherId | None = None
    origin: Square | None = None
    square: Square | None = None
    enemy_dice: Dimension | None = None
    first: int | None = None
    second: int | None = None


class ScenePitEvent(SceneModel):
    """One event of the last step."""

    kind: BoundedText
    details: ScenePitDetails
    dice: tuple[BoundedInteger, ...]
    text: BoundedText


class PitScene(SceneModel):
    """The input of one frame."""

    rules: ScenePitRules
    position: ScenePitPosition
    events: tuple[ScenePitEvent, ...]
