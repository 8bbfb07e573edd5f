"""The JSON API of a host, and the ASGI application that serves it with the page."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from raskoll_env.core.serialization import replay_format, saved_game
from raskoll_env.core.validation.models import Model, StrictInteger, validate_model
from raskoll_experiments.diagnostics import format_error
from raskoll_experiments.http_server import ALLOWED_HOSTS
from raskoll_experiments.play.host import Host
from raskoll_experiments.play.lobby import LobbyForm, select_setup
from raskoll_experiments.play.security import SameOriginMiddleware
from raskoll_experiments.play.session import Session
from raskoll_experiments.replay.review import Review
from raskoll_experiments.replay.review_page import STYLE_SHEET, render_review

type Handler = Callable[[bytes], Any]  # from a request's body to a response or a JSON value


class RevisionRequest(Model):
    """A request body with the `revision` of the state that the client last received."""

    revision: StrictInteger


class ActionRequest(RevisionRequest):
    """A request body that also names an `action`."""

    action: str


class LobbyRequest(Model):
    """A request body with the `settings` of the lobby's fields, by key."""

    settings: dict[str, str]


class StartRequest(RevisionRequest, LobbyRequest):
    """A request body that starts the game of its `settings`."""


class StaleRevisionError(ValueError):
    """A request refers to an earlier state, as the second click of a double click does."""


class HostApi:
    """The endpoints of `host`. Requests are handled one at a time."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._lock = Lock()

    def build_routes(self) -> list[Route]:
        """Return a route under `/api/` for each endpoint."""
        host = self._host
        endpoints: list[tuple[str, str, Handler]] = [
            ("GET", "state", lambda _: host.get_state()),
            ("GET", "save", lambda _: self._build_download(host.session.write_download, "saved")),
            ("GET", "replay", lambda _: self._build_download(host.session.build_replay().save, "replay")),
            ("GET", "review", lambda _: _serialize_review(host.review_game())),
            ("POST", "lobby", _handle_lobby),
            ("POST", "start", self._handle_start),
            ("POST", "act", self._handle_act),
            ("POST", "advance", self._build_update_handler(Session.advance)),
            ("POST", "reveal", self._build_update_handler(Session.reveal)),
            ("POST", "undo", self._build_update_handler(Session.undo)),
            ("POST", "restart", self._build_update_handler(Session.restart)),
            ("POST", "resume", self._handle_resume),
            ("POST", "odds", self._handle_odds),
            ("POST", "hint", self._handle_hint),
            ("POST", "hints", self._handle_hints),
        ]
        upload_route = self._build_route("POST", "review", self._handle_replay_upload, replay_format.MAX_BYTES)
        return [*(self._build_route(*endpoint) for endpoint in endpoints), upload_route]

    def _build_route(self, method: str, endpoint_name: str, handler: Handler, max_bytes: int | None = None) -> Route:
        def handle_body(body: bytes) -> Response:
            try:
                with self._lock:
                    handler_result = handler(body)
            except ValueError as error:
                status_code = 409 if isinstance(error, StaleRevisionError) else 400
                return JSONResponse({"error": format_error(error)}, status_code)
            return handler_result if isinstance(handler_result, Response) else JSONResponse(handler_result)

        async def handle_request(request: Request) -> Response:
            return await run_in_threadpool(handle_body, await request.body())

        return Route(f"/api/{endpoint_name}", handle_request, methods=[method], max_body_size=max_bytes)

    def _parse_request[RequestT: RevisionRequest](self, request_type: type[RequestT], body: bytes) -> RequestT:
        """Validate `body` as `request_type`, and check that it refers to the current revision."""
        request = _parse_body(request_type, body)
        if request.revision != self._host.revision:
            raise StaleRevisionError(f"revision is {request.revision}, but the game is at {self._host.revision}")
        return request

    def _build_update_handler(self, update_session: Callable[[Session], None]) -> Handler:
        def handle_update(body: bytes) -> Any:
            self._parse_request(RevisionRequest, body)
            update_session(self._host.session)
            return self._host.get_state()

        return handle_update

    def _handle_start(self, body: bytes) -> Any:
        self._host.start_game(self._parse_request(StartRequest, body).settings)
        return self._host.get_state()

    def _handle_act(self, body: bytes) -> Any:
        self._host.session.act(self._parse_request(ActionRequest, body).action)
        return self._host.get_state()

    def _handle_odds(self, body: bytes) -> Any:
        outcomes = self._host.session.compute_odds(self._parse_request(ActionRequest, body).action)
        arrival = round(sum(outcome["probability"] for outcome in outcomes if outcome.get("arrives")), 9)
        return {"arrival": arrival if "arrives" in outcomes[0] else None, "outcomes": outcomes}

    def _handle_hint(self, body: bytes) -> Any:
        self._parse_request(RevisionRequest, body)
        return {"action": self._host.session.get_hint()}

    def _handle_hints(self, body: bytes) -> Any:
        self._parse_request(RevisionRequest, body)
        return {"hints": self._host.session.list_hints()}

    def _handle_resume(self, body: bytes) -> Any:
        with _create_temporary_path("the saved game") as path:
            path.write_bytes(body)
            self._host.resume_game(path)
        return self._host.get_state()

    def _handle_replay_upload(self, body: bytes) -> Any:
        with _create_temporary_path("the replay") as path:
            path.write_bytes(body)
            return _serialize_review(self._host.review_file(path))

    def _build_download(self, save_file: Callable[[Path], Any], file_suffix: str) -> Response:
        with _create_temporary_path("the download") as path:
            save_file(path)
            file_name = f"{self._host.session.game.name}-{file_suffix}.json"
            headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
            return Response(path.read_bytes(), headers=headers, media_type="application/json")


def _parse_body[RequestT: Model](request_type: type[RequestT], body: bytes) -> RequestT:
    try:
        request_fields = json.loads(body)
    except (ValueError, RecursionError):
        raise ValueError("request: the body is not JSON") from None
    return validate_model(request_type, request_fields, "request")


def _handle_lobby(body: bytes) -> Any:
    select_setup(form := LobbyForm(_parse_body(LobbyRequest, body).settings))
    return {"fields": form.fields}


def _serialize_review(review: Review) -> Any:
    return review.to_json() | {"html": render_review(review)}


@contextmanager
def _create_temporary_path(description: str) -> Iterator[Path]:
    """Yield a path in a temporary directory, and replace it with `description` in the message of any `ValueError`."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "game.json")
        try:
            yield path
        except ValueError as error:
            raise ValueError(str(error).replace(str(path), description)) from None


def build_application(host: Host) -> Starlette:
    """Return the ASGI application that serves the API of `host` and the page."""
    static_files = StaticFiles(packages=[(__package__, "page")], html=True)
    review_style = Route("/review.css", lambda _: Response(STYLE_SHEET.read_bytes(), media_type="text/css"))
    return Starlette(
        routes=[*HostApi(host).build_routes(), review_style, Mount("/", static_files)],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=ALLOWED_HOSTS), Middleware(SameOriginMiddleware)],
        max_body_size=saved_game.MAX_BYTES,
    )
