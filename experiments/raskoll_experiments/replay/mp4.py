"""MP4 export. Importing this module needs the `render` extra."""

import io

from raskoll_env import Replay
from raskoll_env.core.validation.extras import require_extra
from raskoll_env.rendering.raster import rasterize_picture
from raskoll_experiments.replay import EXPORT_MARKER
from raskoll_experiments.replay.timing import check_length, compute_frame_durations

with require_extra("render"):
    import av

FRAME_RATE = 4


def encode_mp4(replay: Replay) -> bytes:
    """Return `replay` as an H.264 video, with one picture for each step."""
    check_length(replay, "an MP4")
    first_picture, video_buffer = next(replay.pictures()), io.BytesIO()
    with av.open(video_buffer, "w", format="mp4") as container:
        container.metadata["comment"] = EXPORT_MARKER
        video_stream = container.add_stream("libx264", FRAME_RATE, options={"preset": "veryfast"})
        video_stream.cctx.pix_fmt = "yuv420p"  # the format that browsers play, which needs even dimensions
        video_stream.cctx.width = first_picture.width + first_picture.width % 2
        video_stream.cctx.height = first_picture.height + first_picture.height % 2
        for picture, duration_ms in zip(replay.pictures(), compute_frame_durations(replay), strict=True):
            image = rasterize_picture(picture)
            for _ in range(round(duration_ms * FRAME_RATE / 1000)):
                container.mux(video_stream.encode(av.VideoFrame.from_image(image)))
        container.mux(video_stream.encode())
    return video_buffer.getvalue()
