"""The HTTP server of `raskoll play` and `raskoll serve`."""

import socket

import uvicorn
from starlette.types import ASGIApp

LOOPBACK_ADDRESS = "127.0.0.1"
ALLOWED_HOSTS = (LOOPBACK_ADDRESS, "localhost", "[::1]")  # on any port, since an SSH tunnel may use another


class LoopbackServer:
    """Serves an application on 127.0.0.1. The constructor binds the port, so clients can connect before `run` starts.

    Args:
        application: The ASGI application.
        port: The TCP port, or 0 for any free port.

    Attributes:
        port: The bound port.
        url: The root URL, which ends in `/`.
        socket: The listening socket.

    Raises:
        ValueError: If `port` cannot be bound.
    """

    def __init__(self, application: ASGIApp, port: int) -> None:
        try:
            self.socket = socket.create_server((LOOPBACK_ADDRESS, port))
        except OSError as error:
            raise ValueError(f"port {port}: {error.strerror}; choose another with --port") from None
        # With Nagle's algorithm, each response body would wait 40 ms for its headers to be acknowledged.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.port: int = self.socket.getsockname()[1]
        self.url = f"http://{LOOPBACK_ADDRESS}:{self.port}/"
        self._server = uvicorn.Server(uvicorn.Config(application, log_level="warning", ws="none"))

    def run(self) -> None:
        """Serve requests until Ctrl+C or `stop`."""
        self._server.run([self.socket])

    def stop(self) -> None:
        """Make `run` return. Any thread may call this."""
        self._server.should_exit = True
