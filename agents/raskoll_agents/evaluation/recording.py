"""Records a match's games as replay files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

import raskoll_env as rk
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.serialization.files import PathLike, expand_user, write_atomically
from raskoll_env.core.serialization.replay_format import format_replay
from raskoll_env.core.validation.arguments import Int64Array


class MatchRecorder:
    """Collects the actions of an engine's games. Pass `record_actions` to `Seating` as `on_actions`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._actions_by_slot = defaultdict[int, list[int]](list)

    def record_actions(self, slot_indices: Int64Array, actions: Int64Array) -> None:
        """Append one action to each of these slots."""
        for slot, action in zip(slot_indices.tolist(), actions.tolist(), strict=True):
            self._actions_by_slot[slot].append(action)

    def pop_replay(self, seed: int, slot: int, episode: int, player_names: Sequence[str]) -> rk.Replay:
        """Return the game just played in `slot`, and forget its actions."""
        ruleset = self._engine.get_slot_ruleset(slot)
        initial_game = rk.Game(ruleset.spec.name, ruleset.rules, seed, slot=slot, episode=episode)
        return rk.Replay.record(initial_game, self._actions_by_slot.pop(slot, []), player_names)


class ReplayDirectory:
    """A directory of replays named `GAME-NNNN.json`. Numbering continues after the highest existing file."""

    def __init__(self, path: PathLike, game: str) -> None:
        self._path, self._game = expand_user(path), game
        try:  # fail before any game is played
            self._path.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self._path).close()
        except OSError as error:
            failure_reason = "it is a file" if self._path.is_file() else error.strerror
            raise ValueError(f"cannot record replays in {path}: {failure_reason}") from None
        name_matches = (re.fullmatch(rf"{game}-(\d+)\.json", file.name) for file in self._path.iterdir())
        self._last_file_number = max((int(match[1]) for match in name_matches if match), default=0)

    def write_replay(self, replay: rk.Replay) -> Path:
        """Write `replay` to a new file, and return its path."""
        replay_json = format_replay(replay)
        while True:
            self._last_file_number += 1
            path = self._path / f"{self._game}-{self._last_file_number:04}.json"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:  # another process is recording in this directory
                continue
            try:
                write_atomically(path, replay_json)
            except BaseException:
                path.unlink()
                raise
            return path
