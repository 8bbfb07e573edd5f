"""Models of the scene data that the campaign's picture reads. The current game parses its own position."""

from typing import Annotated, Any

from pydantic import Field

from raskoll_env.burnt_earth.rendering.scene import (
    SceneArmoury,
    SceneBuild,
    SceneCount,
    SceneEvent,
    SceneMember,
    SceneNames,
    SceneSeat,
    SceneViewer,
)
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.rendering.scene_schema import BoundedInteger, BoundedLength, BoundedText, SceneModel

CountOrAuto = SceneCount | BoundedText  # or "auto"


class SceneScheduleEntry(SceneModel):
    """One game of the schedule."""

    mode: BoundedText
    laps: CountOrAuto = "auto"
    max_rounds: CountOrAuto = "auto"
    ceasefire_rounds: CountOrAuto = "auto"


class SceneCampaignRules(SceneArmoury):
    """The rule keys that the picture shows."""

    schedule: Annotated[tuple[SceneScheduleEntry, ...], Field(min_length=1), BoundedLength]
    max_rounds: CountOrAuto = "auto"
    advance_xp: BoundedInteger = 5
    kill_points: BoundedInteger = 1


class SceneCareerMember(SceneMember):
    """A crew member with its campaign record."""

    rerolls: BoundedInteger = 0
    xp: BoundedInteger = 0
    injuries: BoundedInteger = 0
    knocked_out: bool = False


class SceneGarage(SceneBuild):
    """A seat's build, crew and score."""

    crew: Annotated[tuple[SceneCareerMember, ...], BoundedLength] = ()
    destroyed: Annotated[tuple[BoundedInteger, ...], BoundedLength] = ()
    downed: Annotated[tuple[BoundedInteger, ...], BoundedLength] = ()
    points: SceneCount = 0
    wins: BoundedInteger = 0
    place: BoundedInteger = 1


class SceneKillCredit(SceneModel):
    """The seat that has the credit for destroying a rig of the current game."""

    wrecked_by: SceneSeat | None = None


class SceneRaceKills(SceneModel):
    """The kills in a race position."""

    rigs: Annotated[tuple[SceneKillCredit, ...], BoundedLength] = ()


class SceneCampaignPosition(SceneModel):
    """A campaign position."""

    garages: Annotated[tuple[SceneGarage, ...], Field(min_length=1, max_length=len(SEAT_NAMES))]
    stage: BoundedText
    to_move: SceneSeat
    results: Annotated[tuple[SceneSeat | None, ...], BoundedLength] = ()
    stars_lost: SceneNames = ()
    buying: BoundedText | None = None
    race: dict[str, Any] | None = None
    skirmish: dict[str, Any] | None = None
    ending: BoundedText = ""
    winners: Annotated[tuple[SceneSeat, ...], BoundedLength] = ()

    @property
    def is_over(self) -> bool:
        """Whether the campaign has ended."""
        return self.stage == "over"

    @property
    def ranked_garages(self) -> list[tuple[int, SceneGarage]]:
        """The (seat, garage) pairs, ordered by rank."""
        return sorted(enumerate(self.garages), key=lambda entry: entry[1].place)

    def is_star_taken(self, faction: str | None) -> bool:
        """Return whether the Star Driver of `faction` is hired or lost."""
        return faction in {*self.stars_lost, *(garage.faction for garage in self.garages if garage.star)}


class CampaignScene(SceneModel):
    """Everything that the campaign's picture reads."""

    rules: SceneCampaignRules
    position: SceneCampaignPosition
    events: tuple[SceneEvent, ...]
    player: SceneViewer | None = None
