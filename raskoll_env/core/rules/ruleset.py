"""`Ruleset`: the rule record, actions and observation layout of a game under particular rules."""

from contextlib import suppress
from functools import cache, cached_property, lru_cache
from math import prod
from typing import Any

import numpy as np

from raskoll_env.core.jit.ctypes_records import view_first_record
from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel.batch_loops import get_state_dtype
from raskoll_env.core.kernel.compiler import CompiledLoops, get_loops
from raskoll_env.core.kernel.features import ObservationLayout
from raskoll_env.core.kernel.step_context import MAX_ACTIONS, MAX_PLAYERS
from raskoll_env.core.rules.game_spec import GameSpec, get_spec
from raskoll_env.core.rules.loader import RulesLike, load_rules
from raskoll_env.core.rules.schema import Rules
from raskoll_env.core.validation.errors import require
from raskoll_env.core.validation.names import format_unknown_name, to_snake_case


def _get_field_slice(record_dtype: Any, field_name: str) -> slice:
    dtype, offset, *_ = record_dtype.fields[field_name]
    return slice(offset, offset + dtype.itemsize)


@lru_cache(maxsize=64)
def _intern_layout(layout: ObservationLayout) -> ObservationLayout:
    """Return a shared instance equal to `layout`, which is far larger than the rest of a ruleset."""
    return layout


class Ruleset:
    """The immutable values derived from a game, its rules and an observation style. Use `get_ruleset` to get one.

    Attributes:
        key: `(game name, rules_json, observation)`, which identifies the ruleset.
        action_ids: The id of each action, by its snake-case name.
        shape: The shape of one observation.
        size: The number of features in one observation.
        divisors: `(size,)` float32. Dividing an int8 observation by these scales it to [-1, 1].
        state_dtype: The structured dtype of one slot's state.
        record: `(1,)`. The rule record that kernels read.
        opening: The bytes of the position before `start_game`.
        position_bytes: The slice of a state's bytes that holds the position.
    """

    def __init__(self, spec: GameSpec, rules_json: str, observation: str) -> None:
        self.key = (spec.name, rules_json, observation)
        self.spec = spec
        self.observation = observation
        self.rules_json = rules_json
        self.rules = spec.schema.model_validate_json(rules_json)
        self.player_count = self.rules.seats
        self.action_names = tuple(name for group in spec.list_action_groups(self.rules) for name in group.names)
        self.action_ids = {to_snake_case(name): action for action, name in enumerate(self.action_names)}
        self.action_count = len(self.action_names)
        checked_counts = ("seats", self.player_count, MAX_PLAYERS), ("actions", self.action_count, MAX_ACTIONS)
        for unit_name, actual_count, max_count in checked_counts:
            require(
                1 <= actual_count <= max_count,
                f"{spec.name} must have 1 to {max_count} {unit_name}, not {actual_count}",
            )
        self.layout = _intern_layout(spec.build_layout(self.rules, observation))
        self.shape = self.layout.shape
        self.size = prod(self.shape)
        self.divisors = self.layout.divisors.ravel()
        self.state_dtype = get_state_dtype(spec.kernels.position)
        self.record = np.zeros(1, get_dtype(spec.kernels.rules))
        spec.pack_rules(self.rules, observation, view_first_record(self.record))
        self.opening = self.record.tobytes()[_get_field_slice(self.record.dtype, "opening")]
        self.position_bytes = _get_field_slice(self.state_dtype, "position")

    @cached_property
    def loops(self) -> CompiledLoops:
        """The game's batch loops, each of which is compiled or loaded on first access."""
        return get_loops(self.spec.kernels)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_ruleset, self.key

    def __deepcopy__(self, memo: dict[int, Any]) -> "Ruleset":
        return self

    def make_compatible(self, other_ruleset: "Ruleset") -> "Ruleset":
        """Return `other_ruleset` in this observation style, or raise `ValueError` if the two cannot share a batch."""
        if other_ruleset.spec is not self.spec:
            raise ValueError(f"a {other_ruleset.spec.name} game cannot join a batch of {self.spec.name}")
        for key in self.rules.get_shape_keys():
            own_value, other_value = getattr(self.rules, key), getattr(other_ruleset.rules, key)
            if own_value != other_value:
                raise ValueError(
                    f"{key} sets the shapes of the spaces, so one batch cannot hold both "
                    f"{key} = {own_value} and {key} = {other_value}"
                )
        return other_ruleset.with_observation(self.observation)

    def with_observation(self, observation: str) -> "Ruleset":
        """Return the same rules in the style `observation`, or raise `ValueError` if the game does not have it."""
        if observation == self.observation:
            return self
        _require_observation_style(self.spec, observation)
        return _get_cached_ruleset(self.spec, self.rules_json, observation)

    def get_action_id(self, name: str) -> int:
        """Return the id of the action `name`, in any case, or raise `ValueError`."""
        action = self.action_ids.get(to_snake_case(name))
        if action is None:
            raise ValueError(format_unknown_name("action", name, self.action_names))
        return action

    def format_action(self, action: int) -> str:
        """Return the id `action` with its name, or with the valid range, for an error message."""
        if 0 <= action < self.action_count:
            return f"{action} ({self.action_names[action]})"
        return f"{action} (actions run from 0 to {self.action_count - 1})"


# These caches are keyed by spec instead of by name, because a name can be registered again with a changed game.
_get_cached_ruleset = lru_cache(maxsize=1024)(Ruleset)


def _require_observation_style(spec: GameSpec, observation: str) -> None:
    if observation not in spec.observation_styles:
        raise ValueError(format_unknown_name("observation", observation, spec.observation_styles))


def _restore_ruleset(game: str, rules_json: str, observation: str) -> Ruleset:
    return _get_cached_ruleset(get_spec(game), rules_json, observation)


@cache
def _get_rulebook_json(spec: GameSpec) -> str:
    return spec.schema().model_dump_json()


@lru_cache(maxsize=1024)
def _validate_rules_json(spec: GameSpec, rules_json: str) -> str:
    return spec.schema.model_validate_json(rules_json).model_dump_json()


def _to_rules_json(spec: GameSpec, rules: RulesLike) -> str:
    """Validation takes far longer than starting a game, so its result is cached for the rulebook and `Rules`."""
    if rules is None:
        return _get_rulebook_json(spec)
    if isinstance(rules, Rules) and type(rules) is spec.schema:
        with suppress(ValueError):  # `load_rules` raises again, with a message that names the key
            return _validate_rules_json(spec, rules.model_dump_json(warnings=False))
    return load_rules(spec.name, rules).model_dump_json()


def get_ruleset(game: str, rules: RulesLike = None, observation: str = "vector") -> Ruleset:
    """Return the cached ruleset of `game` for `rules`, as `load_rules` takes them, and the style `observation`."""
    spec = get_spec(game)
    _require_observation_style(spec, observation)
    return _get_cached_ruleset(spec, _to_rules_json(spec, rules), observation)


def compile_game(game: str) -> None:
    """Compile all of the batch loops and rules of `game` into the kernel cache, instead of each on its first use.

    Call it before starting many processes, or when building a read-only image.

    Raises:
        ValueError: If `game` is not the name of a registered game.
    """
    get_loops(get_spec(game).kernels).compile_all()
