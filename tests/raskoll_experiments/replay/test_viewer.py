"""The HTML replay viewer, driven through a browser."""

import pytest
from playwright.sync_api import expect

import raskoll_env as rk
from raskoll_experiments.replay.viewer import render_viewer
from tests.support.replay_files import REPLAY_DIRECTORY

HTML_INJECTION = "</script><img/src=x/onerror=alert(1)>$title"

# Both sides go through the browser's own parser, so that they are written alike.
MATCHES_SVG_SCRIPT = """svg => {
    const holder = document.createElement("div");
    holder.innerHTML = svg;
    const layers = (root) => [...root.querySelector("svg > g").children].map((g) => g.outerHTML);
    return `${layers(holder)}` === `${layers(document.getElementById("stage"))}`;
}"""


@pytest.fixture(scope="module")
def replay():
    rules = {
        "team_size": 2,
        "max_rounds": 3,
        "roster": [[HTML_INJECTION, "brawler"], ["blocker", "all_rounder"]],
        "archetypes": {HTML_INJECTION: {"move": 5, "brawl": 0, "resilience": 2}},
    }
    return rk.Replay.play(rk.Game("league", rules, seed=0), ["scripted"] * 2, [HTML_INJECTION, "bot"])


@pytest.fixture
def viewer_page(page, replay, tmp_path):
    path, requests = tmp_path / "replay.html", []
    path.write_text(render_viewer(replay), encoding="utf-8")
    page.on("request", lambda request: requests.append(request.url))
    page.clock.install()
    page.goto(path.as_uri())
    expect_step(page, replay, 0)
    yield page
    assert requests == [path.as_uri()]


def expect_step(page, replay, step_index):
    expect(page.locator("#counter")).to_have_text(f"{step_index} / {len(replay.steps)}")


def test_arrow_keys_step_through_frames_and_commentary(viewer_page, replay):
    for picture, events in zip(replay.pictures(), replay.events(), strict=True):
        assert viewer_page.evaluate(MATCHES_SVG_SCRIPT, picture.svg())
        assert " ".join(event.text for event in events) in viewer_page.text_content("li[aria-current]")
        viewer_page.keyboard.press("ArrowRight")
    expect_step(viewer_page, replay, len(replay.steps))
    viewer_page.keyboard.press("ArrowLeft")
    expect_step(viewer_page, replay, len(replay.steps) - 1)


def test_slider_buttons_and_commentary_seek(viewer_page, replay):
    pictures = list(replay.pictures())
    for navigate_viewer, step_index in [
        (lambda: viewer_page.get_by_role("slider").fill("12"), 12),
        (lambda: viewer_page.keyboard.press("ArrowRight"), 13),  # once, though the slider has the focus
        (viewer_page.get_by_role("button", name="Back").click, 12),
        (viewer_page.get_by_role("listitem").nth(5).click, 5),
        (viewer_page.get_by_role("button", name="Next").click, 6),
        (lambda: viewer_page.keyboard.press("End"), len(replay.steps)),
        (lambda: viewer_page.keyboard.press("Home"), 0),
    ]:
        navigate_viewer()
        expect_step(viewer_page, replay, step_index)
        assert viewer_page.evaluate(MATCHES_SVG_SCRIPT, pictures[step_index].svg())


def test_playback_pauses_and_stops_at_end(viewer_page, replay):
    viewer_page.get_by_role("button", name="Play").click()
    viewer_page.clock.run_for(1000)
    viewer_page.keyboard.press("Space")
    paused_step = int(viewer_page.get_by_role("slider").input_value())
    viewer_page.clock.run_for(5000)
    assert 1 < paused_step < len(replay.steps)
    expect_step(viewer_page, replay, paused_step)
    viewer_page.keyboard.press("Space")
    viewer_page.clock.run_for(200_000)
    expect_step(viewer_page, replay, len(replay.steps))
    expect(viewer_page.locator("#play")).to_have_text("Play")


def test_names_are_escaped(viewer_page):
    assert HTML_INJECTION in viewer_page.text_content("h1")
    assert HTML_INJECTION.title() in viewer_page.locator('[data-spot="basher:0,0"]').first.text_content()
    assert viewer_page.locator("img").count() == 0


def test_race_frames_match_pictures(page, tmp_path):
    race_replay = rk.Replay.load(REPLAY_DIRECTORY / "race-v0.json")
    (path := tmp_path / "race.html").write_text(render_viewer(race_replay), encoding="utf-8")
    page.goto(path.as_uri())
    for step_index, picture in enumerate(race_replay.pictures()):
        expect_step(page, race_replay, step_index)
        assert page.evaluate(MATCHES_SVG_SCRIPT, picture.svg())
        page.keyboard.press("ArrowRight")
