"""CompreFace's error codes, and the shape of its refusals."""

from enum import IntEnum

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from mien.errors import FaceError, MienError, NotFoundError, PhotoError, UsageError
from mien.web.errors import explain
from mien.web.uploads import MissingPartError


class Code(IntEnum):
    """The numbers by which clients tell one failure from another."""

    OTHER = 0
    WRONG_KEY = 10
    BAD_PHOTO = 21
    BAD_VALUE = 26
    NO_FACE = 28
    SEVERAL_FACES = 31
    NO_PARAMETER = 33
    NO_PART = 34
    NO_SUBJECT = 42
    SUBJECT_EXISTS = 43
    NO_EXAMPLE = 44


class CodedError(MienError):
    """A refusal whose code does not follow from its kind."""

    def __init__(self, code: Code, cause: str) -> None:
        super().__init__(cause)
        self.code = code


_CODES = {
    MissingPartError: Code.NO_PART,
    PhotoError: Code.BAD_PHOTO,
    FaceError: Code.NO_FACE,
    NotFoundError: Code.NO_SUBJECT,
    UsageError: Code.BAD_VALUE,
    RequestValidationError: Code.BAD_VALUE,
}


def error_response(error: Exception) -> JSONResponse:
    """An error as CompreFace gives it, which is with 400 for any fault in a request's content."""
    status, cause = explain(error)
    if isinstance(error, CodedError):
        status, code = 404 if error.code is Code.NO_EXAMPLE else 400, error.code
    else:
        other = Code.WRONG_KEY if status == 401 else Code.OTHER
        code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), other)
    return JSONResponse({"message": cause, "code": code}, 400 if status == 422 else status)
