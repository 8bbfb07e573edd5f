"""The attributes that the envs of all five interfaces share."""

from typing import Any

from raskoll_env.adapters.options import EnvOptions, ReadOnlyOption, SingleAgentOptions
from raskoll_env.adapters.rendering import Renderer
from raskoll_env.adapters.single_agent import SingleAgentGames
from raskoll_env.core.runtime.game import Game
from raskoll_env.core.validation.arguments import validate_slot_indices


class EnvMixin:
    """Exposes `EnvOptions` as read-only attributes, and implements `render_mode`."""

    rules = ReadOnlyOption()
    observation = ReadOnlyOption()
    on_illegal = ReadOnlyOption()
    shaping = ReadOnlyOption()
    gamma = ReadOnlyOption()
    episode_statistics = ReadOnlyOption()

    metadata: dict[str, Any]
    _env_options: EnvOptions
    _renderer = Renderer(None)

    @property
    def render_mode(self) -> str | None:
        """`"ansi"`, `"rgb_array"`, `"human"` or `None`. It can be assigned at any time."""
        return self._renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._set_render_mode(mode)

    def _set_render_mode(self, mode: str | None) -> None:
        renderer = Renderer(mode)
        self._renderer.close()
        self._renderer = renderer

    def _render_game(self, game: Game) -> Any:
        return self._renderer.render(game, self.metadata["render_fps"])


class SingleAgentEnvMixin(EnvMixin):
    """Holds the games of an env in which the learner plays one seat, and exposes `SingleAgentOptions`."""

    opponent = ReadOnlyOption()
    seat = ReadOnlyOption()
    vary = ReadOnlyOption()
    threads = ReadOnlyOption()
    max_episode_steps = ReadOnlyOption()

    _env_options: SingleAgentOptions

    def _create_games(self, game: str, num_envs: int, render_mode: str | None, options: dict[str, Any]) -> None:
        self._games = SingleAgentGames(game, num_envs, **options)
        self._env_options = self._games.options
        self._all_slots = self._games.engine.all_slots
        self.render_mode = render_mode

    def set_opponent(self, opponent: Any, indices: Any = None) -> None:
        """Change the opponent from each env's next game. A game in progress finishes against its current opponent.

        Args:
            opponent: `"scripted"`, `"random"`, an agent, or a list with one of these for each other seat.
            indices: The envs to change: an index, a slice, a list of indices or one bool per env. `None` selects all.

        Raises:
            ValueError: If an argument is invalid. Nothing changes.
        """
        self._games.set_opponent(opponent, validate_slot_indices(indices, len(self._all_slots)))
        self._env_options = self._games.options

    def _set_render_mode(self, mode: str | None) -> None:
        super()._set_render_mode(mode)
        self._games.set_logging(mode is not None)

    def _render_slot(self, slot: int) -> Any:
        return self._render_game(self._games.copy_game(slot))
