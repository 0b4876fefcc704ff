"""What every request must pass before the app sees it."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 100_000_000
MOST_OTHER_BYTES = 1_000_000  # JSON, once parsed and checked, takes up to 500 times its size.
MOST_UPLOADS = 32

_TOO_LARGE = (
    f"The request is over the limit of {MOST_BYTES // 10**6} MB for a form with files, "
    f"or {MOST_OTHER_BYTES // 10**6} MB for anything else."
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Host and Origin keep out other sites in the user's browser, and the token other programs."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        self._uploads = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if refusal := self._refusal(request := HTTPConnection(scope)):
            status, reason = refusal
            headers = {"Retry-After": "1"} if status == 503 else None
            await JSONResponse({"error": reason}, status, headers)(
                scope, receive, send_with_headers
            )
            return
        is_upload = scope["method"] == "POST"
        self._uploads += is_upload
        try:
            await self._app(scope, _capped(receive, _most_bytes(request)), send_with_headers)
        finally:
            self._uploads -= is_upload

    def _refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if host not in self._hosts:
            return 403, "The Host header does not name this server."
        if origin is not None and origin != f"http://{host}":
            return 403, "Requests from other sites are refused."
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        given = bearer or request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(), self._token):
            return 401, "The token is missing or wrong. Use the link that `mien serve` printed."
        if int(request.headers.get("content-length", 0)) > _most_bytes(request):
            return 413, _TOO_LARGE
        if request.scope["method"] == "POST" and self._uploads >= MOST_UPLOADS:
            return 503, "The server is busy. Try again shortly."
        return None


def _most_bytes(request: HTTPConnection) -> int:
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    return MOST_BYTES if is_form else MOST_OTHER_BYTES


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
