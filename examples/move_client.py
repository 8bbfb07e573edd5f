"""Plays a whole game through `raskoll serve`, with the standard library alone.

Usage: python examples/move_client.py [GAME] [URL]
"""

import json
import sys
from urllib.request import ProxyHandler, Request, build_opener

OPENER = build_opener(ProxyHandler({}))  # the service is on this machine, so no proxy applies


def play_game(game="pit_brawl", url="http://127.0.0.1:8600/"):
    """Play `expert` in seat 0 against `scripted`, and print what seat 0 sees."""

    def call_service(path, **fields):
        body = json.dumps({"game": game, **fields}).encode()
        with OPENER.open(Request(f"{url.rstrip('/')}/{path}", body, {"Content-Type": "application/json"})) as response:
            return json.load(response)

    state = call_service("start", viewer=0)
    while not state["done"]:
        move = call_service("move", position=state["position"], agent="expert" if state["player"] == 0 else "scripted")
        state = call_service("step", position=state["position"], action=move["action"], viewer=0)
        for event in state["events"]:
            print(event["text"])
    print("Returns:", state["returns"])


if __name__ == "__main__":
    play_game(*sys.argv[1:])
