"""The play page, driven through a browser."""

import json
import re
from contextlib import ExitStack
from functools import partial

import pytest
from playwright.sync_api import expect

import raskoll_agents
import raskoll_env as rk
from tests.support.play_sessions import build_pit_game, build_race, build_rig, create_session, serve_session

expect.set_options(timeout=30_000)


@pytest.fixture
def open_session(page):
    """Yield a function that serves a session and opens its page."""
    with ExitStack() as exit_stack:

        def open_page(session):
            page.goto(exit_stack.enter_context(serve_session(session)).url)
            page.select_option("#pace", "0", force=True)  # it is hidden when no agent plays
            wait_until_idle(page)
            return session

        yield open_page
        page.close()


def wait_until_idle(page):
    page.wait_for_selector("body[aria-busy=false]", state="attached", timeout=120_000)


def locate_action(page, action):
    return page.locator(f'[data-actions*="|{action}|"]')


def get_element_center(page, selector):
    """Return the center of the last match of `selector`."""
    bounding_box = page.eval_on_selector_all(selector, "all => all.at(-1).getBoundingClientRect().toJSON()")
    return bounding_box["x"] + bounding_box["width"] / 2, bounding_box["y"] + bounding_box["height"] / 2


def click_action(page, session, action=None):
    """Click `action`, by default the hint, at its SVG element's position, so that a misplaced marker fails."""
    if session.handover is not None:
        page.click("#reveal")
        wait_until_idle(page)
    action, revision = action or session.get_hint(), session.revision
    (choice,) = (candidate for candidate in session.get_state()["choices"] if candidate["action"] == action)
    if choice["role"] == "offer":
        locate_action(page, action).click()
    elif choice["spot"]:
        page.mouse.click(*get_element_center(page, f'[data-spot="{choice["spot"]}"]'))
    if not choice["spot"] or page.is_visible("#menu"):
        page.locator(f'.choice[data-actions="|{action}|"]').last.click()
    if choice["warning"]:
        page.click("#confirm")
    page.wait_for_selector(f'body:not([data-revision="{revision}"])', state="attached")
    wait_until_idle(page)


@pytest.mark.parametrize(
    ("name", "rules", "seats"),
    [
        ("league", {"grid": "hex", "team_size": 2, "max_rounds": 2}, ("human", "human")),
        (
            "race",
            {"players": 3, "loadout": "shop", "max_rounds": 2, "ceasefire_rounds": 1},
            ("human", "scripted", "human"),
        ),
    ],
)
def test_shared_screen_game_is_playable_by_mouse(page, open_session, name, rules, seats):
    session = open_session(create_session(rk.Game(name, rules, seed=3), seats))
    while not session.game.done:
        click_action(page, session)
    expect(page.locator("#commentary li").last).to_have_text(session.game.events[-1].text)

    with page.expect_download() as download:
        page.click("#replay")
    assert tuple(rk.Replay.load(download.value.path()).returns) == session.game.returns
    page.click("#again")
    expect(page.locator("#headline")).to_contain_text(re.compile("Your turn|Pass the screen"))


def test_hover_shows_odds_and_caption(page, open_session):
    click_action(page, open_session(create_session(build_pit_game("league"))), "activate 0")
    locate_action(page, "brawl N").last.hover()
    expect(page.locator("#tip th")).to_have_text(["44.4%", "44.4%", "11.3%"])
    page.mouse.move(*get_element_center(page, '[data-spot="basher:1,1"]'))
    expect(page.locator("#tip")).to_contain_text("Unpredictable Sprint: once a game")


def test_ambiguous_element_opens_menu_and_undo_reverts(page, open_session):
    session = open_session(create_session(build_pit_game()))
    click_action(page, session, "activate 0")
    locate_action(page, "pass 1").first.click()
    expect(page.locator("#menu button")).to_have_text(["Dog 1", "Activate Dog 1"])
    page.click("#menu button >> text=Activate")
    expect(page.locator("#prompt")).to_contain_text("Dog 1 has 6 movement left")
    expect(page.locator("#commentary li")).to_have_count(1)
    page.click("#undo")
    expect(page.locator("#commentary li")).to_have_count(0)


def test_hint_highlights_adviser_action(page, open_session):
    session = open_session(create_session(build_pit_game()))
    page.click("#hint")
    expect(page.locator(".marker.hinted")).to_have_attribute("data-actions", f"|{session.get_hint()}|")


def test_expert_hints_list_chances_and_can_be_taken(page, open_session):
    session = create_session(build_pit_game(), ("human", "human"))  # an agent's reply would race with the assertion
    session.adviser = raskoll_agents.load("expert", "pit_brawl")
    click_action(page, open_session(session), "activate 0")
    page.click("#hint")
    hints = session.list_hints()
    expect(page.locator("#hints b")).to_have_text([f"{hint['chance']:.1%}" for hint in hints])
    expected_game = session.game.copy()
    expected_game.step(hints[1]["action"])
    page.locator("#hints button").nth(1).click()
    expect(page.locator("#hints button")).to_have_count(0)
    wait_until_idle(page)
    assert session.game == expected_game


def test_double_click_applies_one_action(page, open_session):
    session = open_session(create_session(rk.Game("league", seed=0), ("human", "human")))
    locate_action(page, "draft brawler").hover()
    for click_count in (1, 2):
        page.mouse.down(click_count=click_count)
        page.mouse.up(click_count=click_count)
        wait_until_idle(page)
    assert session.revision == 1


def test_stale_tab_refreshes_without_acting(page, open_session):
    session = open_session(create_session(build_pit_game()))
    session.act("activate 1")
    locate_action(page, "activate 0").first.click()
    expect(page.locator("#prompt")).to_contain_text("Dog 1 has 6 movement left")


def test_save_and_resume_use_files(page, open_session, tmp_path):
    session = open_session(create_session(build_pit_game()))
    with page.expect_download() as download:
        page.click("#save")
    page.click("#restart")
    expect(page.locator("#prompt")).to_contain_text("Place Dog 0")
    (invalid_file := tmp_path / "broken.json").write_text(json.dumps({"format": "other"}))
    page.set_input_files("#file", invalid_file)
    expect(page.locator("#message")).to_contain_text("not a raskoll-game file")
    page.set_input_files("#file", download.value.path())
    expect(page.locator("#prompt")).to_contain_text("Choose a framed Basher")
    assert session.game == build_pit_game()
    page.click("#restart")
    page.click("#cancel")
    wait_until_idle(page)
    assert session.game == build_pit_game()


def test_save_reports_a_stopped_server(page):
    with serve_session(create_session(build_pit_game())) as server:
        page.goto(server.url)
        wait_until_idle(page)
    page.click("#save")
    expect(page.locator("#message")).to_contain_text("the server does not answer")


def test_reload_keeps_pause_and_pace(page, open_session):
    open_session(create_session(build_pit_game()))
    page.click("#pause")
    page.reload()
    expect(page.locator("#pause")).to_have_text("Continue")
    expect(page.locator("#pace")).to_have_value("0")


def test_undo_stays_in_place_while_buttons_change(page, open_session):
    session = open_session(create_session(rk.Game("league", {"team_size": 1}, seed=0), ("human", "human")))
    undo_box = page.locator("#undo").bounding_box()
    for _ in range(2):
        click_action(page, session, "draft brawler")
    expect(page.locator("#buttons button")).to_have_count(0)
    assert page.locator("#undo").bounding_box() == undo_box


def test_commentary_stays_where_it_is_scrolled(page, open_session):
    session = create_session(rk.Game("league", seed=0), ("human", "human"))
    for _ in range(40):
        session.act(session.get_hint())
    open_session(session)
    get_scroll_top = partial(page.eval_on_selector, "#commentary", "list => list.scrollTop")
    assert get_scroll_top() > 0
    page.eval_on_selector("#commentary", "list => list.scrollTo(0, 0)")
    click_action(page, session)
    assert get_scroll_top() == 0


def test_click_on_a_distant_square_takes_the_route(page, open_session):
    session = open_session(create_session(build_pit_game()))
    click_action(page, session, "activate 1")
    page.mouse.move(*(center := get_element_center(page, '[data-spot="square:2,9"]')))
    expect(page.locator("#tip tr").first).to_have_text("100%to arrive")
    page.mouse.click(*center)
    expect(page.locator("#prompt")).to_contain_text("Dog 1 has 3 movement left")
    assert session.game.position()["bashers"][0][1]["square"] == [2, 9]


def test_help_lists_only_the_marks_of_the_game(page, open_session):
    open_session(create_session(build_pit_game()))
    page.click("#help")
    expect(page.locator("#marks .friendly")).to_have_count(1)
    expect(page.locator("#marks :is(.route, .offer)")).to_have_count(0)


def test_warning_can_cancel_a_choice(page, open_session):
    rigs = build_rig((20, 4), upgrades=["jury_rigged_booster"], health=1), build_rig((4, 12))
    session = open_session(create_session(build_race(*rigs, phase="roll")))
    locate_action(page, "boost").click()
    expect(page.locator("#question")).to_contain_text("will destroy your rig")
    page.click("#cancel")
    wait_until_idle(page)
    assert session.revision == 0


def test_handbrake_row_fits_its_panel(page, open_session):
    open_session(create_session(build_race(build_rig((20, 4), hand=["handbrake"]), build_rig((4, 12)), phase="act")))
    expect(page.locator("#buttons .row button")).to_have_count(4)
    assert page.eval_on_selector("#actions", "panel => panel.scrollWidth - panel.clientWidth") == 0


def test_lobby_reviews_a_replay_file(page, open_session, tmp_path):
    rk.Replay.play(build_pit_game(), ["random", "scripted"]).save(path := tmp_path / "replay.json")
    open_session(create_session(build_pit_game()))
    page.click("#open-lobby")
    page.set_input_files("#replay-file", path)
    expect(page.locator("#report table")).to_contain_text("Rust Dogs (random)")


def test_spectator_pauses_and_resumes_agents(page):
    session = create_session(build_pit_game(rules={"max_rounds": 2}), ("random", "scripted"))
    with serve_session(session) as server:
        page.goto(server.url)
        page.click("#pause")
        page.select_option("#pace", "0")
        wait_until_idle(page)
        assert not session.game.done
        page.click("#pause")
        expect(page.locator("#result")).to_be_visible()
        assert session.game.done


def test_names_from_rules_are_escaped(page, open_session):
    name = "<img/src=x/onerror=alert(1)>&amp;"
    rules = {"archetypes": {name: {"move": 1, "brawl": 0, "resilience": 1}}}
    session = open_session(create_session(rk.Game("league", rules, seed=0), ("human", "human")))
    click_action(page, session, f"draft {name}")
    page.click("#help")
    for selector in ("#buttons", "#commentary", "#glossary"):
        expect(page.locator(selector)).to_contain_text(name, ignore_case=True)
    expect(page.locator("img")).to_have_count(0)


def test_route_end_hover_previews_and_click_drives(page, open_session):
    session = open_session(create_session(build_race(build_rig((20, 5)), build_rig((4, 12)))))
    expect(page.locator("path.route")).to_have_count(15)
    x, y = get_element_center(page, ".end")  # of the last template
    page.mouse.move(x + 1, y - 1)
    expect(page.locator("#tip h3")).to_have_text("Tokyo Drift right")
    expect(page.locator("#tip th").first).to_have_text("69.4%")
    expect(page.locator(".pointed")).to_have_attribute("data-actions", "|drift right|")
    assert get_element_center(page, ".preview circle") == pytest.approx((x, y), abs=1)
    page.mouse.click(x + 1, y - 1)
    wait_until_idle(page)
    assert "Tokyo Drift right" in session.get_state()["commentary"][0]["text"]


def test_rival_menu_lists_attacks_with_hit_numbers(page, open_session):
    shooter_rig = build_rig((20, 4), mounts=["nail_spitter"])
    open_session(create_session(build_race(shooter_rig, build_rig((24, 4)), phase="act")))
    page.click(".marker.target")
    expect(page.locator("#menu > button").first).to_contain_text("Nail Spitter at BlueHits on 4+")
    expect(page.locator("#menu .row")).to_have_count(2)
    page.keyboard.press("Escape")
    expect(page.locator("#menu")).to_be_hidden()


def test_hand_is_absent_from_page_until_reveal(page, open_session):
    rigs = build_rig((20, 4), hand=["caltrops"]), build_rig((4, 12), hand=["evasive"])
    session = open_session(create_session(build_race(*rigs, phase="act"), ("human", "human")))

    def find_card_names():
        return set(re.findall("Caltrops|Evasive", page.content()))

    assert find_card_names() == set()
    page.click("#reveal")
    wait_until_idle(page)
    assert find_card_names() == {"Caltrops"}
    click_action(page, session, "end")
    expect(page.locator("#headline")).to_have_text("Pass the screen to Blue")
    assert find_card_names() == set()
