"""The file format of a saved game. It stores values by name, so it does not depend on any record layout."""

import operator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.serialization.files import PathLike, read_versioned_json, write_atomically
from raskoll_env.core.serialization.rules_format import CompleteRules, RowOrder, get_row_order, restore_row_order
from raskoll_env.core.validation.models import Model, SnakeCase, StrictInteger, limit_length, validate_model

SAVED_GAME_FORMAT = "raskoll-game"
FORMAT_VERSION = 1
MAX_BYTES = 1_000_000

HexUint64 = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]  # text, because JSON readers round integers over 53 bits


class SavedDice(Model):
    """The state of a game's random number generators.

    Attributes:
        key: The game's key, from which its generators derive.
        dice: The state of the generator of dice rolls.
        whim: The state of the generator from which agents sample actions.
        stream: The slot's stream, from which the keys of later games derive.
        episode: The number of games that the stream has started.
    """

    key: HexUint64
    dice: HexUint64
    whim: HexUint64
    stream: HexUint64
    episode: Annotated[StrictInteger, Field(ge=0, le=2**62 + 1)]


class SavedGame(Model):
    """The contents of a saved game. docs/guides/game.md describes each key."""

    format: str = SAVED_GAME_FORMAT
    format_version: StrictInteger = FORMAT_VERSION
    game: Annotated[str, SnakeCase]
    game_version: StrictInteger
    observation: Annotated[str, SnakeCase]
    seed: StrictInteger
    dice: SavedDice
    rules: CompleteRules
    row_order: RowOrder = Field(default_factory=dict)
    position: dict[str, Any]
    # Written by `raskoll play`: the name of each seat's agent, or null for a person.
    players: Annotated[tuple[str | None, ...], limit_length(MAX_PLAYERS)] = Field(default=(), exclude_if=operator.not_)


def write_saved_game(path: PathLike, saved_game: SavedGame) -> None:
    """Write `saved_game` to `path` atomically, with the row order of its rules."""
    saved_game = saved_game.model_copy(update={"row_order": get_row_order(saved_game.rules)})
    write_atomically(path, saved_game.model_dump_json(indent=2) + "\n")


def read_saved_game(path: Path) -> SavedGame:
    """Return the saved game in `path`, with the rows of its rules in their stored order."""
    saved_game = validate_model(
        SavedGame, read_versioned_json(path, SAVED_GAME_FORMAT, FORMAT_VERSION, MAX_BYTES), str(path)
    )
    return saved_game.model_copy(update={"rules": restore_row_order(saved_game.rules, saved_game.row_order)})
