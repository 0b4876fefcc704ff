"""Putting the app together."""

import os
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp

from mien.archive import Archive
from mien.archive.background import BackgroundScan
from mien.archive.browsing import Library
from mien.archive.review import Review
from mien.errors import UsageError
from mien.gallery.gallery import Gallery
from mien.web import api, compreface, library
from mien.web.errors import answer_errors, error_response
from mien.web.guard import Guard
from mien.web.page import page_router
from mien.web.schemas import Refusal
from mien.web.tokens import strong_token

Folders = Iterable[str | os.PathLike[str]]

_REFUSALS: dict[int | str, dict[str, Any]] = {
    422: {"model": Refusal, "description": "A damaged photo, no usable face, or a wrong field"},
    "default": {"model": Refusal, "description": "Any other refusal"},
}


def create_app(
    gallery: Gallery | str | os.PathLike[str] | None = None,
    *,
    token: str | None = None,
    hosts: Iterable[str] | None = None,
    photos: str | os.PathLike[str] | Folders = (),
) -> ASGIApp:
    """Make the app of `mien serve`, to run under any ASGI server or to mount in another app.

    Args:
        gallery: An open gallery or its file; by default the file that `MIEN_GALLERY` names.
        token: What every request must carry; by default `MIEN_TOKEN`. The app cannot know who
            can reach it, so the token must be strong.
        hosts: The only names, with or without a port, that `Host` may have; by default any.
        photos: A folder, or a list of them, that the page may scan.

    Returns:
        An ASGI app, with its models loaded.

    Raises:
        UsageError: There is no gallery or no strong token.
    """
    token = strong_token(token)
    if not isinstance(gallery, Gallery):
        if not (path := gallery or os.environ.get("MIEN_GALLERY")):
            raise UsageError("Give the app a gallery, or name its file in MIEN_GALLERY.")
        gallery = Gallery(path)
    folders = [photos] if isinstance(photos, str | os.PathLike) else photos
    return guarded_app(gallery, token, [hosts] if isinstance(hosts, str) else hosts, folders)


def guarded_app(
    gallery: Gallery, token: str, hosts: Iterable[str] | None, photos: Folders
) -> ASGIApp:
    """Every route behind the guard. The caller answers for the token's strength."""
    review = Review(gallery)
    scan = BackgroundScan(gallery, photos, review.prepare)
    gallery.ready_method()
    review.prepare()
    # FastAPI's own documentation pages load their scripts from other hosts.
    app = FastAPI(title="mien", version=version("mien"), docs_url=None, redoc_url=None)
    documented_token = [Depends(HTTPBearer(auto_error=False))]
    routers = (
        api.photos_router(gallery),
        api.faces_router(gallery, review),
        api.archive_router(Archive(gallery)),
        api.people_router(gallery, review),
        api.groups_router(Archive(gallery)),
        library.library_router(Library(gallery), review),
        library.review_router(review),
        library.scan_router(scan),
    )
    for router in routers:
        app.include_router(
            router, prefix="/api", dependencies=documented_token, responses=_REFUSALS
        )
    app.mount(compreface.PREFIX, compreface.application(gallery))
    answer_errors(app, error_response)

    app.include_router(page_router())

    @app.api_route("/health", methods=["GET", "HEAD"], include_in_schema=False)
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return Guard(app, token, hosts)
