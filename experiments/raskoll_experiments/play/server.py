"""The HTTP server of the play page."""

from raskoll_experiments.http_server import LoopbackServer
from raskoll_experiments.play.api import build_application
from raskoll_experiments.play.host import Host
from raskoll_experiments.play.session import Session


class Server(LoopbackServer):
    """Serves the play page on 127.0.0.1.

    Args:
        session: The first game to serve, or a `Host`, which may have none yet.
        port: The TCP port, or 0 for any free port.

    Raises:
        ValueError: If `port` cannot be bound.
    """

    def __init__(self, session: Session | Host, port: int) -> None:
        super().__init__(build_application(session if isinstance(session, Host) else Host(session)), port)
