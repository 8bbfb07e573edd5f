"""The models of a scene that the race's renderer reads. They ignore unknown keys, so old replays still render."""

from typing import Annotated

from pydantic import Field

from raskoll_env.burnt_earth.race.schema import AUTO_VALUE, get_mode_default
from raskoll_env.burnt_earth.rendering import scene
from raskoll_env.burnt_earth.rendering.scene import (
    SceneArmoury,
    SceneBuild,
    SceneCount,
    SceneHeading,
    SceneLength,
    SceneNames,
    ScenePoint,
    SceneSeat,
    SceneToken,
    SceneTrack,
    SceneViewer,
)
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.rendering.scene_schema import BoundedInteger, BoundedLength, BoundedText, NamedRows, SceneModel

Rounds = Annotated[int, Field(ge=0, le=10**6)]
Progress = Annotated[float, Field(allow_inf_nan=False)]


class SceneScenario(SceneModel):
    """A row of `scenarios`."""

    name: BoundedText
    rounds: Rounds


class RaceSceneRules(SceneArmoury):
    """The rule keys that affect the picture."""

    mode: BoundedText = "race"
    laps: Rounds | BoundedText = AUTO_VALUE
    max_rounds: Rounds | BoundedText = AUTO_VALUE
    ceasefire_rounds: Rounds | BoundedText = AUTO_VALUE
    scenario: BoundedText = "none"
    scenarios: Annotated[tuple[SceneScenario, ...], BoundedLength, NamedRows] = ()
    cards: BoundedText = "hidden"
    rig_radius: Annotated[float, Field(gt=0, le=4)] = 0.75
    cone_mouth: SceneLength = 0
    cone_end: SceneLength = 0

    @property
    def is_arena(self) -> bool:
        return self.mode == "last_rig"

    @property
    def active_scenario(self) -> SceneScenario | None:
        return next((row for row in self.scenarios if row.name == self.scenario), None)

    def resolve_auto(self, key: str) -> int:
        """Return the value of `key`, replacing "auto" with the scenario's or the mode's default."""
        if isinstance(rule_value := getattr(self, key), int):
            return rule_value
        if self.active_scenario and key == "max_rounds":
            return self.active_scenario.rounds
        return int(get_mode_default(self.mode, key, self.laps))


class SceneRig(SceneBuild):
    """One seat's rig and team."""

    at: ScenePoint
    heading: SceneHeading
    health: BoundedInteger
    fate: BoundedText = "running"
    lap: Annotated[int, Field(ge=-(10**6), le=10**6)] = 0
    progress: Progress = 0
    spent: Annotated[tuple[BoundedInteger, ...], BoundedLength] = ()
    oiled: bool = False
    harpooned: bool = False
    stunned: bool = False
    smoking: bool = False
    evading: bool = False
    drift_turns: BoundedInteger = 0
    hand: SceneNames = ()
    at_wheel: BoundedText | None = "driver"
    boarded: SceneSeat | None = None
    kills: BoundedInteger = 0
    damage_dealt: SceneCount = 0
    out: BoundedInteger = 0
    finished: bool = False
    last_progress: Progress = 0

    @property
    def is_running(self) -> bool:
        return self.fate == "running"

    @property
    def is_destroyed(self) -> bool:
        return self.fate == "destroyed"


class SceneTurn(SceneModel):
    """The active rig's turn."""

    seat: SceneSeat
    speed: BoundedInteger = 0


class RaceScenePosition(SceneModel):
    """The position keys that affect the picture."""

    rigs: Annotated[tuple[SceneRig, ...], Field(min_length=1, max_length=len(SEAT_NAMES))]
    track: SceneTrack
    tokens: Annotated[tuple[SceneToken, ...], BoundedLength] = ()
    to_move: SceneSeat
    round: Rounds
    phase: BoundedText
    turn: SceneTurn | None = None
    dust_storm: bool = False
    overheat: bool = False
    buying: BoundedText | None = None
    ending: BoundedText = ""
    winners: Annotated[tuple[SceneSeat, ...], BoundedLength] = ()

    @property
    def is_over(self) -> bool:
        return self.phase == "over"

    def get_rig(self, seat: int | None) -> SceneRig | None:
        """Return the rig of `seat`, or None if `seat` is None or out of range."""
        return dict(enumerate(self.rigs)).get(-1 if seat is None else seat)


class RaceEventDetails(scene.SceneEventDetails):
    """The event details that affect the picture."""

    heading: SceneHeading | None = None
    radius: SceneLength = 0


class RaceSceneEvent(scene.SceneEvent):
    """One event of the last step."""

    details: RaceEventDetails


class RaceScene(SceneModel):
    """The rules, position and events to draw, and the viewing seat."""

    rules: RaceSceneRules
    position: RaceScenePosition
    events: tuple[RaceSceneEvent, ...]
    player: SceneViewer | None = None
