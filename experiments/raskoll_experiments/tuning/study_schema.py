"""The schema of a study file: the rule keys to vary, and the goals to meet."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import chdir
from math import isclose
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from raskoll_agents.training.budget import MAX_STEPS
from raskoll_env.core.serialization.files import MAX_DEPTH, read_toml, strip_format_version
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import Model, StrictInteger, limit_length, reject_bool, validate_model
from raskoll_env.core.validation.names import to_snake_case
from raskoll_experiments.balance.config import MAX_AGENTS, MAX_GAMES, MIN_GAMES
from raskoll_experiments.balance.registry import get_default_agents
from raskoll_experiments.name_parsing import parse_agent_name, parse_game_name

FORMAT_VERSION = 1
MAX_BYTES = 100_000
MAX_KEYS, MAX_VALUES, MAX_TRIALS = 64, 256, 5000
DEFAULT_RELATIVE_TOLERANCE = 0.05
KEY_SYNONYMS = {"min": "low", "max": "high"}

FiniteNumber = Annotated[float, BeforeValidator(reject_bool), Field(allow_inf_nan=False)]
AgentName = Annotated[str, AfterValidator(parse_agent_name)]
GameCount = Annotated[StrictInteger, Field(ge=MIN_GAMES, le=MAX_GAMES)]


def is_number(value: Any) -> bool:
    """Return whether `value` is an int or a float, and not a bool."""
    return isinstance(value, int | float) and not isinstance(value, bool)


class Bounds(Model):
    """Optional lower and upper bounds."""

    low: FiniteNumber | None = None
    high: FiniteNumber | None = None

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low is {self.low:g}, which is above high, {self.high:g}")
        return self


class ValueRange(Bounds):
    """The values of one key of `[vary]`: `low` to `high` in increments of `step`, or `choices`."""

    step: FiniteNumber = Field(1, gt=0)
    choices: Annotated[list[Any], limit_length(MAX_VALUES), Field(min_length=1)] | None = None

    @classmethod
    def expand_shorthand(cls, value: Any) -> dict[str, Any]:
        """Return the table for a list: two numbers are a range, and any other list holds choices."""
        if not isinstance(value, list):
            raise ValueError(f"give a range such as [2, 6] or a list of choices, not {value!r:.60}")
        if len(value) == 2 and all(map(is_number, value)):
            return {"low": value[0], "high": value[1]}
        return {"choices": value}

    @model_validator(mode="after")
    def _validate_range_or_choices(self) -> Self:
        if self.choices is not None and self.model_fields_set == {"choices"}:
            return self
        if self.choices is not None or self.low is None or self.high is None:
            raise ValueError("give either low and high, or choices")
        step_count = (self.high - self.low) / self.step
        if step_count >= MAX_VALUES:
            raise ValueError(f"there are over {MAX_VALUES} values; give a larger step")
        if not isclose(step_count, round(step_count)):
            raise ValueError(
                f"steps of {self.step:g} do not lead from {self.low:g} to {self.high:g}; "
                "write { low = ..., high = ..., step = ... }"
            )
        return self

    @property
    def values(self) -> list[Any]:
        """Every value of the range, or the choices."""
        if self.low is None or self.high is None:
            return self.choices or []
        step_indices = range(round((self.high - self.low) / self.step) + 1)
        range_values = (round(self.low + index * self.step, 9) for index in step_indices)
        return [int(number) if number == int(number) else number for number in range_values]


class Goal(Bounds):
    """The acceptable values of one number in a balance report: `target` ± `tolerance`, or `low` to `high`."""

    target: FiniteNumber | None = None
    tolerance: Annotated[FiniteNumber, Field(gt=0)] | None = None
    weight: FiniteNumber = Field(1, gt=0, le=1e6)

    @classmethod
    def expand_shorthand(cls, value: Any) -> dict[str, Any]:
        """Return the table for a pair of bounds or a single target."""
        if isinstance(value, list) and len(value) == 2:
            return {"low": value[0], "high": value[1]}
        if not is_number(value):
            raise ValueError(f"give a target such as 0.5 or a band such as [0.47, 0.53], not {value!r:.60}")
        return {"target": value}

    @model_validator(mode="after")
    def _validate_target_or_band(self) -> Self:
        has_band = self.low is not None or self.high is not None
        if has_band == (self.target is not None) or (has_band and self.tolerance):
            raise ValueError("give either a target and its tolerance, or low, high or both")
        if has_band and self.low == self.high:
            raise ValueError(f"low and high are both {self.low:g}; give a target instead")
        return self

    @property
    def scale(self) -> float:
        """The unit in which a violation is measured, so that goals for rates and for rounds can be summed."""
        if self.low is not None and self.high is not None:
            return (self.high - self.low) / 2
        magnitude = abs(self.target or self.low or self.high or 0.5)
        return self.tolerance or magnitude * DEFAULT_RELATIVE_TOLERANCE

    @property
    def band(self) -> tuple[float | None, float | None]:
        """The lower and upper bounds, with `None` for an open end."""
        if self.target is None:
            return self.low, self.high
        return round(self.target - self.scale, 9), round(self.target + self.scale, 9)


def _build_flattener(leaf_type: type[ValueRange] | type[Goal]) -> BeforeValidator:
    """Return a validator that joins nested tables into dotted keys, as TOML parses `a.b = 1` as nested tables."""
    leaf_keys = {*leaf_type.model_fields, *KEY_SYNONYMS}

    def flatten_table(table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        leaves_by_path = {}
        for key, value in _iterate_leaves(table, leaf_keys):
            if key in leaves_by_path:
                raise ValueError(f"{key!r:.80} is given twice")
            try:
                leaves_by_path[key] = (
                    _normalize_keys(value) if isinstance(value, dict) else leaf_type.expand_shorthand(value)
                )
            except ValueError as error:
                raise ValueError(f"{key:.80}: {error}") from None
        return leaves_by_path

    return BeforeValidator(flatten_table)


def _iterate_leaves(
    table: Mapping[str, Any], leaf_keys: Collection[str], parent_path: tuple[str, ...] = ()
) -> Iterator[tuple[str, Any]]:
    if len(parent_path) > MAX_DEPTH:
        raise ValueError(f"tables are nested over {MAX_DEPTH} deep")
    for key, value in table.items():
        path = (*parent_path, to_snake_case(key))
        if isinstance(value, dict) and value and not any(to_snake_case(child_key) in leaf_keys for child_key in value):
            yield from _iterate_leaves(value, leaf_keys, path)
        else:
            yield ".".join(path), value


def _normalize_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    normalized_table = {KEY_SYNONYMS.get(to_snake_case(key), to_snake_case(key)): table[key] for key in table}
    if len(normalized_table) < len(table):
        raise ValueError(f"two of {', '.join(table):.200} are the same key")
    return normalized_table


class ConfirmationConfig(Model):
    """The table `[confirm]`: the other agents that check the chosen edit, and their number of games."""

    agents: Annotated[list[AgentName], limit_length(MAX_AGENTS)] | None = None
    games: GameCount | None = None

    @field_validator("agents", mode="before")
    @classmethod
    def _wrap_single_name(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


class Study(Model):
    """A study file. docs/guides/tuning.md describes each key."""

    game: Annotated[str, AfterValidator(parse_game_name)]
    rules: Any = None  # validated by `load_rules`
    agent: AgentName | None = None
    adapt: Annotated[StrictInteger, Field(ge=0, le=MAX_STEPS)] | None = None
    luck_adjusted: bool | None = None
    games: GameCount | None = None
    trials: StrictInteger = Field(40, ge=1, le=MAX_TRIALS)
    penalty: FiniteNumber = Field(0.25, ge=0, le=1e6)
    seed: Annotated[StrictInteger, Field(ge=0, lt=2**64)] | None = None
    vary: Annotated[dict[str, ValueRange], Field(min_length=1), limit_length(MAX_KEYS), _build_flattener(ValueRange)]
    goals: Annotated[dict[str, Goal], Field(min_length=1), limit_length(MAX_KEYS), _build_flattener(Goal)]
    confirm: ConfirmationConfig = ConfirmationConfig()

    @property
    def agent_name(self) -> str:
        """`agent`, or by default the agent that a balance report measures with."""
        return get_default_agents(self.game)[0] if self.agent is None else self.agent

    @property
    def confirmation_agents(self) -> list[str]:
        """`confirm.agents`, or by default the last of a balance report's agents that is not `agent_name`."""
        default_names = [name for name in get_default_agents(self.game) if name != self.agent_name][-1:]
        return default_names if self.confirm.agents is None else self.confirm.agents


def read_study(path: Path) -> Study:
    """Return the study in the TOML file at `path`, or raise a `ValueError` that names the file and the key."""
    table = read_toml(path, MAX_BYTES)
    with prefix_errors(path):
        table = strip_format_version(table, FORMAT_VERSION, Study)
    with chdir(path.parent):  # `game` and `agent` can name modules and directories beside the file
        return validate_model(Study, table, str(path))
