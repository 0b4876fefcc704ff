"""Putting the app together, and serving it on loopback."""

import base64
import hashlib
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from importlib.resources import files

from mien._core.threads import cores
from mien.archive import Archive
from mien.errors import (
    FaceError,
    GalleryError,
    MienError,
    NotFoundError,
    PhotoError,
    UsageError,
    needs_extra,
)
from mien.gallery.gallery import Gallery

try:
    import uvicorn
    from anyio.to_thread import current_default_thread_limiter
    from fastapi import Depends, FastAPI, Request
    from fastapi.exceptions import RequestValidationError
    from fastapi.responses import HTMLResponse, JSONResponse
    from fastapi.security import HTTPBearer
    from starlette.exceptions import HTTPException

    from mien.web import api
    from mien.web.guard import Guard
except ImportError:
    raise MienError(needs_extra("The web app", "web")) from None

_STATUS = {NotFoundError: 404, PhotoError: 422, FaceError: 422, UsageError: 422, GalleryError: 409}


def serve(gallery: Gallery, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the link, which carries this run's token."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise MienError(f"Port {port} cannot be used ({error.strerror}). Try --port 0.") from error
    # Small answers would otherwise wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener:
        gallery.ready_method()
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        app = Guard(_app(gallery), token, port)
        # The access log would show the token.
        config = uvicorn.Config(app, access_log=False, log_level="warning", ws="none")
        announce(f"http://127.0.0.1:{port}/?token={token}")
        uvicorn.Server(config).run([listener])


def _app(gallery: Gallery) -> FastAPI:
    @asynccontextmanager
    async def few_threads(_: FastAPI) -> AsyncIterator[None]:
        current_default_thread_limiter().total_tokens = 2 * cores()
        yield

    # FastAPI's own documentation pages load their scripts from other hosts.
    app = FastAPI(
        title="mien", version=version("mien"), docs_url=None, redoc_url=None, lifespan=few_threads
    )
    documented_token = [Depends(HTTPBearer(auto_error=False))]
    routers = (
        api.photos_router(gallery),
        api.faces_router(gallery),
        api.archive_router(Archive(gallery)),
        api.people_router(gallery),
        api.groups_router(Archive(gallery)),
    )
    for router in routers:
        app.include_router(router, prefix="/api", dependencies=documented_token)
    for kind in (MienError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _error_response)

    html, policy = _page()

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})

    return app


async def _error_response(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, RequestValidationError):
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return JSONResponse({"error": "; ".join(faults)}, 422)
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 500)
    return JSONResponse({"error": str(error)}, status)


def _page() -> tuple[str, str]:
    """The page with its style and script inside, and a policy under which nothing else runs."""
    html, style, script = (
        files("mien.web").joinpath(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )

    def allowed(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    policy = (
        f"default-src 'none'; style-src {allowed(style)}; script-src {allowed(script)}; "
        "img-src 'self' blob: data:; connect-src 'self'; frame-ancestors 'none'; "
        "base-uri 'none'; form-action 'none'"
    )
    return html.replace("/* page.css */", style).replace("/* page.js */", script), policy
