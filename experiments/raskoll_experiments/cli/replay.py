"""`raskoll replay`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from raskoll_env import Replay
from raskoll_env.core.serialization.files import expand_user, write_atomically
from raskoll_env.core.serialization.output_directory import Recognizer, check_output_file, match_marker
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_experiments.cli.options import JsonOption
from raskoll_experiments.replay import EXPORT_MARKER, review_page
from raskoll_experiments.replay.review import Review, load_coach, review_replay
from raskoll_experiments.replay.viewer import VIEWER_MARKER, render_viewer
from raskoll_experiments.terminal import escape_control_characters, print_json, print_message, print_table
from raskoll_experiments.user_games import import_game


class ExportFormat(NamedTuple):
    """An export's encoder of a replay or a review, and the recognizer of the files that it may replace."""

    encode: Callable[[Any], str | bytes]
    recognizer: Recognizer


def _encode_gif(replay: Replay) -> bytes:
    from raskoll_experiments.replay.gif import encode_gif

    return encode_gif(replay)


def _encode_mp4(replay: Replay) -> bytes:
    from raskoll_experiments.replay.mp4 import encode_mp4

    return encode_mp4(replay)


HTML_FORMAT = ExportFormat(render_viewer, match_marker(VIEWER_MARKER, within_bytes=None))
GIF_FORMAT = ExportFormat(_encode_gif, match_marker(EXPORT_MARKER, within_bytes=1000))
MP4_FORMAT = ExportFormat(_encode_mp4, match_marker(EXPORT_MARKER, within_bytes=None))
REVIEW_FORMAT = ExportFormat(
    review_page.render_review_document, match_marker(review_page.REVIEW_MARKER, within_bytes=None)
)
FORMATS_BY_SUFFIX = {".html": HTML_FORMAT, ".htm": HTML_FORMAT, ".gif": GIF_FORMAT, ".mp4": MP4_FORMAT}


def show_replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A replay file.")],
    html: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write a viewer for a browser, or the review.")
    ] = None,
    gif: Annotated[Path | None, typer.Option(metavar="OUT", help="Write an animation.")] = None,
    mp4: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a video.")] = None,
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="OUT", help="Write any of these, by its suffix.")
    ] = None,
    game_import_path: Annotated[
        str | None, typer.Option("--game", metavar="MODULE:NAME", help="The spec of a game of your own.")
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Review it: the chances of winning, the worst mistakes and the luck.")
    ] = False,
    coach_name: Annotated[
        str | None, typer.Option("--coach", metavar="AGENT", help="The reviewer: by default expert.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a recorded game's commentary, or write it as an HTML viewer, a GIF or an MP4, or review it."""
    if coach_name and not review:
        raise ValueError("--coach needs --review")
    export_requests = [(html, HTML_FORMAT), (gif, GIF_FORMAT), (mp4, MP4_FORMAT)]
    if output_path is not None:
        if output_path.suffix.lower() not in FORMATS_BY_SUFFIX:
            raise ValueError(f"--out {output_path} must end in .html, .gif or .mp4")
        export_requests.append((output_path, FORMATS_BY_SUFFIX[output_path.suffix.lower()]))
    if review:
        export_requests = [(path, REVIEW_FORMAT if kind is HTML_FORMAT else kind) for path, kind in export_requests]
    formats_by_path = _check_exports(file, export_requests)
    game = game_import_path and import_game(game_import_path)
    replay = Replay.load(file)
    if game and game != replay.game:
        raise ValueError(f"{file} is a replay of {replay.game}, but --game is {game}")
    if replay.can_simulate:
        with prefix_errors(file):
            replay.simulate()
    else:
        version_label = f"{replay.game} v{replay.game_version}"
        print_message(f"This release does not play {version_label}: it is shown as recorded, not re-simulated.")

    with prefix_errors(file):
        game_review = review_replay(replay, load_coach(replay.game, coach_name)) if review else None
    for path, export_format in formats_by_path.items():
        content = export_format.encode(game_review if export_format is REVIEW_FORMAT else replay)
        write_atomically(check_output_file(path, export_format.recognizer), content)
        print_message(f"Wrote {path}")
    if as_json:
        summary = replay.model_dump(include={"game", "game_version", "players", "returns"})
        summary["commentary"] = replay.commentary()
        print_json(summary | ({"review": game_review.to_json()} if game_review else {}))
    elif game_review:
        _print_review(game_review)
    elif not formats_by_path:
        for line in (f"{replay.game}: {replay.format_matchup()}", *replay.commentary()):
            print(escape_control_characters(line))


def _print_review(review: Review) -> None:
    print_table(review_page.SEAT_HEADINGS, map(review_page.format_seat_row, review.seats))
    text_lines = [review_page.format_luck_verdict(review), ""]
    for mistake in review.mistakes:
        text_lines.append(review_page.format_mistake_heading(review, mistake))
        for name, move in (("Played", mistake.played), ("Better", mistake.better)):
            text_lines.append(f"  {name}: {move.label} ({move.chance:.1%})")
    for line in text_lines if review.mistakes else [*text_lines, review_page.NO_MISTAKES_TEXT]:
        print(escape_control_characters(line))


def _check_exports(
    replay_path: Path, export_requests: Iterable[tuple[Path | None, ExportFormat]]
) -> dict[Path, ExportFormat]:
    """Return the format for each requested path, after checking that every path may be written."""
    formats_by_path, conflicts_by_path = {}, {expand_user(replay_path).resolve(): "the replay itself"}
    for path, export_format in export_requests:
        if path is not None:
            if (resolved_path := expand_user(path).resolve()) in conflicts_by_path:
                raise ValueError(f"{path} is {conflicts_by_path[resolved_path]}; choose another name")
            formats_by_path[check_output_file(path, export_format.recognizer)] = export_format
            conflicts_by_path[resolved_path] = "named twice"
    return formats_by_path
