"""The server's current session, and the ways to replace it: from the lobby, or from a saved game."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import raskoll_env as rk
from raskoll_agents.evaluation.luck import has_expert
from raskoll_agents.value.agent import ValueAgent
from raskoll_env.core.serialization.saved_game import read_saved_game
from raskoll_experiments.play.lobby import LobbyForm, select_setup
from raskoll_experiments.play.seating import (
    SCRIPTED_AGENT,
    Player,
    PlayerNames,
    is_built_in_name,
    list_player_names,
    load_adviser,
    load_players,
)
from raskoll_experiments.play.session import Session
from raskoll_experiments.replay.review import Review, review_replay


def load_saved_game(path: Path) -> tuple[rk.Game, PlayerNames]:
    """Return the game that is saved at `path`, and the names of its players, which an older save lacks."""
    game, player_names = rk.Game.load(path), read_saved_game(path).players
    if player_names and len(player_names) != game.num_players:
        raise ValueError(f"{path}: players lists {len(player_names)} seats, but the game has {game.num_players}")
    return game, player_names


class Host:
    """Holds at most one session. A method that raises `ValueError` leaves it unchanged.

    Args:
        session: The first session, or `None` to start in the lobby.
        adviser_name: The agent that gives hints in later sessions. The default is the game's `expert`.
        seed: The seed of later sessions. By default they are unpredictable.
        autosave_path: The file that later sessions are written to. The default is that of the current session.
    """

    def __init__(
        self,
        session: Session | None = None,
        adviser_name: str | None = None,
        seed: int | None = None,
        autosave_path: Path | None = None,
    ) -> None:
        self._session, self._adviser_name, self._seed, self._autosave_path = session, adviser_name, seed, autosave_path

    @property
    def session(self) -> Session:
        """The current session. Raises `ValueError` if there is none."""
        if self._session is None:
            raise ValueError("no game has been started")
        return self._session

    @property
    def revision(self) -> int:
        """A counter that increases with every change, including a change of session."""
        return self._session.revision if self._session else 0

    def get_state(self) -> dict[str, Any]:
        """Return the session's state as JSON values. Without a session, its `game` is `None`."""
        if self._session is None:
            return {"revision": self.revision, "game": None}
        has_coach = isinstance(self._session.adviser, ValueAgent) or has_expert(self._session.game.name)
        return self._session.get_state() | {"can_review": self._session.game.done and has_coach}

    def start_game(self, settings: Mapping[str, str]) -> None:
        """Replace the session with a new game. `settings` has values of the lobby's fields, by key."""
        setup = select_setup(form := LobbyForm(settings))
        form.require_all_settings()
        game = rk.Game(setup.game, setup.rules, self._seed)
        self._set_session(self._create_session(game, load_players(setup.game, setup.rules, setup.player_names)))

    def resume_game(self, path: Path) -> None:
        """Continue the game that is saved at `path`, with new dice. The file is untrusted."""
        game, player_names = load_saved_game(path)
        current_session = self._session if self._session and self._session.game.name == game.name else None
        current_names = list_player_names(current_session.players) if current_session else ()
        if current_session and len(current_names) == game.num_players and player_names in ((), current_names):
            current_session.resume(game)
            return
        # Without names, the deciding seat is the one whose hand a download keeps.
        names = player_names or [None if seat == game.player else SCRIPTED_AGENT for seat in range(game.num_players)]
        for name in names:
            if name is not None and not is_built_in_name(name):
                raise ValueError(f"it was played against {name!r:.80}; resume it with raskoll play --load FILE")
        session = self._create_session(game, load_players(game.name, game.rules, names))
        session.resume(game)
        self._set_session(session)

    def review_game(self) -> Review:
        """Return the review of the session's finished game, with the mistakes of its humans if it has any."""
        replay = self.session.build_replay()
        return review_replay(replay, self._find_coach(replay.game), self.session.human_seats)

    def review_file(self, path: Path) -> Review:
        """Return the review of the replay at `path`."""
        replay = rk.Replay.load(path)
        return review_replay(replay, self._find_coach(replay.game))

    def _find_coach(self, game: str) -> ValueAgent | None:
        """Return the session's adviser if it can review `game`, or else `None` for the default."""
        adviser = self._session.adviser if self._session and self._session.game.name == game else None
        return adviser if isinstance(adviser, ValueAgent) else None

    def _create_session(self, game: rk.Game, players: list[Player]) -> Session:
        return Session(game, players, load_adviser(game.name, game.rules, self._adviser_name), self._seed)

    def _set_session(self, session: Session) -> None:
        if autosave_path := self._autosave_path or (self._session and self._session.autosave_path):
            session.enable_autosave(autosave_path)
        session.revision = self.revision + 1
        self._session = session
