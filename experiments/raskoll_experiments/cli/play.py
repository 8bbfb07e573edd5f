"""`raskoll play`."""

import os
import sys
import webbrowser
from contextlib import nullcontext, suppress
from pathlib import Path
from threading import Thread
from typing import Annotated, NamedTuple

import typer

import raskoll_env as rk
from raskoll_agents import load_calibration
from raskoll_agents.policies.levels import LEVELS
from raskoll_agents.registry import may_import_code
from raskoll_env.core.serialization.files import expand_user
from raskoll_env.core.serialization.output_directory import lock_output_file
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.errors import require
from raskoll_env.core.validation.extras import require_extra
from raskoll_experiments.cli.options import (
    GAME_HELP,
    RulesOption,
    SeedOption,
    SetOption,
    define_agent_option,
    resolve_rule_options,
)
from raskoll_experiments.diagnostics import warn_ineffective_option
from raskoll_experiments.name_parsing import HUMAN_PLAYER, parse_game_name
from raskoll_experiments.play.host import Host, load_saved_game
from raskoll_experiments.play.seating import (
    EXPERT_AGENT,
    SCRIPTED_AGENT,
    PlayerNames,
    is_built_in_name,
    load_adviser,
    load_players,
)
from raskoll_experiments.play.session import Player, Session
from raskoll_experiments.terminal import print_message


class SeatingOptions(NamedTuple):
    """The values of `--opponent`, `--watch` and `--seat`, each `None` if it is not given."""

    opponent: str | None
    watch: str | None
    seats: list[int] | None


def _parse_optional_game(raw_name: str | None) -> str | None:
    return None if raw_name is None else parse_game_name(raw_name)


def serve_game(
    game: Annotated[
        str | None,
        typer.Argument(metavar="[GAME]", callback=_parse_optional_game, help=f"{GAME_HELP} Omit it for the lobby."),
    ] = None,
    opponent: Annotated[
        str | None, define_agent_option("An agent, by default scripted, or 'human' to share the screen.")
    ] = None,
    watch: Annotated[str | None, define_agent_option("Give your seat to this agent, and watch.")] = None,
    hints: Annotated[str | None, define_agent_option("Who gives hints: by default expert.")] = None,
    seats: Annotated[
        list[int] | None, typer.Option("--seat", help="Your seat, by default 0; repeat it to share the screen.")
    ] = None,
    rules: RulesOption = None,
    settings: SetOption = None,
    seed: SeedOption = None,
    load_path: Annotated[Path | None, typer.Option("--load", metavar="FILE", help="Resume a saved game.")] = None,
    save_path: Annotated[
        Path | None,
        typer.Option("--save", metavar="FILE", help="Keep the game in this file, and resume it if it exists."),
    ] = None,
    port: Annotated[int, typer.Option(help="On 127.0.0.1; 0 takes any free port.")] = 8765,
    browser: Annotated[bool, typer.Option(help="Open the page, if there is a display.")] = True,
) -> None:
    """Play in a browser, against an agent or another person, or watch agents play."""
    with require_extra("play"):
        from raskoll_experiments.play.server import Server

    port = arguments.validate_integer(port, "--port", 0, 65535)
    if load_path and (rules or settings):
        raise ValueError("a saved game keeps its own rules, so --load takes no --rules or --set")
    save_path = save_path and expand_user(save_path)
    with lock_output_file(save_path) if save_path else nullcontext():
        is_resuming = save_path is not None and save_path.exists()
        if is_resuming and load_path:
            raise ValueError(f"{save_path} holds a game already; drop --load to resume it, or save elsewhere")
        seating = SeatingOptions(opponent, watch, seats)
        session = None
        if saved_path := save_path if is_resuming else load_path:
            saved_game, player_names = _load_game(saved_path, game, seating)
            if (rules or settings) and resolve_rule_options(saved_game.name, rules, settings) != saved_game.rules:
                raise ValueError(f"{saved_path} holds a game under other rules; drop them, or save elsewhere")
            session = _create_session(saved_game, player_names, hints, seed)
            if load_path:
                session.resume(saved_game)
            elif seed is not None:
                warn_ineffective_option("--seed", f"the game in {save_path} keeps its dice; only later games use it")
        elif game:
            game_rules = resolve_rule_options(game, rules, settings, [opponent, watch, hints])
            player_names = _assign_seats(game_rules.seats, seating)
            session = _create_session(rk.Game(game, game_rules, seed), player_names, hints, seed)
        elif any(seating) or rules or settings:
            raise ValueError(
                "--opponent, --watch, --seat, --rules and --set need a GAME; the lobby asks for these itself"
            )
        elif seed is not None:
            arguments.resolve_seed(seed)

        if hints and session is None:
            require(is_built_in_name(hints), f"--hints {hints} needs a GAME; the lobby takes only a built-in agent")
        server = Server(Host(session, hints, seed, save_path), port)
        if save_path:
            if session:
                session.enable_autosave(save_path)
            print_message(f"{'Resuming the game in' if is_resuming else 'Keeping the game in'} {save_path}")
        with suppress(KeyboardInterrupt):
            print_message(f"Play at {server.url} (Ctrl+C stops it)")
            print_message(f"From another machine, first run: ssh -L {server.port}:127.0.0.1:{server.port} HOST")
            if browser and _has_display():
                Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
            server.run()


def _create_session(game: rk.Game, player_names: PlayerNames, adviser_name: str | None, seed: int | None) -> Session:
    if adviser_name and None not in player_names:
        warn_ineffective_option("--hints", "no seat is played by a human")
    players_by_name = {name: _load_player(game, name) for name in dict.fromkeys(player_names)}
    players = [players_by_name[name] for name in player_names]
    return Session(game, players, load_adviser(game.name, game.rules, adviser_name), seed)


def _load_player(game: rk.Game, name: str | None) -> Player:
    """Return the player `name`. A level becomes a difficulty of `expert` if its policy has other shape keys."""
    rules, rulebook = game.rules, rk.load_rules(game.name)
    if name in LEVELS and any(getattr(rules, key) != getattr(rulebook, key) for key in rules.get_shape_keys()):
        level_name, calibration = name, load_calibration(EXPERT_AGENT, game.name)
        level_fraction = (list(LEVELS).index(name) + 1) / (len(LEVELS) + 1)
        score = calibration.min_score + level_fraction * (calibration.max_score - calibration.min_score)
        name = f"{score:.2f}@{EXPERT_AGENT}"
        print_message(f"{level_name} only plays with the rulebook's numbers of players and pieces, so {name} stands in")
    return load_players(game.name, rules, [name])[0]


def _assign_seats(seat_count: int, seating: SeatingOptions, saved_names: PlayerNames = ()) -> PlayerNames:
    """Return the name of each seat's player. `saved_names` supplies whatever `seating` leaves unset."""
    if saved_names and not any(seating):
        return saved_names
    saved_seats = [seat for seat, name in enumerate(saved_names) if name is None]
    if seating.opponent and len(saved_seats) == seat_count:
        saved_seats = []  # one of the saved people must make room for the opponent
    user_seats = [arguments.validate_integer(seat, "--seat", 0, seat_count - 1) for seat in seating.seats or ()]
    user_seats = user_seats or saved_seats or [0]
    if seating.opponent and len(set(user_seats)) == seat_count:
        warn_ineffective_option("--opponent", "--seat names every seat")
    opponent = seating.opponent or next(filter(None, saved_names), SCRIPTED_AGENT)
    names = [(seating.watch or HUMAN_PLAYER) if seat in user_seats else opponent for seat in range(seat_count)]
    if opponent == HUMAN_PLAYER:  # one other person, and not one for each remaining seat
        for seat in [seat for seat in range(seat_count) if seat not in user_seats][1:]:
            names[seat] = SCRIPTED_AGENT
    return [None if name == HUMAN_PLAYER else name for name in names]


def _load_game(path: Path, game: str | None, seating: SeatingOptions) -> tuple[rk.Game, PlayerNames]:
    """Return the game that is saved at `path`, and its players' names with the changes that `seating` gives."""
    saved_game, saved_names = load_saved_game(path)
    if game not in (None, saved_game.name):
        raise ValueError(f"{path}: this is a game of {saved_game.name}, not {game}")
    if not saved_names and not any(seating):
        print_message(f"{path} does not say who sat where. You have seat 0; --seat and --opponent change that.")
    player_names = _assign_seats(saved_game.num_players, seating, saved_names)
    for name in set(player_names) - {seating.opponent, seating.watch}:
        if name and may_import_code(name):
            raise ValueError(
                f"{path} names the agent {name:.200}, which runs code; give it as --opponent if you trust it"
            )
    return saved_game, player_names


def _has_display() -> bool:
    """Return whether `webbrowser` would open a graphical browser, and not a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
