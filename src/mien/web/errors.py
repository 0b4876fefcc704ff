"""The status and the cause that a failed request gets."""

from collections.abc import Callable

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mien.errors import FaceError, GalleryError, MienError, NotFoundError, PhotoError, UsageError

_STATUS = {
    NotFoundError: 404,
    PhotoError: 422,
    FaceError: 422,
    UsageError: 422,
    GalleryError: 409,
    ClientDisconnect: 400,
}


def explain(error: Exception) -> tuple[int, str]:
    """The status of an error, and its cause in words."""
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        return 422, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 500)
    return status, str(error)


def error_response(error: Exception) -> JSONResponse:
    """An error in the shape of mien's own API."""
    status, cause = explain(error)
    return JSONResponse({"error": cause}, status)


def answer_errors(app: FastAPI, respond: Callable[[Exception], JSONResponse]) -> None:
    """Have `respond` answer each error that is no bug."""

    async def handle(_: Request, error: Exception) -> JSONResponse:
        return respond(error)

    for kind in (MienError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, handle)
