"""The public interface for adding a game. docs/guides/adding-a-game.md is the guide, and `examples/pig` the example.

A game is a position record, a rules schema, its actions, its observation features and four kernels. `define_game`
supplies every other capability unless the game provides its own.
"""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import partial
from typing import Any

from raskoll_env.adapters.registration import register_game
from raskoll_env.core.jit.records import Flag, Float64, Int8, Int16, Int32, Int64, Record, Row, kernel
from raskoll_env.core.kernel.contract import Kernels, Position, RuleRecord
from raskoll_env.core.kernel.dice import roll_at_least, roll_clamped_sum, roll_index, roll_opposed
from raskoll_env.core.kernel.events import emit_event, emit_private_event
from raskoll_env.core.kernel.features import Block, Feature, ObservationLayout
from raskoll_env.core.kernel.legal_actions import allow_actions, is_legal_action
from raskoll_env.core.kernel.step_context import MAX_ACTIONS, MAX_PLAYERS, StepContext
from raskoll_env.core.kernel.value_function import MID_TURN, SETUP_TURN, ValueFunction, WinProbabilities
from raskoll_env.core.kernel.value_inputs import Float32, SeatFeatures, ValueInputs
from raskoll_env.core.presentation.controls import Control, Controls, Preview, Route
from raskoll_env.core.presentation.lobby import Form, Option
from raskoll_env.core.presentation.page_view import Card, Chip, PageView, Panel
from raskoll_env.core.presentation.picture import Layer, Picture, Scene, Sprite
from raskoll_env.core.presentation.text_format import JsonObject
from raskoll_env.core.rules.game_spec import ActionGroup, EventDescription, GameSpec, OutcomeSummary
from raskoll_env.core.rules.schema import Rules, define_rule
from raskoll_env.core.validation.errors import require
from raskoll_env.core.validation.models import Model, StrictInteger, validate_model
from raskoll_env.defaults import kernels as default_kernels
from raskoll_env.defaults import positions as default_positions
from raskoll_env.defaults import presentation as default_presentation
from raskoll_env.defaults.rule_records import build_rule_record, pack_rule_record
from raskoll_env.rendering import glyphs, palette, panels, svg

__all__ = [
    "MAX_ACTIONS", "MAX_PLAYERS", "MID_TURN", "SETUP_TURN", "ActionGroup", "Block", "Card", "Chip", "Control",
    "Controls", "EventDescription", "Feature", "Flag", "Float32", "Float64", "Form", "GameSpec", "Int8", "Int16",
    "Int32", "Int64", "JsonObject", "Layer", "Model", "ObservationLayout", "Option", "OutcomeSummary", "PageView",
    "Panel", "Picture", "Position", "Preview", "Record", "Route", "Row", "RuleRecord", "Rules", "Scene", "SeatFeatures",
    "Sprite", "StepContext", "StrictInteger", "ValueInputs", "WinProbabilities", "allow_actions", "define_game",
    "define_rule", "emit_event", "emit_private_event", "glyphs", "is_legal_action", "kernel", "palette", "panels",
    "register_game", "require", "roll_at_least", "roll_clamped_sum", "roll_index", "roll_opposed", "svg",
    "validate_model",
]  # fmt: skip


def define_game(
    name: str,
    *,
    position: type[Position],
    actions: type[IntEnum] | Callable[[Any], Sequence[ActionGroup]],
    features: type[Block] | Callable[[Any, str], ObservationLayout],
    apply_action: Callable[..., None],
    list_legal_actions: Callable[..., None],
    write_observation: Callable[..., None],
    compute_return: Callable[..., float],
    schema: type[Rules] = Rules,
    version: int = 0,
    title: str | None = None,
    observation_styles: tuple[str, ...] = ("vector",),
    start_game: Callable[..., None] = default_kernels.start_game,
    compute_potential: Callable[..., float] = default_kernels.compute_potential,
    determinize: Callable[..., None] | None = None,
    choose_scripted_action: Callable[..., int] = default_kernels.choose_scripted_action,
    workspace: type[Record] = default_kernels.EmptyWorkspace,
    get_turn_index: Callable[..., int] = default_kernels.get_turn_index,
    evaluate_position: Callable[..., None] = default_kernels.evaluate_position,
    rule_record: type[RuleRecord] | None = None,
    pack_rules: Callable[[Any, str, Any], None] | None = None,
    validate_position: Callable[[Any, Any], None] | None = None,
    read_position: Callable[[Any, JsonObject, Any], None] | None = None,
    write_position: Callable[[Any, Any], dict[str, Any]] | None = None,
    event_types: type[IntEnum] | None = None,
    describe_event: Callable[[Any, int, Sequence[int], Sequence[int]], EventDescription] | None = None,
    summarize_outcomes: Callable[[Any, Any], OutcomeSummary] = default_presentation.summarize_outcomes,
    format_position: Callable[[Any, JsonObject], str] = default_presentation.format_position,
    draw_scene: Callable[[Scene], Picture] | None = None,
    controls: Controls | None = None,
    value_inputs: ValueInputs | SeatFeatures | None = None,
) -> GameSpec:
    """Return the `GameSpec` of a game, for `register_game`.

    Every kernel takes `(position, rules)` first. There `rules` is a record with each bool, integer and float key of
    `schema` under its own name, and each `Literal` key as the index of its value.

    Args:
        name: The game's snake-case name.
        position: The record that holds the game's state.
        actions: An enum with the values 0 to n - 1, or `actions(rules)`, which returns the action groups.
        features: A `Block` of observation features, whose bounds may name shape keys, or `features(rules, style)`,
            which returns the layout.
        apply_action: Kernel `(position, rules, context, action)`. Applies a legal action, up to the next decision.
        list_legal_actions: Kernel `(position, rules, context)`. Calls `allow_actions` for at least one action.
        write_observation: Kernel `(position, rules, seat, observation)`. Writes every int8 feature.
        compute_return: Kernel `(position, rules, seat)`. Returns a finished game's return, in [-1, 1]. The seats'
            returns sum to 0.
        schema: The rule keys. The default has none, and two seats.
        version: The version in the env id. Raise it when the rules, dice, observations or actions change.
        title: The display name. By default, `name` in title case.
        observation_styles: The styles that `features` supports.
        start_game: Kernel `(position, rules, context)`. Advances the all-zero position to the first decision.
        compute_potential: Kernel `(position, rules, seat)`. Returns the seat's lead in [-1, 1], for shaping and
            search. The default is 0.
        determinize: Kernel `(position, rules, context, seat)`. Resamples all that `seat` cannot see. A game with
            hidden information must provide it, or agents that search will see that information.
        choose_scripted_action: Kernel `(position, rules, context, workspace)`. Returns the action of the agent
            `scripted`, which is also the search's rollout policy. The default plays randomly.
        workspace: The scratch record of `choose_scripted_action` and `evaluate_position`.
        get_turn_index: Kernel `(position, rules)`. Returns an increasing positive index at the start of each turn,
            and otherwise `MID_TURN` or `SETUP_TURN`. Without it, a search plays each simulation to the end.
        evaluate_position: Kernel `(position, rules, workspace, probabilities)`. Writes each seat's win probability.
            The default derives it from `compute_potential`.
        rule_record: A record with further fields for the kernels' `rules`, such as lookup tables.
        pack_rules: `pack_rules(rules, style, record)` fills those fields, and may edit `record.opening`.
        validate_position: `validate_position(position, rules)` raises `ValueError` for a position from a user or a
            file that the kernels cannot continue. Kernels do not check indices. It may also set derived fields.
        read_position: `read_position(rules, document, position)` validates JSON and copies it into the record. The
            default reads one key per field, checks its type and range, and calls `validate_position`.
        write_position: `write_position(rules, position)` is the inverse of `read_position`.
        event_types: The enum that names the first argument of `emit_event`, for event counts and for the default
            `describe_event`.
        describe_event: `describe_event(rules, event_type, details, dice)` returns an event's name, details and text.
        summarize_outcomes: `summarize_outcomes(rules, positions)` counts the rounds and endings in an array of
            finished positions.
        format_position: `format_position(rules, document)` returns the text of render mode `"ansi"`.
        draw_scene: `draw_scene(scene)` returns the picture. The default draws the text and the last events.
        controls: The play page's labels and click targets. The default has a button for each legal action.
        value_inputs: The inputs of a value network. By default, the network reads the observation.

    Raises:
        ValueError: If `name` is not a snake-case identifier, or the arguments contradict each other.
    """
    require(name.isidentifier() and name.islower(), f"name must be a snake-case identifier, not {name!r}")
    require(
        (read_position is None) == (write_position is None), "pass both read_position and write_position, or neither"
    )
    require(not (read_position and validate_position), "validate_position has no effect with a custom read_position")
    has_hidden_information = determinize is not None
    return GameSpec(
        name=name,
        version=version,
        title=title or name.replace("_", " ").title(),
        schema=schema,
        kernels=Kernels(
            position=position,
            rules=build_rule_record(position, schema, rule_record),
            workspace=workspace,
            start_game=start_game,
            apply_action=apply_action,
            list_legal_actions=list_legal_actions,
            write_observation=write_observation,
            compute_return=compute_return,
            compute_potential=compute_potential,
            determinize=determinize or default_kernels.determinize,
            choose_scripted_action=choose_scripted_action,
        ),
        value_function=ValueFunction(get_turn_index, evaluate_position),
        observation_styles=observation_styles,
        build_layout=partial(_build_block_layout, features) if isinstance(features, type) else features,
        list_action_groups=partial(_list_enum_actions, actions) if isinstance(actions, type) else actions,
        pack_rules=partial(pack_rule_record, pack_rules),
        read_position=read_position or partial(default_positions.read_position, position, validate_position),
        write_position=write_position or default_positions.write_position,
        event_types=(event_types,) if event_types else (),
        summarize_outcomes=summarize_outcomes,
        describe_event=describe_event or partial(default_presentation.describe_event, event_types),
        format_position=format_position,
        draw_scene=draw_scene
        or partial(default_presentation.draw_scene, schema, format_position, has_hidden_information),
        controls=controls or default_presentation.build_controls(has_hidden_information),
        value_inputs=value_inputs,
    )


def _build_block_layout(feature_block: type[Block], rules: Rules, observation_style: str) -> ObservationLayout:
    shape_values = {key: getattr(rules, key) for key in rules.get_shape_keys()}
    return ObservationLayout(tuple(feature_block.build_features(shape_values)))


def _list_enum_actions(action_enum: type[IntEnum], rules: Rules) -> list[ActionGroup]:
    action_ids = [action.value for action in action_enum]
    require(
        action_ids == list(range(len(action_ids))), f"{action_enum.__name__} must count up from 0, not {action_ids}"
    )
    return [ActionGroup([name := action.name.lower()], name.replace("_", " ").capitalize()) for action in action_enum]
