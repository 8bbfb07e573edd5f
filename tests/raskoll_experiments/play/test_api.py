"""The JSON API and its guards, over HTTP."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import raskoll_env as rk
from raskoll_env.core.serialization.output_directory import lock_output_file
from raskoll_experiments.cli.app import main
from raskoll_experiments.play.server import Server
from tests.raskoll_agents.support import POLICY_FIXTURE
from tests.support.play_sessions import build_pit_game, create_session, serve_session


def send_request(port, path, request_body=None, headers=()):
    """Send a GET, or a POST if there is a `request_body`, and return the response with its `content` read."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        request_bytes = json.dumps(request_body) if isinstance(request_body, dict) else request_body
        connection.request("GET" if request_body is None else "POST", path, request_bytes, dict(headers))
        response = connection.getresponse()
        response.content = response.read()
        return response


def call_api(port, endpoint, request_body=None, http_status=200):
    response = send_request(port, f"/api/{endpoint}", request_body)
    assert response.status == http_status, response.content
    return json.loads(response.content)


@pytest.fixture
def server():
    with serve_session(create_session(build_pit_game(rules={"max_rounds": 2}))) as server:
        yield server


@pytest.fixture
def port(server):
    return server.port


def test_client_plays_game_and_downloads_replay(port, tmp_path):
    state = call_api(port, "state")
    assert "once the game is over" in call_api(port, "replay", http_status=400)["error"]
    while state["returns"] is None:
        request = {"revision": state["revision"]}
        if state["choices"]:
            state = call_api(port, "act", request | call_api(port, "hint", request))
        else:
            state = call_api(port, "advance", request)
    path = tmp_path / "replay.json"
    path.write_bytes(send_request(port, "/api/replay").content)
    assert list(rk.Replay.load(path).returns) == state["returns"]


def test_concurrent_duplicate_requests_apply_once(port):
    request = {"revision": call_api(port, "act", {"revision": 0, "action": "activate 1"})["revision"]}
    request["action"] = "move N 1"
    with ThreadPoolExecutor(4) as thread_pool:
        http_statuses = thread_pool.map(lambda _: send_request(port, "/api/act", request).status, range(4))
    assert sorted(http_statuses) == [200, 409, 409, 409]
    assert call_api(port, "state")["prompt"].startswith("Dog 1 has 5 movement left")


def test_bad_request_names_cause_and_keeps_state(port):
    initial_state = call_api(port, "state")
    for endpoint, request_body, expected_message in [
        ("act", {"revision": 0, "action": "stun"}, "'stun' is not one of the choices"),
        ("odds", {"revision": 0, "action": "\ud800"}, "not one of the choices"),
        ("act", {"revision": 0, "action": 3}, "action: input should be a valid string"),
        ("act", {"action": "activate 0"}, "revision"),
        ("act", {"revision": 0, "action": "activate 0", "dice": [6]}, "unknown key 'dice'"),
        ("act", b"\xff{", "not JSON"),
        ("act", b"[" * 100_000, "not JSON"),
        ("undo", {"revision": 0}, "nothing to undo"),
        ("advance", {"revision": 0}, "a person's turn"),
        ("resume", b"", "the saved game: "),
        ("resume", {"path": "game.json"}, "the saved game: not a raskoll-game file"),
    ]:
        assert expected_message in call_api(port, endpoint, request_body, http_status=400)["error"]
    assert send_request(port, "/api/restart").status in (404, 405)
    assert call_api(port, "state") == initial_state


def test_saved_game_with_bom_and_crlf_resumes(port):
    state_at_save = call_api(port, "act", {"revision": 0, "action": "activate 1"})
    save_response = send_request(port, "/api/save")
    assert "attachment" in save_response.headers["Content-Disposition"]
    call_api(port, "restart", {"revision": 1})
    resumed_state = call_api(port, "resume", b"\xef\xbb\xbf" + save_response.content.replace(b"\n", b"\r\n"))
    assert (resumed_state["prompt"], resumed_state["captions"]) == (state_at_save["prompt"], state_at_save["captions"])


def test_save_of_other_game_replaces_session(port, tmp_path):
    rk.Game("league", seed=0).save(path := tmp_path / "league.json")
    state = call_api(port, "resume", path.read_bytes())
    assert (state["game"], state["revision"], state["in_progress"]) == ("league", 1, True)
    assert state["seats"][state["player"]]["agent"] is None


def test_download_restores_seating_on_another_server(port):
    with serve_session(create_session(build_pit_game(to_move=1), ("random", "human"))) as other_server:
        saved_game = call_api(other_server.port, "save")
    assert [seat["agent"] for seat in call_api(port, "resume", saved_game)["seats"]] == ["random", None]


@pytest.mark.parametrize("name", ["tests.support.browser:page", str(POLICY_FIXTURE), "easy@.", "0.3@expert@9999"])
def test_upload_can_name_only_built_in_agents(port, name):
    saved_game = call_api(port, "save") | {"players": [None, name]}
    assert "resume it with raskoll play --load" in call_api(port, "resume", saved_game, http_status=400)["error"]


def test_upload_with_wrong_player_count_is_rejected(port):
    saved_game = call_api(port, "save") | {"players": [None]}
    assert "players lists 1 seats" in call_api(port, "resume", saved_game, http_status=400)["error"]


def test_odds_of_a_move_include_arrival(port):
    call_api(port, "act", {"revision": 0, "action": "activate 0"})
    arrivals = [call_api(port, "odds", {"revision": 1, "action": name})["arrival"] for name in ("move S 1", "brawl N")]
    assert arrivals == [pytest.approx(15 / 36), None]


def test_review_needs_finished_game_or_replay_file(port, tmp_path):
    assert "once the game is over" in call_api(port, "review", http_status=400)["error"]
    assert "the replay: not a raskoll-replay" in call_api(port, "review", {"a": 1}, http_status=400)["error"]
    rk.Replay.play(build_pit_game(), ["random", "scripted"]).save(path := tmp_path / "replay.json")
    review = call_api(port, "review", path.read_bytes() + b" " * 1_000_000)  # over the limit of other requests
    assert [seat["player"] for seat in review["seats"]] == ["random", "scripted"]
    assert review["html"].count("<li>") == len(review["mistakes"])


@pytest.mark.parametrize("key", ["base", " BASE", "base.base"])
def test_uploaded_rules_cannot_name_base_file(port, tmp_path, key):
    (rules := tmp_path / "rules.toml").write_text("move = 3")
    save_response = call_api(port, "save")
    save_response["rules"][key] = str(rules)
    assert "base" in call_api(port, "resume", save_response, http_status=400)["error"]


def test_only_page_files_are_served(port):
    assert send_request(port, "/play.js").status == 200
    for path in ("/../api.py", "/%2e%2e/api.py", "/api.py"):
        assert send_request(port, path).status == 404


def test_oversized_body_is_rejected(port):
    assert send_request(port, "/api/resume", b"", {"Content-Length": "1000001"}).status == 413


def test_server_listens_on_loopback(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"


def test_cross_origin_and_unknown_host_are_rejected(port):
    for headers, http_status in [
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "elsewhere.example", "Origin": "http://elsewhere.example"}, 400),
        ({"Host": "localhost.elsewhere.example"}, 400),
    ]:
        assert send_request(port, "/api/state", None, headers).status == http_status
        assert send_request(port, "/api/restart", {"revision": 0}, headers).status == http_status
    assert call_api(port, "state")["revision"] == 0


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1:9000", "[::1]:9000"])
def test_tunneled_port_is_accepted(port, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert send_request(port, "/api/restart", {"revision": 0}, headers).status == 200


def test_cross_site_link_opens_page_with_strict_policy(port):
    page = send_request(port, "/", headers={"Sec-Fetch-Site": "cross-site"})
    policy = page.headers["Content-Security-Policy"]
    assert page.status == 200
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


@contextmanager
def start_play_process(*options):
    """Start `raskoll play` in a subprocess, and yield its port."""
    command = [sys.executable, "-m", "raskoll_experiments", "play", *options, "--port", "0"]
    with subprocess.Popen([*command, "--no-browser"], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line.split()[2] for line in process.stderr if line.startswith("Play at"))
            yield urlsplit(url).port
        finally:
            process.terminate()


def test_save_option_resumes_with_all_hands(tmp_path):
    path = tmp_path / "race.json"
    options = ["race", "--set", "players=2", "--seat", "0", "--seat", "1", "--save", path]
    with start_play_process(*options) as port:
        state = call_api(port, "reveal", {"revision": 0})
        call_api(port, "act", {"revision": 1, "action": state["choices"][0]["action"]})
    saved_text = path.read_text()
    with start_play_process(*options) as port:
        assert call_api(port, "state")["handover"] == rk.Game.load(path).player
    assert path.read_text() == saved_text


def test_load_option_resumes_in_chosen_seat(tmp_path):
    build_pit_game(to_move=1).save(path := tmp_path / "game.json")
    with start_play_process("pit_brawl", "--load", path, "--seat", "1", "--opponent", "random") as port:
        state = call_api(port, "state")
    assert [seat["agent"] for seat in state["seats"]] == ["random", None]
    assert [choice["spot"] for choice in state["choices"]] == ["basher:1,0", "basher:1,1"]


def test_command_without_game_opens_lobby():
    with start_play_process() as port:
        assert call_api(port, "state") == {"revision": 0, "game": None}
        assert "no game has been started" in call_api(port, "undo", {"revision": 0}, http_status=400)["error"]
        state = call_api(port, "start", {"revision": 0, "settings": {"seat": "1", "opponent": "random"}})
    assert (state["game"], state["lineup"]) == ("pit_brawl", "Rust Dogs (random) v Billabong Blighters (you)")


def test_invalid_options_exit_2_with_cause(port, tmp_path, capsys):
    build_pit_game().save(path := tmp_path / "game.json")
    for options, expected_message in [
        (["league", "--seat", "2"], "--seat must be a whole number from 0 to 1"),
        (["--opponent", "random"], "need a GAME"),
        (["league", "--port", "70000"], "--port must be"),
        (["league", "--port", str(port)], "choose another with --port"),
        (["league", "--opponent", "scriptd"], "did you mean 'scripted'"),
        (["league", "--load", str(path)], "a game of pit_brawl, not league"),
        (["pit_brawl", "--load", str(path), "--set", "move=3"], "keeps its own rules"),
        (["pit_brawl", "--load", str(tmp_path / "lost.json")], "No such file"),
        (["league", "--save", str(path)], "a game of pit_brawl, not league"),
        (["pit_brawl", "--save", str(path), "--set", "move=3"], "under other rules"),
        (["pit_brawl", "--save", str(path), "--load", str(path)], "holds a game already"),
        (["pit_brawl", "--save", str(tmp_path / "no" / "a.json"), "--port", "0"], "does not exist"),
    ]:
        with pytest.raises(SystemExit, match="2"):
            main(["play", *options, "--no-browser"])
        assert expected_message in capsys.readouterr().err


@pytest.fixture
def run_play(monkeypatch, capsys, tmp_path):
    """Run `raskoll play` without serving requests, and return its exit status and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Server, "run", lambda server: server.socket.close())

    def run_command(*options, game=("pit_brawl",)):
        with pytest.raises(SystemExit) as exit_info:
            main(["play", *game, *map(str, options), "--port", "0", "--no-browser"])
        return exit_info.value.code, capsys.readouterr().err

    return run_command


def test_save_file_in_use_is_rejected(run_play):
    with lock_output_file(Path("game.json")):
        exit_status, stderr = run_play("--save", "game.json")
    assert (exit_status, "in use by another process" in stderr) == (2, True)
    assert run_play("--save", "game.json")[0] == 0
    assert [path.name for path in Path().iterdir()] == ["game.json"]


@pytest.mark.parametrize(
    "options",
    [
        ["--hints", "random", "--watch", "random"],
        ["--opponent", "random", "--seat", 0, "--seat", 1],
        ["--seed", 1, "--save", "game.json"],
    ],
)
def test_ineffective_option_prints_a_warning(run_play, options):
    rk.Game("pit_brawl").save("game.json")
    http_status, stderr = run_play(*options)
    assert (http_status, f"warning: {options[0]} has no effect" in stderr) == (0, True)


def read_player_names(path="game.json"):
    return json.loads(Path(path).read_text())["players"]


def test_save_remembers_seating_until_options_change_it(run_play):
    for options, game, expected_names in [
        (["--opponent", "easy", "--seat", 1], ["pit_brawl"], ["easy", None]),
        ([], ["pit_brawl"], ["easy", None]),
        ([], [], ["easy", None]),
        (["--opponent", "random"], [], ["random", None]),
        (["--seat", 0], [], [None, "random"]),
        (["--opponent", "human"], [], [None, None]),
        (["--opponent", "random"], [], [None, "random"]),
    ]:
        assert run_play("--save", "game.json", *options, game=game)[0] == 0
        assert read_player_names() == expected_names


def test_released_save_opens_with_a_notice(run_play):
    released_path = Path(__file__).parents[2] / "raskoll_env/core/serialization/saved_games/pit_brawl.json"
    Path("game.json").write_bytes(released_path.read_bytes())
    exit_status, stderr = run_play("--save", "game.json")
    assert (exit_status, "does not say who sat where" in stderr) == (0, True)
    assert (rk.Game.load("game.json"), read_player_names()) == (rk.Game.load(released_path), [None, "scripted"])


def test_saved_agent_that_imports_code_needs_the_option(run_play):
    run_play("--save", "game.json")
    saved_document = json.loads(Path("game.json").read_text()) | {"players": [None, "my_bot:AGENT"]}
    Path("game.json").write_text(json.dumps(saved_document))
    exit_status, stderr = run_play("--save", "game.json")
    assert (exit_status, "give it as --opponent if you trust it" in stderr) == (2, True)


def test_human_opponent_is_one_person(run_play):
    run_play("--opponent", "human", "--save", "game.json", game=["race"])
    assert read_player_names() == [None, None, "scripted", "scripted"]


def test_level_under_other_shape_keys_becomes_a_difficulty(run_play):
    exit_status, stderr = run_play("--opponent", "easy", "--set", "team_size=2", "--save", "game.json")
    (agent_name,) = filter(None, read_player_names())
    assert (exit_status, agent_name.endswith("@expert"), f"{agent_name} stands in" in stderr) == (0, True, True)


def test_run_directory_opponent_supplies_the_rules(run_play):
    run_directory = POLICY_FIXTURE
    assert run_play("--opponent", run_directory, "--save", "game.json")[0] == 0
    assert rk.Game.load("game.json").rules == rk.load_rules("pit_brawl", run_directory / "rules.toml")
