"""What every request must pass before the app sees it."""

import re
import secrets
from collections.abc import Iterable

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.web import compreface
from mien.web.errors import error_response
from mien.web.page import old_link_page
from mien.web.uploads import is_form

MOST_BYTES = 100_000_000
MOST_OTHER_BYTES = 1_000_000  # JSON, once parsed and checked, takes up to 500 times its size.
MOST_UPLOADS = 32

_TOO_LARGE = (
    f"The request is over the limit of {MOST_BYTES // 10**6} MB for photos, "
    f"or {MOST_OTHER_BYTES // 10**6} MB for anything else."
)
_NO_TOKEN = "The token is missing or wrong. Use the link that `mien serve` printed, or MIEN_TOKEN."
_RETRY = {"Retry-After": "1"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Host and Origin keep out other sites in the user's browser, and the token other programs.

    `hosts` are names, each with or without a port. With None, any Host passes.
    """

    def __init__(self, app: ASGIApp, token: str, hosts: Iterable[str] | None) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = None if hosts is None else {host.lower() for host in hosts}
        self._uploads = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] != "http":  # No route takes a WebSocket.
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        if refusal := self._refusal(request):
            response = _refused(request, refusal)
            response.headers.update(refusal.headers or {})
            await response(scope, receive, send_with_headers)
            return
        is_upload = request.method == "POST"
        self._uploads += is_upload
        try:
            await self._app(scope, _capped(receive, _most_bytes(request)), send_with_headers)
        finally:
            self._uploads -= is_upload

    def _refusal(self, request: Request) -> HTTPException | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if self._hosts is not None and self._hosts.isdisjoint([host, re.sub(r":\d+$", "", host)]):
            return HTTPException(403, "The Host header does not name this server.")
        # Behind a proxy that ends TLS, the page's own requests come from https.
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return HTTPException(403, "Requests from other sites are refused.")
        if request.method in ("GET", "HEAD") and _path(request) == "/health":
            return None
        if not any(secrets.compare_digest(t.encode(), self._token) for t in _tokens(request)):
            return HTTPException(401, _NO_TOKEN)
        if int(request.headers.get("content-length", 0)) > _most_bytes(request):
            return HTTPException(413, _TOO_LARGE)
        if request.method == "POST" and self._uploads >= MOST_UPLOADS:
            return HTTPException(503, "The server is busy. Try again shortly.", _RETRY)
        return None


def _refused(request: Request, refusal: HTTPException) -> Response:
    """The refusal in the form that this client can show."""
    if _path(request).startswith(f"{compreface.PREFIX}/"):
        return compreface.error_response(refusal)
    if refusal.status_code == 401 and "text/html" in request.headers.get("accept", ""):
        return old_link_page()
    return error_response(refusal)


def _path(request: Request) -> str:
    """Without any prefix under which the app is mounted."""
    return str(request.scope["path"]).removeprefix(request.scope.get("root_path", ""))


def _tokens(request: Request) -> list[str]:
    """What stands in each place where a client may put the token."""
    return [
        request.headers.get("authorization", "").partition(" ")[2],
        request.headers.get("x-api-key", ""),
        request.query_params.get("token", ""),
        *compreface.KEY_IN_PATH.findall(_path(request)),
    ]


def _most_bytes(request: Request) -> int:
    takes_base64 = request.method == "POST" and compreface.TAKES_PHOTOS.fullmatch(_path(request))
    return MOST_BYTES if takes_base64 or is_form(request) else MOST_OTHER_BYTES


def _capped(receive: Receive, most_bytes: int) -> Receive:
    """For uploads that do not announce their length."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > most_bytes:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting
