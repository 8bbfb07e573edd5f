"""The ASGI application of the move service: its routes, origin checks and error responses."""

import json
import re
from collections.abc import Collection
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from raskoll_experiments.http_server import ALLOWED_HOSTS
from raskoll_experiments.serve import schemas
from raskoll_experiments.serve.limits import MAX_BODY_BYTES
from raskoll_experiments.serve.service import MoveService

API_VERSION = "1"
ORIGIN_PATTERN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?/?")
DEFAULT_PORTS = {"http": ":80", "https": ":443"}
MAX_LISTED_ERRORS = 3


class OriginMiddleware:
    """ASGI middleware that refuses a request whose `Origin` is not in `allowed_origins`. Only browsers send one."""

    def __init__(self, app: ASGIApp, allowed_origins: Collection[str]) -> None:
        self.app, self.allowed_origins = app, allowed_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer with status 403, or pass the request on."""
        origin = Headers(scope=scope).get("origin") if scope["type"] == "http" else None
        app = self.app
        if origin is not None and origin not in self.allowed_origins:
            app = _build_error_response(f"origin {origin:.200} is not allowed; name it with --allow-origin", 403)
        await app(scope, receive, send)


def build_application(service: MoveService, allowed_origins: Collection[str] = ()) -> FastAPI:
    """Return the application for `service`. Browsers may call it only from pages at `allowed_origins`.

    Raises:
        ValueError: One of `allowed_origins` is not of the form `scheme://host[:port]`.
    """
    origins = [_normalize_origin(origin) for origin in allowed_origins]
    application = FastAPI(
        title="Raskoll move service",
        summary="Legal actions, odds, agents' moves and next positions. The server keeps no games.",
        version=API_VERSION,
        docs_url=None,  # both pages load scripts from another host
        redoc_url=None,
        telemetry={"auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": schemas.Error, "description": "The request is refused."}},
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=ALLOWED_HOSTS),
            Middleware(OriginMiddleware, allowed_origins=origins),
            Middleware(
                CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"], allow_private_network=True
            ),
            Middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES),
        ],
        exception_handlers={
            ValueError: _report_error,
            RequestValidationError: _report_error,
            HTTPException: _report_error,
        },
    )
    application.get("/games")(service.list_games)
    application.post("/start")(service.start_game)
    application.post("/actions")(service.list_actions)
    application.post("/move")(service.choose_move)
    application.post("/step")(service.apply_action)
    return application


def _normalize_origin(origin: str) -> str:
    """Return `origin` as a browser sends it."""
    origin_match = ORIGIN_PATTERN.fullmatch(origin.lower())
    if origin_match is None:
        raise ValueError(f"an origin is scheme://host[:port], such as http://localhost:5173, not {origin!r:.200}")
    scheme, host, port = origin_match.groups("")
    return f"{scheme}://{host}{'' if port == DEFAULT_PORTS.get(scheme) else port}"


async def _report_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _build_error_response(error.detail, error.status_code)
    if isinstance(error, RequestValidationError):
        return _build_error_response("; ".join(map(_format_validation_error, error.errors()[:MAX_LISTED_ERRORS])), 400)
    return _build_error_response(str(error), 400)


def _format_validation_error(details: dict[str, Any]) -> str:
    if isinstance(details["input"], bytes):
        return "the body must be JSON, sent with Content-Type: application/json"
    return f"{'.'.join(map(str, details['loc'])):.200}: {details['msg'].removeprefix('Value error, ')}"


def _build_error_response(message: str, status_code: int) -> Response:
    # `JSONResponse` cannot encode an unpaired surrogate, which a message may quote from the request.
    return Response(json.dumps({"error": message}), status_code, media_type="application/json")
