import copy
import json
import threading
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

import raskoll_env as rk
from examples.move_client import play_game
from raskoll_agents import load
from raskoll_agents.registry import EXPERT_DIRECTORY
from raskoll_experiments.http_server import LOOPBACK_ADDRESS, LoopbackServer
from raskoll_experiments.serve import odds
from raskoll_experiments.serve.application import build_application
from raskoll_experiments.serve.limits import MAX_BODY_BYTES
from raskoll_experiments.serve.service import MoveService

ALLOWED_ORIGIN = "http://localhost:5173"
RACE = {"game": "race", "rules": {"loadout": "mirror"}}
CONTEST_ACTION = "move N 1"
SMALL_POSITION = {"bashers": [[{"square": [5, 6]}], [{"square": [5, 8]}]]}


@pytest.fixture(scope="module")
def server():
    service = MoveService(aliases={"Boss": str(EXPERT_DIRECTORY / "pit_brawl")}, max_simulations=50)
    server = LoopbackServer(build_application(service, [f"{ALLOWED_ORIGIN}/"]), 0)
    server_thread = threading.Thread(target=server.run)
    server_thread.start()
    yield server
    server.stop()
    server_thread.join()


def send_request(server, method, path, body=None, headers=None):
    """Return the response, with its body as `content`."""
    with closing(HTTPConnection(LOOPBACK_ADDRESS, server.port)) as connection:
        connection.request(method, path, body, {"Content-Type": "application/json", **(headers or {})})
        response = connection.getresponse()
        response.content = response.read()
    return response


@pytest.fixture
def post_request(server):
    def post_fields(path, expected_status=200, **fields):
        response = send_request(server, "POST", path, json.dumps({"game": "pit_brawl", **fields}))
        assert response.status == expected_status, response.content
        return json.loads(response.content)

    return post_fields


def create_contest_position():
    game = rk.Game("pit_brawl", position=SMALL_POSITION)
    game.step("activate 0")
    return game.position()


def play_scripted(game, step_count):
    for _ in range(step_count):
        game.step(game.ask("scripted"))
    return game


def test_every_game_agrees_with_the_library(post_request, game_name):
    game = play_scripted(rk.Game(game_name, seed=0), 40)
    request = {"game": game_name, "position": game.position()}
    legal_actions = post_request("/actions", **request)
    assert legal_actions["player"] == game.player
    assert [action["id"] for action in legal_actions["actions"]] == game.legal_actions()
    for action in legal_actions["actions"]:
        assert sum(outcome["probability"] for outcome in action["outcomes"]) == pytest.approx(1)
    move = post_request("/move", **request)
    assert move["id"] == game.ask(load("expert", game_name))
    successor_positions = [json.loads(json.dumps(successor.position())) for _, successor in game.outcomes(move["id"])]
    assert post_request("/step", action=move["action"], **request)["position"] in successor_positions


@pytest.mark.parametrize("agent", ["scripted", "Pretrained", "hard", "search@8", "expert@8", "boss"])
def test_deterministic_agents_move_as_in_the_library(post_request, agent):
    game = play_scripted(rk.Game("pit_brawl", seed=0), 25)
    expected_action = game.ask(load({"boss": "expert"}.get(agent, agent.lower()), "pit_brawl"))
    assert post_request("/move", position=game.position(), agent=agent)["id"] == expected_action


@pytest.mark.parametrize("agent", ["random", "easy", "0.1@expert"])
def test_random_moves_repeat_only_with_a_seed(post_request, agent):
    request = {"position": rk.Game("pit_brawl", seed=0).position(), "agent": agent}
    assert len({post_request("/move", seed=3, **request)["id"] for _ in range(5)}) == 1
    assert len({post_request("/move", **request)["id"] for _ in range(30)}) > 1


def test_dice_are_fresh_unless_seeded_and_one_seed_does_not_repeat_them(post_request):
    def roll_dice(round_number=1, **fields):
        position = create_contest_position() | {"round": round_number}
        events = post_request("/step", position=position, action=CONTEST_ACTION, **fields)["events"]
        return next(tuple(event["dice"]) for event in events if event["dice"])

    assert len({roll_dice() for _ in range(10)}) > 1
    assert len({roll_dice(seed=1) for _ in range(5)}) == 1
    assert len({roll_dice(round_number, seed=1) for round_number in range(1, 7)}) > 2
    assert roll_dice(dice=[4, 2]) == (4, 2)


def test_odds_of_a_contest_are_exact(post_request):
    (action,) = post_request("/actions", position=create_contest_position(), action=CONTEST_ACTION)["actions"]
    successors = rk.Game("pit_brawl", position=create_contest_position()).outcomes(CONTEST_ACTION)
    assert [outcome["probability"] for outcome in action["outcomes"]] == pytest.approx([item[0] for item in successors])
    assert action["event_odds"]["contest"] == 1


def test_hit_and_miss_keep_their_odds_if_they_reach_one_position(post_request):
    rules = {"weapons": {"rifle": {"damage": 0}}}
    crews = [{"characters": [{"role": "gunner", "at": [2, 2]}]}, {"characters": [{"role": "driver", "at": [2, 12]}]}]
    game = rk.Game("skirmish", rules, position={"crews": crews})
    game.step("activate gunner")
    assert len(game.outcomes("shoot 1 driver")) == 1
    request = {"game": "skirmish", "rules": rules, "position": game.position(), "action": "shoot 1 driver"}
    assert post_request("/actions", **request)["actions"][0]["event_odds"] == pytest.approx(
        {"hit": 2 / 3, "miss": 1 / 3}
    )


def test_odds_and_moves_do_not_depend_on_hidden_hands(post_request):
    game = play_scripted(rk.Game("race", RACE["rules"], seed=0), 60)
    responses = []
    for card in ("nitro", "caltrops"):
        position = copy.deepcopy(game.position())
        for seat, rig in enumerate(position["rigs"]):
            rig["hand"] = rig.get("hand", []) if seat == game.player else [card]
        moves = [
            post_request("/move", position=position, agent=name, seed=1, **RACE) for name in ("random", "search@8")
        ]
        responses.append([post_request("/actions", position=position, **RACE), *moves])
    assert responses[0] == responses[1]


def test_private_events_go_only_to_their_viewer(post_request):
    def list_audiences(**fields):
        return [event["audience"] for event in post_request("/start", seed=0, **RACE, **fields)["events"]]

    assert all(len(audience) == 4 for audience in list_audiences())
    assert [audience for audience in list_audiences(viewer=2) if len(audience) < 4][:1] == [[2]]
    assert all(2 in audience for audience in list_audiences(viewer=2))


def test_odds_stop_at_the_limit_and_one_action_can_be_asked_for(post_request, monkeypatch):
    monkeypatch.setattr(odds, "MAX_OUTCOMES", 1)
    position = rk.Game("pit_brawl", seed=0).position()
    first_action, *later_actions = post_request("/actions", position=position)["actions"]
    assert (len(first_action["outcomes"]), {action["outcomes"] for action in later_actions}) == (1, {None})
    (action,) = post_request("/actions", position=position, action=later_actions[0]["action"])["actions"]
    assert action["outcomes"][0]["probability"] == 1


@pytest.fixture
def readable_files(tmp_path, monkeypatch):
    """Put valid rules and a track where a request could name them."""
    (tmp_path / "mine.toml").write_text("max_rounds = 9")
    track_path = Path(rk.__file__).parent / "burnt_earth/tracks/oval.toml"
    (tmp_path / "track.toml").write_bytes(track_path.read_bytes())
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("game", "rules"),
    [
        ("pit_brawl", "mine.toml"),
        ("pit_brawl", {" Base ": "mine.toml"}),
        ("pit_brawl", {"base.base": "mine.toml"}),
        ("pit_brawl", {"base": {"base": "mine.toml"}}),
        ("race", {"track": "track.toml"}),
        ("campaign", {"schedule": [{"mode": "laps", "track": "track.toml"}]}),
    ],
)
def test_rules_that_name_a_file_are_refused(post_request, readable_files, game, rules):
    assert rk.load_rules(game, rules) != rk.load_rules(game)
    assert post_request("/start", 400, game=game, rules=rules)["error"].startswith(
        ("rules: unknown preset", "rules: 'track")
    )


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        ("/start", {"game": "examples.pig:PIG"}, "unknown game"),
        ("/start", {"rules": {"mvoe": 3}}, "did you mean 'move'"),
        ("/start", {"rules": "\ud800"}, "rules"),
        ("/start", {"viewer": 2}, "viewer"),
        ("/start", {"sead": 1}, "did you mean 'seed'"),
        ("/move", {}, "position: Field required"),
        ("/move", {"position": {"bashers": 3}}, "bashers"),
        ("/move", {"position": SMALL_POSITION, "agent": "json:JSONDecoder"}, "unknown agent"),
        ("/move", {"position": SMALL_POSITION, "agent": str(EXPERT_DIRECTORY / "pit_brawl")}, "unknown agent"),
        ("/move", {"position": SMALL_POSITION, "agent": "easy@runs/mine"}, "unknown agent"),
        ("/move", {"position": SMALL_POSITION, "agent": "0.3@search"}, "unknown agent"),
        ("/move", {"position": SMALL_POSITION, "agent": "search@51"}, "limit of 50"),
        ("/move", {"position": SMALL_POSITION, "agent": "expert@51"}, "limit of 50"),
        (
            "/move",
            {"position": SMALL_POSITION, "agent": "optimal", "rules": {"move": 4}},
            "only under the rules of the preset tiny",
        ),
        ("/step", {"position": SMALL_POSITION, "action": 10**30}, "is illegal"),
        ("/step", {"position": SMALL_POSITION, "action": "activate 0", "dice": [0]}, "forced die"),
        ("/actions", {"position": SMALL_POSITION, "action": "activate 3"}, "is illegal"),
    ],
)
def test_invalid_request_is_refused_with_its_cause(post_request, path, fields, message):
    assert message in post_request(path, 400, **fields)["error"]


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        ("{", "application/json", 400),
        ("[" * 100_000, "application/json", 400),
        ('{"game": "league", "rules": {"a": ' + "[" * 2000 + "]" * 2000 + "}}", "application/json", 400),
        ('{"game": "league"}', "text/plain", 400),
        (" " * (MAX_BODY_BYTES + 1), "application/json", 413),
    ],
    ids=["truncated", "deep", "deep rules", "not json", "large"],
)
def test_invalid_body_is_refused(server, body, content_type, status):
    assert send_request(server, "POST", "/start", body, {"Content-Type": content_type}).status == status


def test_only_named_origins_and_loopback_hosts_are_served(server):
    body = json.dumps({"game": "league"})
    for origin in ("http://localhost:5174", "null"):
        assert send_request(server, "POST", "/start", body, {"Origin": origin}).status == 403
    preflight_headers = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "content-type"}
    for response in (
        send_request(server, "OPTIONS", "/start", None, {"Origin": ALLOWED_ORIGIN, **preflight_headers}),
        send_request(server, "POST", "/start", body, {"Origin": ALLOWED_ORIGIN}),
    ):
        assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (200, ALLOWED_ORIGIN)
    assert send_request(server, "GET", "/games", headers={"Host": "other.invalid"}).status == 400


def test_descriptions_list_the_operations_and_the_agents(server):
    description, games = (json.loads(send_request(server, "GET", path).content) for path in ("/openapi.json", "/games"))
    assert list(description["paths"]) == ["/games", "/start", "/actions", "/move", "/step"]
    assert [entry["game"] for entry in games if "boss" in entry["agents"]] == ["pit_brawl"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--allow-origin", "*"], "scheme://host"),
        (["--agent", "runs/mine"], "NAME=AGENT"),
        (["--agent", "boss=runs/absent"], "boss: unknown agent"),
        (["--agent", "expert=scripted"], "is a shipped agent"),
    ],
)
def test_invalid_option_is_refused(run_cli, options, message):
    result = run_cli("serve", "--port", 0, *options)
    assert (result.status, message in result.err) == (2, True)


def test_example_client_plays_a_whole_game(server, capsys):
    play_game("pit_brawl", server.url)
    assert capsys.readouterr().out.splitlines()[-1].startswith("Returns: [")
