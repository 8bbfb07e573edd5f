"""Replay exports: an HTML viewer, a GIF and an MP4; and the review of a replay."""

EXPORT_MARKER = "raskoll-replay-export"  # a comment in each GIF and MP4, by which a later export recognizes it
