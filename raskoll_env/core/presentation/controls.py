"""The interface between a game and the play page: prompts, labels and click targets."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from raskoll_env.core.kernel.events import Event
from raskoll_env.core.presentation.lobby import Form
from raskoll_env.core.presentation.page_view import PageView, Panel
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.core.presentation.text_format import JsonObject

ControlRole = Literal["button", "piece", "place", "target", "offer"]
Mark = Literal["piece", "place", "risky place", "target", "friendly target", "offer", "route"]
Glossary = Mapping[str, Mapping[str, str]]  # heading -> term -> definition


class Preview(NamedTuple):
    """The predicted effect of an action, in the picture's pixel coordinates."""

    markup: str  # SVG without text, overlaid while the pointer is on the action
    route: str = ""  # SVG path data, which is always drawn faintly
    end: tuple[float, float] | None = None  # a click selects the action whose `end` is nearest


class Control(NamedTuple):
    """The presentation of one legal action. The field names up to `warning` are the play API's JSON keys.

    An action with the role `piece` only selects a piece. It rolls and reveals nothing, so the player can undo it.
    """

    label: str
    role: ControlRole = "button"
    spot: str | None = None  # the `data-spot` id of the click target, or `None` for a button
    note: str = ""
    group: str = ""  # buttons of one group share a row with this heading, and show `note` as a tooltip
    short: str = ""  # the label within that row
    preview: Preview | None = None
    harmful: bool = False  # whether the action damages the acting seat
    risky: bool | None = None  # whether the outcome depends on dice; `None` detects this by simulating the action
    friendly: bool = False  # whether a `target` is on the acting side
    warning: str = ""  # an easily missed cost, which the player must confirm
    # Set for a move: whether an event stops the piece short of its destination.
    is_interruption: Callable[[Event], bool] | None = None
    continuation: str = ""  # an action that the odds assume whenever the move offers it


class Route(NamedTuple):
    """A move of several `actions`, which one click on `control` applies in order until one is interrupted."""

    actions: tuple[str, ...]
    control: Control


class Controls(NamedTuple):
    """A game's functions for the play page. Text about a position must show only what the viewing seat may see.

    Attributes:
        get_seat_names: `(rules)` returns the name of each seat.
        format_prompt: `(rules, position)` returns the deciding seat's options, or the result of a finished game.
        build_control: `(rules, position, action_name)` returns the control of a legal action.
        build_captions: `(rules, position, seat)` returns a tooltip for each `data-spot` id.
        describe_consequence: `(rules, event)` returns the event as an action's consequence, `""` if it is irrelevant,
            or `None` if it starts the next turn.
        build_glossary: `(rules)` returns the glossary.
        has_hidden_information: `(rules)` returns whether a seat knows something that the others must not see.
        summary: One sentence that introduces the game in the lobby.
        marks: The meaning of each mark that the game's controls put on the board, for the help.
        shows_dice: `(event)` returns whether the commentary lists the event's dice beside its text.
        build_page_view: `(rules, scene, picture)` returns the page's layout. The default shows the whole picture.
        list_routes: `(rules, position)` returns the best route to each destination at which no single action is best.
        describe_interlude: `(rules, position, events)` returns the summary of a stage that the last step finished, or
            `None`. The page waits until the player has read it.
        is_reversal: `(rules, position, action_name, events)` returns whether the action only reverses one of the
            `events` of the seat's latest consecutive decisions. The page's agents avoid such an action.
        select_rules: `(rules, form)` adds the game's fields to the lobby, and returns the changes to `rules`.
        select_seat_rules: `(rules, form, seats)` does the same for the fields of the `seats` that people play.
    """

    get_seat_names: Callable[[Any], Sequence[str]]
    format_prompt: Callable[[Any, JsonObject], str]
    build_control: Callable[[Any, JsonObject, str], Control]
    build_captions: Callable[[Any, JsonObject, int | None], Mapping[str, str]]
    describe_consequence: Callable[[Any, Event], str | None]
    build_glossary: Callable[[Any], Glossary]
    has_hidden_information: Callable[[Any], bool] = lambda rules: False
    summary: str = ""
    marks: Mapping[Mark, str] = MappingProxyType({})
    shows_dice: Callable[[Event], bool] = lambda event: False
    build_page_view: Callable[[Any, Scene, Picture], PageView] = lambda rules, scene, picture: PageView(picture)
    list_routes: Callable[[Any, JsonObject], Sequence[Route]] = lambda rules, position: ()
    describe_interlude: Callable[[Any, JsonObject, Sequence[Event]], Panel | None] = lambda *arguments: None
    is_reversal: Callable[[Any, JsonObject, str, Sequence[Event]], bool] = lambda *arguments: False
    select_rules: Callable[[Any, Form], dict[str, Any]] = lambda rules, form: {}
    select_seat_rules: Callable[[Any, Form, Sequence[int]], dict[str, Any]] = lambda rules, form, seats: {}
