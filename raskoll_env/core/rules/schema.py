"""The base class of each game's rules, and the declaration of a rule key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, model_validator

from raskoll_env.core.validation.models import MAX_ROWS, Model


def define_rule(default: Any, description: str, *, shape: bool = False, **bounds: Any) -> Any:
    """Return the pydantic field of a rule key.

    Args:
        default: The value in the rulebook.
        description: The comment that `raskoll rules` prints above the key.
        shape: Whether the shapes of the observation or action space depend on the key.
        **bounds: Constraints for `pydantic.Field`. An integer key requires `ge` and `le`.
    """
    return Field(default, description=description, json_schema_extra={"shape": shape}, **bounds)


def define_optional_rule(default: Any, description: str, **bounds: Any) -> Any:
    """Like `define_rule`, for a key that observations omit, and that stored rules omit while it equals `default`.

    Adding such a key to a released game changes neither its spaces nor its stored rules.
    """
    return define_rule(default, description, exclude_if=lambda rule_value: rule_value == default, **bounds)


class Rules(Model):
    """A game's complete, validated, immutable rules. Each field is a rule key."""

    # For each table, the keys that a new row must give if its name resembles that of an existing row.
    ROW_KEYS: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    @model_validator(mode="before")
    @classmethod
    def _reject_oversized_tables(cls, raw_rules: Any) -> Any:
        for key, rule_value in raw_rules.items() if isinstance(raw_rules, dict) else ():
            if isinstance(rule_value, dict) and len(rule_value) > MAX_ROWS:
                raise ValueError(f"{key!s:.80}: there are {len(rule_value):,} rows, over the limit of {MAX_ROWS:,}")
        return raw_rules

    @property
    def seats(self) -> int:
        """The number of players. By default it is the key `players`, or 2 if there is no such key."""
        return int(getattr(self, "players", 2))

    @property
    def sides(self) -> tuple[int, ...]:
        """The side index of each seat, from 0. Allies share a side, and by default no seat has an ally."""
        return tuple(range(self.seats))

    def find_ineffective_keys(self) -> Mapping[str, str]:
        """Return the reason that each key has no effect under these rules, by dotted key.

        List a key whatever its value: `load_rules` warns only if the user changed it. A key may name a table or
        index a list (`schedule.0.laps`). The reason completes the message "KEY has no effect: ...".
        """
        return {}

    def find_overridden_keys(self) -> Mapping[str, str]:
        """Return the reason for each dotted key whose value another key contradicts and overrides.

        `load_rules` warns if the user set such a key at all, even to its default value.
        """
        return {}

    def find_implied_keys(self) -> tuple[str, ...]:
        """Return the keys that `add_implied_changes` controls and that have their implied values.

        An exported TOML file leaves these unset, so that they follow edits of the keys that imply them.
        """
        return ()

    @classmethod
    def add_implied_changes(cls, changes: dict[str, Any], base: dict[str, Any], directory: Path) -> dict[str, Any]:
        """Return a user's `changes` to the rules `base`, plus the changes that those imply.

        An override can inline a file that a key names. A relative path starts at `directory`.
        """
        return changes

    @classmethod
    def get_optional_keys(cls) -> tuple[str, ...]:
        """Return the keys that `define_optional_rule` declared."""
        return tuple(key for key, field in cls.model_fields.items() if field.exclude_if)

    @classmethod
    def get_shape_keys(cls) -> tuple[str, ...]:
        """Return the keys on which the shapes of the observation and action spaces depend."""
        model_fields = cls.model_fields.items()
        return tuple(key for key, field in model_fields if field.json_schema_extra == {"shape": True})
