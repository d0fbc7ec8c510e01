"""The web server. It answers GET alone, and changes nothing."""

import ipaddress
import json
import socket
import threading
from collections.abc import Iterator, Sequence
from importlib.resources import files as resources
from pathlib import PurePosixPath
from typing import BinaryIO
from urllib.parse import parse_qsl, quote

from paretune.connection_strings import hide_passwords
from paretune.dashboard import files
from paretune.dashboard.live import Store
from paretune.dashboard.page import Address
from paretune.dashboard.updates import Updates
from paretune.errors import StorageError
from paretune.extras import needs_extra

with needs_extra("dashboard", "the dashboard"):
    import uvicorn
    from plotly.offline import get_plotlyjs
    from starlette.applications import Starlette
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.requests import Request
    from starlette.responses import Response, StreamingResponse
    from starlette.routing import Route

LOOPBACK = "127.0.0.1"
MAX_OPEN_STUDIES = 8
CHUNK_BYTES = 2**18
HEADERS = {
    # Only the page's own scripts run, and nothing comes from elsewhere. Plotly's WebGL code needs eval.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
FILE_HEADERS = HEADERS | {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}


def application(store: Store, name: str | None, hosts: Sequence[str]) -> Starlette:
    """Return the dashboard of a store, which opens on the study `name` and answers to the names `hosts`."""
    updates = Updates(store, name)
    # A thread that had to wait for Python between a query's rows would keep the store locked meanwhile.
    lock = threading.Lock()

    def update(request: Request) -> Response:
        query = Address(request.query_params)
        address = Address(parse_qsl(query.get("address", "")))
        with lock:
            try:
                answer, status = updates.since(query.get("tab", ""), query.number("serial"), address), 200
            except StorageError as error:
                answer, status = {"error": hide_passwords(str(error))}, 503
            body = json.dumps(answer, separators=(",", ":"))
        return Response(body, status, HEADERS, "application/json")

    def trial_file(request: Request) -> Response:
        query = Address(parse_qsl(request.url.query, errors="surrogateescape"))
        study, number, file_name = query.get("study"), query.number("trial"), query.get("name", "")
        directory = None
        with lock:
            try:
                if study is not None and number is not None and study in store.names():
                    directory = files.directory_of(store.study(study), number)
            except StorageError as error:
                return Response(hide_passwords(str(error)), 503, HEADERS, "text/plain")
        if directory is None or (file := files.open_file(directory, file_name)) is None:
            return Response("The trial has no such file.", 404, HEADERS, "text/plain")
        return _file_response(file, PurePosixPath(file_name))

    own, shared = resources("paretune.dashboard"), resources("paretune.report")
    routes = [
        _asset("/", "text/html", own.joinpath("dashboard.html").read_bytes()),
        _asset(
            "/dashboard.css",
            "text/css",
            shared.joinpath("page.css").read_bytes(),
            own.joinpath("dashboard.css").read_bytes(),
        ),
        _asset(
            "/dashboard.js",
            "text/javascript",
            shared.joinpath("plots.js").read_bytes(),
            own.joinpath("dashboard.js").read_bytes(),
        ),
        _asset("/plotly.js", "text/javascript", get_plotlyjs().encode()),
        Route("/update", update),
        Route("/file", trial_file),
    ]
    # Another site can point its own name at this machine, and its pages could then read the answers.
    host_check = Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    return Starlette(routes=routes, middleware=[host_check])


def listen(host: str, port: int) -> socket.socket:
    """Take a port; 0 means any that is free."""
    if not 0 <= port < 2**16:
        raise ValueError(f"the port must be from 0 to 65535, not {port}")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise OSError(
            f"cannot listen on {host}, port {port}: {reason}; --port 0 takes any free port"
        ) from None


def host_names(host: str, further: Sequence[str]) -> list[str]:
    """Return the names by which a server on `host` may be addressed."""
    names = [LOOPBACK, "localhost", "[::1]", f"[{host}]" if ":" in host else host, *further]
    return [name.lower() for name in (names if is_local(host) else [*names, socket.gethostname()])]


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def server_for(app: Starlette) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=1)
    )


def _asset(path: str, media_type: str, *parts: bytes) -> Route:
    content = b"".join(parts)
    return Route(path, lambda _: Response(content, headers=HEADERS, media_type=media_type))


def _file_response(file: BinaryIO, path: PurePosixPath) -> Response:
    start, headers = file.read(CHUNK_BYTES), FILE_HEADERS
    if path.suffix.lower() in files.IMAGE_TYPES:
        media_type = f"image/{files.IMAGE_TYPES[path.suffix.lower()]}"
    elif b"\0" not in start:
        media_type = "text/plain"
    else:
        media_type = "application/octet-stream"
        headers = headers | {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.name, errors='replace')}"
        }

    # It is sent without a length, since a log may grow meanwhile.
    def chunks() -> Iterator[bytes]:
        with file:
            yield start
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    return StreamingResponse(chunks(), headers=headers, media_type=media_type)
