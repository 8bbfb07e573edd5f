"""The bodies of the move service's requests and responses. The OpenAPI description is generated from them."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from raskoll_env.core.validation.models import Model, StrictInteger
from raskoll_experiments.serve.limits import MAX_FORCED_DICE, MAX_LISTED_OUTCOMES

Position = Annotated[
    dict[str, Any], Field(description="The whole position, with every seat's hand. It holds no future dice or cards.")
]
Seed = Annotated[
    Annotated[StrictInteger, Field(ge=0, le=2**53)] | None,
    Field(description="Makes the response repeatable, and so predictable. By default each request draws a secret one."),
]
Viewer = Annotated[
    StrictInteger | None,
    Field(description="The seat whose private events to include. By default only public events are returned."),
]


class RulesRequest(Model):
    """A game and its rules."""

    game: str = Field(examples=["pit_brawl"])
    rules: str | dict[str, Any] | None = Field(
        None, description="A preset's name, or changes to the preset that `base` names. The default is the rulebook."
    )


class StartRequest(RulesRequest):
    """Asks for a new game."""

    seed: Seed = None
    viewer: Viewer = None


class ActionsRequest(RulesRequest):
    """Asks for the legal actions in a position."""

    position: Position
    odds: bool = Field(True, description="Whether to list the outcomes of each action.")
    action: str | StrictInteger | None = Field(None, description="The name or id of the only action to describe.")


class MoveRequest(RulesRequest):
    """Asks for an agent's move in a position."""

    position: Position
    agent: str = Field("expert", max_length=200, examples=["expert", "0.3@expert", "search@100"])
    seed: Seed = None


class StepRequest(RulesRequest):
    """Asks for the result of an action."""

    position: Position
    action: str | StrictInteger = Field(description="The name or id of a legal action.")
    dice: list[StrictInteger] | None = Field(
        None, max_length=MAX_FORCED_DICE, description="The faces of the first dice, if the client rolls its own."
    )
    seed: Seed = None
    viewer: Viewer = None


class Event(BaseModel):
    """Something that happened in a step."""

    kind: str
    details: dict[str, Any]
    dice: list[int] = Field(description="The faces rolled for it, the acting side's first.")
    audience: list[int] = Field(description="The seats that may see it.")
    text: str


class State(BaseModel):
    """A position, and the events that led to it."""

    position: Position
    player: int | None = Field(description="The seat that decides next, or null once the game is over.")
    done: bool
    returns: list[float] = Field(description="Each seat's result from -1 to 1; all 0 until the game is over.")
    events: list[Event]


class Outcome(BaseModel):
    """One result of an action, as the deciding seat would see it."""

    probability: float
    events: list[Event] | None = Field(
        description=f"The events of one such roll. Null stands for all results after the first {MAX_LISTED_OUTCOMES}."
    )


class Action(BaseModel):
    """A legal action."""

    action: str
    id: int


class ActionWithOdds(Action):
    """A legal action and its odds. They are null if they were not asked for, or are over the server's limits."""

    outcomes: list[Outcome] | None = Field(default=None, description="Most probable first. The probabilities sum to 1.")
    event_odds: dict[str, float] | None = Field(
        default=None, description="The chance of at least one event, by its kind."
    )


class LegalActions(BaseModel):
    """The choices of the deciding seat. A finished game has none."""

    player: int | None
    actions: list[ActionWithOdds]


class GameDescription(BaseModel):
    """A game that the server offers."""

    game: str
    version: int
    presets: list[str]
    agents: list[str] = Field(description="The names that `/move` takes, without a difficulty or a search budget.")


class Error(BaseModel):
    """The cause of a refusal."""

    error: str
