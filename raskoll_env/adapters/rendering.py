"""The render modes of every env. Graphics libraries are imported at the first frame."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from raskoll_env.core.runtime.game import Game
from raskoll_env.core.validation.names import format_unknown_name

if TYPE_CHECKING:
    from raskoll_env.rendering.window import Window

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 4}


class Renderer:
    """Renders games in one render mode, and owns the window of mode `"human"`.

    Attributes:
        mode: One of `METADATA["render_modes"]`, or `None`.
        is_automatic: Whether the env must render after each reset and step, as mode `"human"` requires.
    """

    def __init__(self, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_METADATA["render_modes"]:
            raise ValueError(format_unknown_name("render_mode", mode, RENDER_METADATA["render_modes"]))
        self.mode = mode
        self.is_automatic = mode == "human"
        self._window: Window | None = None
        self._has_display = True

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mode,)  # a copy opens its own window

    def render(self, game: Game, frames_per_second: float) -> Any:
        """Return text in mode `"ansi"` or a `(height, width, 3)` uint8 array in mode `"rgb_array"`, else `None`."""
        if self.mode == "ansi":
            return str(game)
        if self.mode == "rgb_array":
            from raskoll_env.rendering.raster import rasterize_picture

            return np.array(rasterize_picture(game.picture()))
        if self.mode == "human":
            self._show_in_window(game, frames_per_second)
        else:
            warnings.warn("render() returns None because render_mode is None", stacklevel=4)
        return None

    def _show_in_window(self, game: Game, frames_per_second: float) -> None:
        from raskoll_env.rendering.window import NoDisplayError, Window

        game_picture = game.picture()
        if self._window is None and self._has_display:
            try:
                self._window = Window(game.ruleset.spec.title, game_picture.width, game_picture.height)
            except NoDisplayError as error:
                self._has_display = False
                warnings.warn(f"Cannot open a window, so frames are printed as text: {error}", stacklevel=2)
        if self._window is None:
            print(game)
        else:
            self._window.show_picture(game_picture, frames_per_second)

    def close(self) -> None:
        """Close the window, if one is open."""
        if self._window is not None:
            self._window.close()
            self._window = None
