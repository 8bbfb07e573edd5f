"""`raskoll serve`."""

from typing import Annotated

import typer

import raskoll_env as rk
from raskoll_env.core.validation.extras import require_extra
from raskoll_experiments.name_parsing import parse_agent_name, parse_game_name
from raskoll_experiments.serve.limits import DEFAULT_MAX_SIMULATIONS
from raskoll_experiments.terminal import print_message

DEFAULT_PORT = 8600


def serve_moves(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1, or 0 for any.")] = DEFAULT_PORT,
    games: Annotated[
        list[str] | None, typer.Option("--game", metavar="GAME", help="Serve only this game; repeat it for more.")
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="NAME=AGENT", help="Also serve this agent, such as a run directory, as NAME."),
    ] = None,
    allowed_origins: Annotated[
        list[str] | None,
        typer.Option("--allow-origin", metavar="ORIGIN", help="Let pages at this origin call the service."),
    ] = None,
    max_simulations: Annotated[
        int, typer.Option(min=1, help="The largest N that a request may give in expert@N or search@N.")
    ] = DEFAULT_MAX_SIMULATIONS,
) -> None:
    """Serve legal actions, agents' moves and next positions as stateless JSON, on this machine only."""
    with require_extra("serve"):
        from raskoll_experiments.http_server import LoopbackServer
        from raskoll_experiments.serve.application import build_application
        from raskoll_experiments.serve.service import MoveService
    game_names = [parse_game_name(game) for game in games or rk.GAMES]
    service = MoveService(game_names, _parse_aliases(agents or []), max_simulations)
    server = LoopbackServer(build_application(service, allowed_origins or ()), port)
    print(server.url, flush=True)
    print_message(f"Serving {', '.join(game_names)}; see {server.url}openapi.json. Ctrl+C stops the server.")
    server.run()


def _parse_aliases(assignments: list[str]) -> dict[str, str]:
    aliases = {}
    for assignment in assignments:
        alias, _, agent_name = assignment.partition("=")
        if not (alias and agent_name):
            raise ValueError(f"--agent takes NAME=AGENT, as in boss=runs/mine, not {assignment!r}")
        if alias in aliases:
            raise ValueError(f"--agent names {alias} twice")
        aliases[alias] = parse_agent_name(agent_name)
    return aliases
