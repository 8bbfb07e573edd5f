"""`GameSpec`, which describes a game to the rest of the library, and the registry of games."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

from raskoll_env.core.kernel.contract import Kernels, register_kernels
from raskoll_env.core.kernel.features import ObservationLayout
from raskoll_env.core.kernel.value_function import ValueFunction, register_value_function
from raskoll_env.core.kernel.value_inputs import SeatFeatures, ValueInputs, register_value_inputs
from raskoll_env.core.presentation.controls import Controls
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.core.presentation.text_format import get_enum_name
from raskoll_env.core.rules.schema import Rules
from raskoll_env.core.validation.names import format_unknown_name


class ActionGroup(NamedTuple):
    """The `names` of related actions with consecutive ids, and their `description` in the reference docs."""

    names: Sequence[str]
    description: str


class EventDescription(NamedTuple):
    """A decoded event: its type name, its details as JSON values, and its commentary."""

    kind: str
    details: Mapping[str, Any]
    text: str


class OutcomeSummary(NamedTuple):
    """Statistics of a set of finished games."""

    rounds: int  # summed over the games
    endings: Mapping[str, int]  # the number of games, by the name of their ending

    @classmethod
    def from_arrays(cls, ending_type: type[IntEnum], endings: Any, rounds: Any) -> Self:
        """Summarize two `(games,)` arrays: each game's ending, as a value of `ending_type`, and its round count."""
        ending_counts: dict[int, int] = {}
        for ending in endings.tolist():  # envs call this for single games, for which `Counter` and NumPy are slower
            ending_counts[ending] = ending_counts.get(ending, 0) + 1
        named_counts = {get_enum_name(ending_type, ending): count for ending, count in ending_counts.items()}
        return cls(sum(rounds.tolist()), named_counts)


@dataclass(frozen=True, eq=False)
class GameSpec:
    """Everything that the library knows about a game. `raskoll_env.sdk.define_game` builds one from defaults.

    Attributes:
        name: The name under which the game is registered.
        version: Rises with any change to the rules, dice, observations or actions.
        title: The display name.
        schema: The rule keys, whose defaults are the preset `rulebook`.
        kernels: The records and kernels that the batch loops call.
        value_function: The kernels that a search calls.
        observation_styles: The supported values of the option `observation`.
        build_layout: `(rules, style)` returns the observation's features.
        list_action_groups: `(rules)` returns the actions, in order of id.
        pack_rules: `(rules, style, record)` fills a zeroed rule record.
        read_position: `(rules, document, position)` validates JSON and copies it into an opening position record.
        write_position: `(rules, position)` returns a position record as JSON.
        summarize_outcomes: `(rules, positions)` summarizes an array of finished position records.
        describe_event: `(rules, event_type, details, dice)` decodes a logged event.
        format_position: `(rules, document)` returns the text of render mode `"ansi"`.
        draw_scene: `(scene)` returns the picture. It calls no kernel, so it can draw replays of any version.
        controls: The functions that the play page calls.
        value_inputs: The game's own inputs for a value network. With `None`, a network reads the vector observation.
        optional_event_kinds: Kinds of event that were added within this `version`, which a replay may therefore lack.
        event_types: The enums of the event types to count. A member's name in lower case is its `Event.kind`.
    """

    name: str
    version: int
    title: str
    schema: type[Rules]
    kernels: Kernels
    value_function: ValueFunction
    observation_styles: tuple[str, ...]
    build_layout: Callable[[Any, str], ObservationLayout]
    list_action_groups: Callable[[Any], Sequence[ActionGroup]]
    pack_rules: Callable[[Any, str, Any], None]
    read_position: Callable[[Any, Mapping[str, Any], Any], None]
    write_position: Callable[[Any, Any], dict[str, Any]]
    summarize_outcomes: Callable[[Any, Any], OutcomeSummary]
    describe_event: Callable[[Any, int, Sequence[int], Sequence[int]], EventDescription]
    format_position: Callable[[Any, Mapping[str, Any]], str]
    draw_scene: Callable[[Scene], Picture]
    controls: Controls
    value_inputs: ValueInputs | SeatFeatures | None = None
    optional_event_kinds: frozenset[str] = frozenset()
    event_types: tuple[type[IntEnum], ...] = ()

    @cached_property
    def event_kinds(self) -> tuple[str, ...]:
        """The distinct kinds of `event_types`, in their order."""
        return tuple(dict.fromkeys(get_enum_name(enum, member) for enum in self.event_types for member in enum))


GAME_SPECS: dict[str, GameSpec] = {}


def register_spec(spec: GameSpec) -> None:
    """Add `spec` to `GAME_SPECS`, replacing any game of the same name, and register its kernels."""
    GAME_SPECS[spec.name] = spec
    register_kernels(spec.kernels)
    register_value_function(spec.kernels, spec.value_function)
    if spec.value_inputs is not None:
        register_value_inputs(spec.kernels, spec.value_inputs)


def get_spec(game: str) -> GameSpec:
    """Return the spec of the registered game named `game`, or raise `ValueError`."""
    if not isinstance(game, str) or game not in GAME_SPECS:
        raise ValueError(format_unknown_name("game", game, GAME_SPECS))
    return GAME_SPECS[game]
