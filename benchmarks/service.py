"""Measures `raskoll serve`: the latency of `expert` moves, and a sustained load. Run `python -m benchmarks.service`."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import Annotated
from urllib.parse import urlsplit

import numpy as np
import typer

import raskoll_env as rk
from raskoll_experiments.terminal import print_table

POSITION_COUNT = 500
CONNECTION_COUNT = 8


class MoveClient(threading.local):
    """Sends move requests over one persistent connection for each thread."""

    def __init__(self, address: str) -> None:
        self._connection = HTTPConnection(address)

    def measure_latency(self, body: bytes, start_time: float | None = None) -> float:
        """Return the milliseconds from `start_time`, by default now, to the response. Raise unless it is a move."""
        start_time = start_time or time.perf_counter()
        self._connection.request("POST", "/move", body, {"Content-Type": "application/json"})
        if "action" not in (response := json.load(self._connection.getresponse())):
            raise RuntimeError(f"the service refused a request: {response}")
        return 1000 * (time.perf_counter() - start_time)


@contextmanager
def start_server() -> Iterator[str]:
    """Run the service in another process, and yield its `host:port`."""
    command = [sys.executable, "-m", "raskoll_experiments", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            yield urlsplit(process.stdout.readline()).netloc
        finally:
            process.terminate()


def create_request_bodies(game_name: str) -> list[bytes]:
    """Return a move request for every third decision of `scripted` that has a choice."""
    game, bodies = rk.Game(game_name, seed=0), list[bytes]()
    while len(bodies) < 3 * POSITION_COUNT:
        if len(game.legal_actions()) > 1:
            bodies.append(json.dumps({"game": game_name, "agent": "expert", "position": game.position()}).encode())
        game.step(game.ask("scripted"))
        if game.done:
            game.restart()
    return bodies[::3]


def measure_load(client: MoveClient, bodies: list[bytes], rate: float, seconds: float) -> tuple[float, list[float]]:
    """Send `rate` requests a second on a fixed schedule. Return the achieved rate, and each latency with queueing."""
    start_time, futures = time.perf_counter(), []
    with ThreadPoolExecutor(CONNECTION_COUNT) as thread_pool:
        for index in range(round(rate * seconds)):
            scheduled_time = start_time + index / rate
            time.sleep(max(scheduled_time - time.perf_counter(), 0))
            futures.append(thread_pool.submit(client.measure_latency, bodies[index % len(bodies)], scheduled_time))
    return len(futures) / (time.perf_counter() - start_time), [future.result() for future in futures]


def main(
    games: Annotated[list[str] | None, typer.Argument(help="The default is every game.")] = None,
    rate: Annotated[float, typer.Option(help="Requests a second under load.")] = 200,
    seconds: Annotated[float, typer.Option(help="The duration of each game's load.")] = 60,
) -> None:
    """Print the median and 99th-percentile latency in ms, for one request at a time and under load."""
    rows = []
    with start_server() as address:
        for game_name in games or rk.GAMES:
            bodies = create_request_bodies(game_name)
            client = MoveClient(address)
            client.measure_latency(bodies[0])  # loads the kernels and the agent
            idle_latencies = [client.measure_latency(body) for body in bodies]
            achieved_rate, load_latencies = measure_load(client, bodies, rate, seconds)
            figures = *np.percentile(idle_latencies, [50, 99]), achieved_rate, *np.percentile(load_latencies, [50, 99])
            rows.append([game_name, *(f"{figure:.1f}" for figure in figures)])
    print_table(("Game", "Median", "99%", "Requests/s", "Median under load", "99% under load"), rows)


if __name__ == "__main__":
    typer.run(main)
