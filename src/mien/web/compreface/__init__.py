"""CompreFace's recognition, detection and verification services, answered by a gallery."""

import re

from fastapi import FastAPI

from mien.gallery.gallery import Gallery
from mien.web.compreface import routes
from mien.web.compreface.collection import Collection
from mien.web.compreface.errors import error_response
from mien.web.errors import answer_errors

__all__ = ["KEY_IN_PATH", "PREFIX", "TAKES_PHOTOS", "application", "error_response"]

PREFIX = "/api/v1"
KEY_IN_PATH = re.compile(rf"^{PREFIX}/static/(.+)/images/")
TAKES_PHOTOS = re.compile(rf"{PREFIX}/\w+/(recognize|detect|verify|faces|faces/[^/]+/verify)")


def application(gallery: Gallery) -> FastAPI:
    """An app of its own, since its errors have another shape."""
    # A redirect would turn the deletion of a face with an empty id into that of every face.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    collection = Collection(gallery)
    app.include_router(routes.photos_router(gallery, collection))
    app.include_router(routes.subjects_router(collection))
    app.include_router(routes.examples_router(gallery, collection))
    answer_errors(app, error_response)
    return app
