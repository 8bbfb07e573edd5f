"""Each game, from the lobby to its result and review, in Chromium and Firefox, on a desktop and a phone."""

import pytest

from raskoll_experiments.play.host import Host
from tests.support.page_user import DESKTOP, PHONE, PageUser
from tests.support.play_sessions import serve_session

LOBBY_SETTINGS = {
    "pit_brawl": {"preset": "tiny", "max_rounds": "3", "seat": "1"},
    "league": {"roster": "random", "deploy": "fixed", "max_rounds": "1", "opponent": "scripted"},
    "race": {
        "mode": "last_rig",
        "players": "2",
        "max_rounds": "3",
        "opponent": "scripted",
        "loadout": "chosen",
        "faction_0": "desert_rogues",
        "rig_0": "truck",
        "item_0_0": "scrap_mortar",
    },
    "skirmish": {"max_rounds": "1", "opponent": "random"},
    "campaign": {"games": "2", "players": "2", "max_rounds": "1", "opponent": "scripted"},
}


def take_action(user, host, action):
    """Press the element of `action`, with any menu, second tap and confirmation that it needs."""
    state = host.get_state()
    (choice,) = (candidate for candidate in state["choices"] if candidate["action"] == action)
    alternatives = [other for other in state["choices"] if choice["spot"] and other["spot"] == choice["spot"]]
    selector = f'[data-marks="{choice["spot"]}"]' if choice["spot"] else f'#buttons [data-actions="|{action}|"]'
    if len(alternatives) > 1:
        assert user.press_element(selector)
        user.wait_for_text(selector := f'#menu [data-actions="|{action}|"]')
    assert user.press_element(selector)
    if user.is_touch and choice["role"] != "piece":
        assert choice["label"] in user.wait_for_text("#tip")
        user.assert_legible()
        assert host.revision == state["revision"]
        user.press_element(selector, is_second_tap=True)
    if choice["warning"]:
        user.wait_for_text("#question")
        user.press_element("#confirm")
    user.wait_for_text(f'body[aria-busy=false]:not([data-revision="{state["revision"]}"])')


def play_to_result(user, host):
    while True:
        # In each of these states the page waits for the user, so the session cannot change under the test.
        user.wait_for_text("body[aria-busy=false]:has(#interlude[open], #turn.yours, #turn.over)")
        user.assert_legible()
        revision = host.revision
        if user.press_element("#continue"):
            user.wait_for_text(f'body:not([data-revision="{revision}"]:has(#interlude[open]))')
        elif host.session.game.done:
            return
        else:
            game = host.session.game.copy()
            take_action(user, host, game.action_name(game.ask("scripted")))


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize("game", LOBBY_SETTINGS)
def test_game_runs_from_lobby_to_review(driver, device, game):
    with serve_session(host := Host(seed=3)) as server:
        user = PageUser(driver, device, server.url)
        for key, value in {"game": game, **LOBBY_SETTINGS[game]}.items():
            user.select_option(f"select[name={key}]", value)
        user.assert_legible()
        user.press_element("#start")
        user.wait_for_text("#game")
        user.select_option("#pace", "0")
        play_to_result(user, host)

        assert host.session.game.name == game
        assert user.wait_for_text(".over #headline") == host.get_state()["result"]
        user.press_element("#review")
        assert user.wait_for_text("#report .verdict").startswith("Luck was")
        user.wait_until_idle()
        user.assert_legible()
