"""Rasterization of pictures. Importing this module requires the `render` extra."""

from functools import lru_cache
from io import BytesIO

from raskoll_env.core.presentation.picture import Picture, Sprite
from raskoll_env.core.validation.extras import require_extra

with require_extra("render"):
    from PIL import Image
    from resvg_py import svg_to_bytes


@lru_cache(maxsize=1024)
def _rasterize_sprite(sprite: Sprite) -> tuple[Image.Image, Image.Image | None]:
    """Return the sprite's RGB image and its alpha mask, which is `None` if the sprite is opaque."""
    # Loading the system fonts takes longer than drawing, and only `<text>` elements need them.
    png_bytes = svg_to_bytes(sprite.svg(), skip_system_fonts="<text" not in sprite.markup)
    image = Image.open(BytesIO(png_bytes))
    mask = image.getchannel("A")
    return image.convert("RGB"), None if mask.getextrema() == (255, 255) else mask


def rasterize_picture(game_picture: Picture) -> Image.Image:
    """Return `game_picture` as a new RGB image, composed from cached sprite images."""
    image = Image.new("RGB", (game_picture.width, game_picture.height))
    for x, y, sprite in game_picture.layers:
        rgb_image, mask = _rasterize_sprite(sprite)
        image.paste(rgb_image, (x, y), mask)
    return image
