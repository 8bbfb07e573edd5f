"""Cross-origin protection for the server, and the page's content security policy."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _is_cross_origin(scope: Scope) -> bool:
    """Check the `Origin` and `Sec-Fetch-Site` headers. Clients other than browsers send neither, and are allowed."""
    headers = Headers(scope=scope)
    server_origin = f"http://{headers.get('host')}"
    if headers.get("origin", server_origin) != server_origin:
        return True
    # A link on any site may open the page itself.
    return scope["path"] != "/" and headers.get("sec-fetch-site", "none") not in ("same-origin", "none")


class SameOriginMiddleware:
    """ASGI middleware that rejects cross-origin requests, and adds `SECURITY_HEADERS` to every response."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        app = self.app
        if scope["type"] == "http" and _is_cross_origin(scope):
            app = JSONResponse({"error": "requests from other origins are refused"}, 403)
        await app(scope, receive, send_with_headers)
