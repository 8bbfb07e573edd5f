"""The file format of a replay: checksummed JSON that can be shown without running the game's kernels."""

import json
import unicodedata
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, FiniteFloat

from raskoll_env.core.serialization.files import read_versioned_json
from raskoll_env.core.serialization.json_diff import JsonChange
from raskoll_env.core.serialization.rules_format import CompleteRules, RowOrder, restore_row_order
from raskoll_env.core.serialization.saved_game import HexUint64
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import FailFast, Model, StrictInteger, limit_length, validate_model
from raskoll_env.core.validation.names import reject_misspelled_keys

REPLAY_FORMAT = "raskoll-replay"
FORMAT_VERSION = 2
MAX_STEPS = 100_000
MAX_BYTES = 64_000_000
MAX_SEATS = 8
MAX_ITEMS_PER_STEP = 4096  # events, dice or changes in one step

_ENVELOPE_KEYS = ("format", "format_version", "checksum")
_CANONICAL_TYPES = frozenset({int, bool, type(None)})

type SeatIndex = Annotated[StrictInteger, Field(ge=0, lt=MAX_SEATS)]
type SeatNames = Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_SEATS)]
type BoundedTuple[Item] = Annotated[tuple[Item, ...], Field(max_length=MAX_ITEMS_PER_STEP), FailFast]


class StoredEvent(Model):
    """An `Event`, with the text that the recording release gave it."""

    kind: str
    details: dict[str, Any]
    dice: BoundedTuple[StrictInteger]
    audience: BoundedTuple[SeatIndex]
    text: str


class ReplayStart(Model):
    """The state in which a replay starts.

    Attributes:
        key: The game's key, from which its random number generators derive.
        dice: The state of the generator of dice rolls.
        position: The position, as `Game.position` returns it.
        events: The events that led to the position.
    """

    key: HexUint64
    dice: HexUint64
    position: dict[str, Any]
    events: BoundedTuple[StoredEvent]


class ReplayStep(Model):
    """One decision of a replay.

    Attributes:
        player: The deciding seat.
        action: The action's name.
        forced: The die faces that the caller forced.
        events: The events that the action caused.
        changes: The difference from the previous position.
    """

    player: SeatIndex
    action: str
    forced: BoundedTuple[StrictInteger] = ()
    events: BoundedTuple[StoredEvent]
    changes: BoundedTuple[JsonChange]


class StoredReplay(Model):
    """The contents of a replay file.

    Attributes:
        game: The game's name.
        game_version: The version of the game that was recorded.
        seats: The game's name for each seat.
        players: The name of the player in each seat.
        returns: Each seat's return, or `None` if the replay stops before the game ends.
        rules: The complete rules.
        row_order: The row names of each table of `rules`, in order.
        start: The initial state.
        steps: The decisions, in order.
    """

    game: str
    game_version: StrictInteger
    seats: SeatNames
    players: SeatNames
    returns: BoundedTuple[FiniteFloat] | None
    rules: CompleteRules
    row_order: RowOrder = Field(default_factory=dict)
    start: ReplayStart
    steps: Annotated[tuple[ReplayStep, ...], FailFast, limit_length(MAX_STEPS)]


def _format_compact_json(json_value: Any, sort_keys: bool = False) -> str:
    return json.dumps(json_value, separators=(",", ":"), sort_keys=sort_keys)


def _canonicalize_json(json_value: Any) -> Any:
    """Convert integral floats to integers and strings to NFC, recursively."""
    # A long replay has millions of values, so the comprehensions skip the call for those that cannot change.
    if isinstance(json_value, dict):
        return {
            key if type(key) is str and key.isascii() else _canonicalize_json(key): (
                child if type(child) in _CANONICAL_TYPES else _canonicalize_json(child)
            )
            for key, child in json_value.items()
        }
    if isinstance(json_value, str):
        return unicodedata.normalize("NFC", json_value)
    if isinstance(json_value, (list, tuple)):
        return [child if type(child) in _CANONICAL_TYPES else _canonicalize_json(child) for child in json_value]
    return int(json_value) if isinstance(json_value, float) and json_value.is_integer() else json_value


def _hash_canonical_document(document: dict[str, Any]) -> str:
    hashed_fields = {key: value for key, value in document.items() if key != "checksum"}
    return sha256(_format_compact_json(hashed_fields, sort_keys=True).encode()).hexdigest()


def compute_checksum(document: dict[str, Any]) -> str:
    """Return the SHA-256 digest of `document`'s canonical form, which reformatting and key sorting do not change."""
    return _hash_canonical_document(_canonicalize_json(document))


def format_replay(replay: StoredReplay) -> str:
    """Return the file's text, with one line per key and per step. Raise `ValueError` if it exceeds `MAX_BYTES`."""
    document: dict[str, Any] = {"format": REPLAY_FORMAT, "format_version": FORMAT_VERSION}
    document |= replay.model_dump(exclude_defaults=True)
    formatted_fields = {key: _format_compact_json(value) for key, value in document.items() if key != "steps"}
    formatted_fields["steps"] = "[\n" + ",\n".join(map(_format_compact_json, document["steps"])) + "\n]"
    formatted_fields["checksum"] = _format_compact_json(compute_checksum(document))
    text = "{\n" + ",\n".join(f'"{key}": {value}' for key, value in formatted_fields.items()) + "\n}\n"
    if len(text) > MAX_BYTES:
        raise ValueError(f"this replay is larger than the limit of {MAX_BYTES:,} bytes")
    return text


def read_replay[ReplayType: StoredReplay](model_class: type[ReplayType], path: Path) -> ReplayType:
    """Return the replay in `path` as a `model_class`, or raise `ValueError` if its checksum does not match."""
    document = _canonicalize_json(read_versioned_json(path, REPLAY_FORMAT, FORMAT_VERSION, MAX_BYTES))
    if document["format_version"] == 1:
        raise ValueError(f"{path}: format_version 1 predates the first release, and is not supported")
    replay_fields = {key: value for key, value in document.items() if key not in _ENVELOPE_KEYS}
    if document.get("checksum") != _hash_canonical_document(document):
        message = f"{path}: the checksum does not match, so the replay has been altered"
        with prefix_errors(message):
            reject_misspelled_keys(replay_fields, _ENVELOPE_KEYS, model_class.model_fields)
        validate_model(
            model_class, replay_fields, message
        )  # raises a more specific error if the edit made a key invalid
        raise ValueError(message)
    replay = validate_model(model_class, replay_fields, str(path))
    return replay.model_copy(update={"rules": restore_row_order(replay.rules, replay.row_order)})
