"""GIF export. Importing this module needs the `render` extra."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from raskoll_env import Replay
from raskoll_env.core.validation.extras import require_extra
from raskoll_env.rendering.raster import rasterize_picture
from raskoll_experiments.replay import EXPORT_MARKER
from raskoll_experiments.replay.timing import check_length, compute_frame_durations

with require_extra("render"):
    from PIL import GifImagePlugin, Image

PALETTE_SAMPLE_COUNT = 6  # frames from which the palette is built
EXACT_COLOR_COUNT = 48  # the most frequent colors, which are not quantized
TRANSPARENT_INDEX = 255  # the palette index of a pixel that is unchanged from the previous frame
GIF_TRAILER = b";"


def encode_gif(replay: Replay) -> bytes:
    """Return `replay` as a looping GIF, with one frame for each step."""
    check_length(replay, "a GIF")
    return b"".join(_iterate_blocks(replay))


def _build_palette(replay: Replay) -> Image.Image:
    """Return one palette for all frames, which prevents flicker."""
    stride = max(1, len(replay.steps) // (PALETTE_SAMPLE_COUNT - 1))
    pictures = islice(replay.pictures(), len(replay.steps) % stride, None, stride)
    sample_image = Image.fromarray(np.concatenate([np.asarray(rasterize_picture(picture)) for picture in pictures]))
    # Fill colors stay exact. The other palette entries cover the antialiased edges.
    color_counts = sorted(sample_image.getcolors(sample_image.width * sample_image.height) or (), reverse=True)
    exact_colors = np.ravel([color for _, color in color_counts[:EXACT_COLOR_COUNT]]).tolist()
    palette = sample_image.quantize(TRANSPARENT_INDEX - EXACT_COLOR_COUNT, Image.Quantize.MAXCOVERAGE)
    palette.putpalette(exact_colors + palette.getpalette())
    return palette


def _iterate_blocks(replay: Replay) -> Iterator[bytes]:
    """Yield the GIF's blocks frame by frame, since `Image.save` would hold all frames in memory."""
    palette = _build_palette(replay)
    previous_pixels = np.array(TRANSPARENT_INDEX, np.uint8)
    for picture, duration_ms in zip(replay.pictures(), compute_frame_durations(replay), strict=True):
        frame = rasterize_picture(picture).quantize(palette=palette, dither=Image.Dither.NONE)
        pixels = np.asarray(frame)
        if previous_pixels.ndim == 0:
            yield from GifImagePlugin.getheader(frame, info={"loop": 0, "optimize": False, "comment": EXPORT_MARKER})[0]
        is_changed = pixels != previous_pixels
        bounding_box = Image.fromarray(is_changed).getbbox() or (0, 0, 1, 1)
        changed_region = Image.fromarray(np.where(is_changed, pixels, np.uint8(TRANSPARENT_INDEX))).crop(bounding_box)
        yield from GifImagePlugin.getdata(
            changed_region, bounding_box[:2], duration=duration_ms, transparency=TRANSPARENT_INDEX, disposal=1
        )
        previous_pixels = pixels
    yield GIF_TRAILER
