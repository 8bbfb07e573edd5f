"""A review as text for players, as an HTML fragment for the play page, and as a self-contained HTML file."""

import json
from collections.abc import Iterator
from importlib.resources import files
from string import Template

from raskoll_env.core.presentation.page_view import Panel
from raskoll_env.core.presentation.picture import Scene, escape_text
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_experiments.replay.review import MIN_MISTAKE_LOSS, Mistake, Review, SeatSummary

REVIEW_MARKER = '<article class="review">'  # in every review, so a later export recognizes it
STYLE_SHEET = files(__package__) / "page" / "review.css"
SEAT_HEADINGS = ("Side", "At the start", "From the dice", "From play", "At the end", "Lost by its own moves")
NO_MISTAKES_TEXT = f"No move cost as much as {MIN_MISTAKE_LOSS:.0%} of a win."


def _format_change(chance_change: float) -> str:
    return f"{round(100 * chance_change):+}".replace("+0", "0")


def format_seat_row(summary: SeatSummary) -> tuple[str, ...]:
    """Return the cells of `summary` under `SEAT_HEADINGS`. Changes are in percentage points."""
    changes = _format_change(summary.luck), _format_change(summary.play)
    name = f"{summary.name} ({summary.player})"
    return name, f"{summary.start:.0%}", *changes, f"{summary.result:.0%}", str(round(100 * summary.lost))


def format_luck_verdict(review: Review) -> str:
    """Return the share of luck in the result of the first reviewed seat, as sentences."""
    summary = review.seats[review.reviewed_seats[0]]
    return (
        f"Luck was {summary.luck_share:.0%} of the result for {summary.name}. "
        f"The dice moved its chance of winning by {_format_change(summary.luck)} points, "
        f"and the play of all sides by {_format_change(summary.play)}."
    )


def format_mistake_heading(review: Review, mistake: Mistake) -> str:
    """Return the step, the seat and the cost of `mistake`."""
    lost_points = 100 * (mistake.better.chance - mistake.played.chance)
    return f"Step {mistake.step}: {review.seats[mistake.game.player].name} gave up {lost_points:.1f} points"


def _render_graph(review: Review) -> str:
    """Return the graph of the chances. Only its lines stretch, so its text keeps its size on any screen."""
    last_step = max(len(review.chances) - 1, 1)
    # The second of two seats would only mirror the first.
    seats = review.reviewed_seats[:1] if len(review.seats) == 2 else range(len(review.seats))
    lines = "".join(
        '<polyline class="seat-{}" points="{}"/>'.format(
            seat, " ".join(f"{step},{100 * (1 - chance):.1f}" for step, chance in enumerate(review.chances[:, seat]))
        )
        for seat in seats
    )
    grid = "".join(
        f'<line x2="100%" y1="{100 - percent}%" y2="{100 - percent}%"/>'
        f'<text class="tick" x="-8" y="{100 - percent}%">{percent}%</text>'
        for percent in range(0, 101, 25)
    )
    grid += f'<text y="100%" dy="20">Start</text><text class="tick" x="100%" y="100%" dy="16">Step {last_step}</text>'
    markers = []
    for number, (step, game, *_) in enumerate(review.mistakes, 1):
        chance = review.chances[step - 1, game.player if game.player in seats else seats[0]]
        location = f'x="{100 * (step - 1) / last_step:.2f}%" y="{100 * (1 - chance):.1f}%"'
        markers.append(f'<svg class="pin" {location}><circle r="9"/><text>{number}</text></svg>')
    legend = "".join(f'<span class="seat-{seat}">{escape_text(review.seats[seat].name)}</span>' for seat in seats)
    return (
        f'<figure><figcaption>Chance of winning: {legend}</figcaption><div class="plot">'
        f'<svg role="img" aria-label="The chance of winning after each step">{grid}'
        f'<svg viewBox="0 0 {last_step} 100" preserveAspectRatio="none">{lines}</svg>{"".join(markers)}</svg>'
        "</div></figure>"
    )


def _render_table(review: Review) -> str:
    rows = ["".join(f'<th scope="col">{heading}</th>' for heading in SEAT_HEADINGS)]
    rows += ["".join(f"<td>{escape_text(cell)}</td>" for cell in format_seat_row(summary)) for summary in review.seats]
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _render_position(mistake: Mistake) -> str:
    """Return the board before `mistake` with both moves marked, or "" if the position has no board."""
    game, ruleset = mistake.game, mistake.game.ruleset
    scene = Scene(json.loads(ruleset.rules_json), game.position(), [], game.player)
    view = ruleset.spec.controls.build_page_view(ruleset.rules, scene, ruleset.spec.draw_scene(scene))
    if isinstance(view.main, Panel):
        return ""
    svg = view.main.svg()
    for class_name, move in (("played", mistake.played), ("better", mistake.better)):
        control = ruleset.spec.controls.build_control(ruleset.rules, scene.position, move.action)
        if control.preview:
            svg = f'{svg.removesuffix("</svg>\n")}<g class="{class_name}">{control.preview.markup}</g></svg>\n'
        if control.spot:
            spot_attribute = f'data-spot="{escape_text(control.spot)}"'
            svg = svg.replace(spot_attribute, f'data-{class_name}="" {spot_attribute}')
    return f'<div class="position"><p>{escape_text(view.status)}</p>{svg}</div>'


def _iterate_mistake_items(review: Review) -> Iterator[str]:
    for number, mistake in enumerate(review.mistakes, 1):
        moves = "".join(
            f'<p class="{name.lower()}"><small>{name}</small>{escape_text(move.label)} <b>{move.chance:.1%}</b></p>'
            for name, move in (("Played", mistake.played), ("Better", mistake.better))
        )
        heading = escape_text(format_mistake_heading(review, mistake))
        yield f'<li><h3>{number}. {heading}</h3><div class="moves">{moves}</div>{_render_position(mistake)}</li>'


def render_review(review: Review) -> str:
    """Return `review` as an HTML element for `STYLE_SHEET`. It has no script and no inline style."""
    mistake_items = "".join(_iterate_mistake_items(review))
    return (
        f"{REVIEW_MARKER}<h2>Review: {escape_text(get_spec(review.game).title)}</h2>{_render_graph(review)}"
        f'<h2>Luck</h2><p class="verdict">{escape_text(format_luck_verdict(review))}</p>{_render_table(review)}'
        "<p>A point is 1% of a win. The chances are the coach's estimates, and a draw counts as a shared win.</p>"
        f"<h2>The worst mistakes</h2>{f'<ol>{mistake_items}</ol>' if mistake_items else f'<p>{NO_MISTAKES_TEXT}</p>'}"
        "</article>"
    )


def render_review_document(review: Review) -> str:
    """Return `review` as an HTML file that needs no other."""
    return Template((files(__package__) / "page" / "review.html").read_text("utf-8")).substitute(
        title=escape_text(get_spec(review.game).title),
        style=STYLE_SHEET.read_text("utf-8"),
        review=render_review(review),
    )
