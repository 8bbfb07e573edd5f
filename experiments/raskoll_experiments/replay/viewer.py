"""HTML export: a replay viewer in one self-contained file."""

import gzip
import json
from base64 import b64encode
from importlib.resources import files
from string import Template

from raskoll_env import Replay
from raskoll_env.core.presentation.picture import Sprite, build_svg_document, escape_text
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_experiments.replay.timing import compute_frame_durations

VIEWER_MARKER = '<ol id="commentary" start="0">'  # in every viewer, so a later export recognizes it


def render_viewer(replay: Replay) -> str:
    """Return an HTML page that steps through `replay` with its commentary."""
    # Each sprite is stored once, and a frame lists the positions and indices of its sprites.
    sprite_indices: dict[Sprite, int] = {}
    frames = []
    for picture in replay.pictures():
        layers = [(x, y, sprite_indices.setdefault(sprite, len(sprite_indices))) for x, y, sprite in picture.layers]
        frames.append({"label": picture.label, "layers": layers})
    sprites = [sprite.markup for sprite in sprite_indices]
    animation = {"sprites": sprites, "frames": frames, "durations": compute_frame_durations(replay)}
    svg_definitions = frozenset().union(*(sprite.definitions for sprite in sprite_indices))

    page_directory = files(__package__) / "page"
    return Template((page_directory / "viewer.html").read_text("utf-8")).substitute(
        title=escape_text(get_spec(replay.game).title),
        players=escape_text(replay.format_matchup()),
        svg=build_svg_document(picture.width, picture.height, "", svg_definitions),
        step_count=len(replay.steps),
        commentary=_render_commentary(replay),
        animation=b64encode(gzip.compress(json.dumps(animation).encode(), mtime=0)).decode(),
        style=(page_directory / "viewer.css").read_text("utf-8"),
        script=(page_directory / "viewer.js").read_text("utf-8"),
    )


def _render_commentary(replay: Replay) -> str:
    """Return an `<li>` for the start and for each step. A step without events shows its action."""
    actions = ["start", *(step.action for step in replay.steps)]
    list_items = []
    for action, events in zip(actions, replay.events(), strict=True):
        commentary_text = escape_text(" ".join(event.text for event in events))
        list_items.append(f"<li>{commentary_text or f'<i>{escape_text(action)}</i>'}</li>")
    return "\n".join(list_items)
