"""The web app: a JSON API, CompreFace's API and one page."""

from mien.errors import MienError, needs_extra

try:
    import fastapi  # noqa: F401
    import uvicorn  # noqa: F401
except ImportError:
    raise MienError(needs_extra("The web app", "web")) from None

from mien.web.app import create_app

__all__ = ["create_app"]
