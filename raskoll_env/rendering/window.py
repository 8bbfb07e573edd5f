"""The window of render mode `"human"`. Importing this module requires the `render` extra."""

import os

from raskoll_env.core.presentation.picture import Picture
from raskoll_env.core.validation.extras import require_extra
from raskoll_env.rendering.palette import BACKGROUND_COLOR
from raskoll_env.rendering.raster import rasterize_picture

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with require_extra("render"):
    import pygame


class NoDisplayError(RuntimeError):
    """No display is available for a window."""


class Window:
    """A resizable window. After the user closes it, `show_picture` returns immediately."""

    def __init__(self, title: str, width: int, height: int) -> None:
        # SDL would otherwise convert SIGTERM to an event.
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
        try:
            pygame.display.init()
        except pygame.error as error:
            raise NoDisplayError(str(error)) from None
        if pygame.display.get_driver() == "offscreen" and "SDL_VIDEODRIVER" not in os.environ:
            raise NoDisplayError("no display was found")
        desktop_rect = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0]).scale_by(0.9)
        requested_rect = pygame.Rect(0, 0, width, height)
        window_size = (
            requested_rect.size
            if desktop_rect.contains(requested_rect.clamp(desktop_rect))
            else requested_rect.fit(desktop_rect).size
        )
        self.window: pygame.Window | None = pygame.Window(title, window_size, resizable=True)
        self._clock = pygame.Clock()

    def show_picture(self, game_picture: Picture, frames_per_second: float) -> None:
        """Show `game_picture` scaled to the window, and sleep as needed to limit the rate to `frames_per_second`."""
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if event.window is self.window:
                self.close()
            elif event.window is not None:  # it belongs to another env
                pygame.event.post(event)
        pygame.event.get(exclude=pygame.WINDOWCLOSE)
        if self.window is None:
            return
        image, screen = rasterize_picture(game_picture), self.window.get_surface()
        frame_surface = pygame.image.frombytes(image.tobytes(), image.size, "RGB")
        target_rect = frame_surface.get_rect().fit(screen.get_rect())
        screen.fill(BACKGROUND_COLOR)
        screen.blit(pygame.transform.smoothscale(frame_surface, target_rect.size), target_rect)
        self.window.flip()
        self._clock.tick(frames_per_second)

    def close(self) -> None:
        """Destroy the window, if it is open."""
        if self.window is not None:
            self.window.destroy()
            self.window = None
