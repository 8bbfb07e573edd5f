"""The operations of the move service. Each builds a game from its request, and keeps nothing of it."""

import hashlib
import json
from collections.abc import Collection, Mapping

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.loader import list_presets
from raskoll_env.core.validation.arguments import validate_integer
from raskoll_env.core.validation.names import format_unknown_name, to_snake_case
from raskoll_experiments.serve import schemas
from raskoll_experiments.serve.agent_catalog import AgentCatalog
from raskoll_experiments.serve.limits import DEFAULT_MAX_SIMULATIONS
from raskoll_experiments.serve.odds import add_odds, describe_events, list_visible_events
from raskoll_experiments.serve.request_rules import resolve_request_rules


class MoveService:
    """Answers requests about positions. Any thread may call it. An invalid request raises `ValueError`.

    Args:
        games: The games to serve.
        aliases: Agents to serve besides the shipped ones: any agent's name, by the name that requests use.
        max_simulations: The largest `N` in `expert@N` and `search@N`.
    """

    def __init__(
        self,
        games: Collection[str] = rk.GAMES,
        aliases: Mapping[str, str] | None = None,
        max_simulations: int = DEFAULT_MAX_SIMULATIONS,
    ) -> None:
        self._games = tuple(dict.fromkeys(games))
        self._catalog = AgentCatalog(self._games, aliases or {}, max_simulations)

    def list_games(self) -> list[schemas.GameDescription]:
        """List the games, with their presets and agents."""
        return [
            schemas.GameDescription(
                game=game,
                version=get_spec(game).version,
                presets=list(list_presets(game)),
                agents=self._catalog.list_names(game),
            )
            for game in self._games
        ]

    def start_game(self, request: schemas.StartRequest) -> schemas.State:
        """Return the first position of a new game, and the events of its set-up."""
        return _describe_state(self._create_game(request, _derive_seed(request.seed, "start")), request.viewer)

    def list_actions(self, request: schemas.ActionsRequest) -> schemas.LegalActions:
        """List the legal actions with their exact odds. They depend only on what the deciding seat sees."""
        game = self._create_game(request, 0, request.position).fork(seed=0)
        action_ids = game.legal_actions()
        if request.action is not None:
            game.copy().step(request.action)  # raises if it is illegal
            action_ids = [game.action_id(request.action)]
        actions = [schemas.ActionWithOdds(action=game.action_name(action_id), id=action_id) for action_id in action_ids]
        if request.odds:
            add_odds(game, actions)
        return schemas.LegalActions(player=None if game.done else game.player, actions=actions)

    def choose_move(self, request: schemas.MoveRequest) -> schemas.Action:
        """Return an agent's move for the deciding seat. It depends on no other seat's hand, and is not applied."""
        game = self._create_game(request, 0, request.position)
        agent = self._catalog.load_agent(request.agent, game.ruleset)
        action_id = game.fork(seed=_derive_seed(request.seed, "move", game.observe().tobytes().hex())).ask(agent)
        return schemas.Action(action=game.action_name(action_id), id=action_id)

    def apply_action(self, request: schemas.StepRequest) -> schemas.State:
        """Apply an action, and return the next position and the events."""
        game = self._create_game(request, None, request.position)
        if request.seed is not None:
            seed = _derive_seed(request.seed, "step", game.position(), game.action_id(request.action))
            game = self._create_game(request, seed, request.position)
        game.step(request.action, request.dice)
        return _describe_state(game, request.viewer)

    def _create_game(
        self, request: schemas.RulesRequest, seed: int | None, position: schemas.Position | None = None
    ) -> rk.Game:
        if (game := to_snake_case(request.game)) not in self._games:
            raise ValueError(format_unknown_name("game", request.game, self._games))
        return rk.Game(game, resolve_request_rules(game, request.rules).rules, seed, position)


def _derive_seed(request_seed: int | None, *context: object) -> int | None:
    """Mix the JSON values `context` into `request_seed`, so that one seed gives unrelated dice in every step."""
    if request_seed is None:
        return None
    return int.from_bytes(hashlib.sha256(json.dumps([request_seed, *context], sort_keys=True).encode()).digest()[:8])


def _describe_state(game: rk.Game, viewer: int | None) -> schemas.State:
    if viewer is not None:
        validate_integer(viewer, "viewer", 0, game.num_players - 1)
    return schemas.State(
        position=game.position(),
        player=None if game.done else game.player,
        done=game.done,
        returns=list(game.returns),
        events=describe_events(list_visible_events(game, range(game.num_players) if viewer is None else [viewer])),
    )
