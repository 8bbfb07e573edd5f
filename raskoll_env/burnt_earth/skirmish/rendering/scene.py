"""The parts of a scene that the renderer reads. Unknown keys are ignored, so any release can draw any replay."""

from typing import Annotated

from pydantic import Field

from raskoll_env.burnt_earth.rendering import scene
from raskoll_env.burnt_earth.rendering.scene import (
    SceneBuild,
    SceneCount,
    SceneMember,
    ScenePoint,
    SceneRadius,
    SceneSeat,
    SceneTableSize,
    SceneToken,
    SceneTrack,
    SceneWalls,
)
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.rendering.scene_schema import BoundedInteger, BoundedLength, BoundedText, SceneModel


class SceneSkirmishRules(SceneModel):
    """The rule keys that affect rendering."""

    field_width: SceneTableSize
    field_depth: SceneTableSize
    field_walls: SceneWalls = ()
    field_piles: Annotated[tuple[ScenePoint, ...], BoundedLength] = ()
    field_pile_radius: SceneRadius = 1
    field_wreck: ScenePoint | BoundedText = "none"
    wreck_radius: SceneRadius = 0.75
    body_radius: SceneRadius = 0.5
    max_rounds: SceneCount

    @property
    def track(self) -> SceneTrack:
        return SceneTrack(width=self.field_width, depth=self.field_depth, walls=self.field_walls)

    @property
    def wreck(self) -> ScenePoint | None:
        return None if isinstance(self.field_wreck, str) else self.field_wreck

    def list_pile_tokens(self, remaining_indices: tuple[int, ...]) -> list[SceneToken]:
        """Return a token for each of `field_piles` whose index is in `remaining_indices`."""
        pile_points = (point for pile_index, point in enumerate(self.field_piles) if pile_index in remaining_indices)
        return [SceneToken(kind="scrap_pile", at=point, radius=self.field_pile_radius) for point in pile_points]


class SceneCharacter(SceneMember):
    """One character of the position."""

    at: ScenePoint | None = None
    activated: bool = False
    stun_rounds: BoundedInteger = 0
    bonus_move: BoundedInteger = 0


class SceneSkirmishCrew(SceneModel):
    """One crew of the position."""

    characters: Annotated[tuple[SceneCharacter, ...], BoundedLength]
    edge: BoundedText
    build: SceneBuild | None = None
    salvaged: SceneCount = 0
    points: SceneCount = 0

    @property
    def eliminated(self) -> bool:
        return all(character.status != "fit" for character in self.characters)


class SceneSkirmishActivation(SceneModel):
    """The current activation."""

    role: BoundedText
    actions_left: BoundedInteger


class SceneSkirmishPosition(SceneModel):
    """The position keys that affect rendering."""

    crews: Annotated[tuple[SceneSkirmishCrew, ...], Field(min_length=1, max_length=len(SEAT_NAMES))]
    piles: Annotated[tuple[BoundedInteger, ...], BoundedLength] = ()
    to_move: SceneSeat
    round: SceneCount
    phase: BoundedText
    activation: SceneSkirmishActivation | None = None
    places: Annotated[dict[BoundedText, ScenePoint], BoundedLength] = Field(default_factory=dict)
    winners: Annotated[tuple[SceneSeat, ...], BoundedLength] = ()

    @property
    def over(self) -> bool:
        return self.phase == "over"


class SceneSkirmishDetails(scene.SceneEventDetails):
    """The event details that affect rendering."""

    role: BoundedText | None = None
    target_role: BoundedText | None = None


class SceneSkirmishEvent(scene.SceneEvent):
    """One event of the last step."""

    details: SceneSkirmishDetails


class SkirmishScene(SceneModel):
    """The input of one frame."""

    rules: SceneSkirmishRules
    position: SceneSkirmishPosition
    events: tuple[SceneSkirmishEvent, ...]
