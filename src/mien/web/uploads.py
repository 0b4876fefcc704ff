"""Photos that come either in a form or as base64 in JSON. Text is never a path or a URL."""

import base64
import json
from collections.abc import AsyncIterator, Mapping
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any, BinaryIO, cast

from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile

from mien.errors import PhotoError, UsageError

_BYTES_IN_MEMORY = 2**20
_MOST_JSON_VALUES = 100


class MissingPartError(UsageError):
    """A request lacks a photo."""


class Upload:
    """A request's body. It waits on disk if it is large, until a worker thread reads it."""

    def __init__(self, body: FormData | UploadFile) -> None:
        self._body = body

    def photo(self, field: str) -> bytes:
        """The bytes of the photo in this field."""
        value = self._fields.get(field)
        if isinstance(value, UploadFile):
            return value.file.read()
        if not isinstance(value, str) or isinstance(self._body, FormData):
            raise MissingPartError(f"Send {field!r} as a file in a form, or as base64 in JSON.")
        try:
            # A browser's data URL has its type before a comma.
            return base64.b64decode("".join(value.rpartition(",")[2].split()), validate=True)
        except ValueError as error:
            raise PhotoError(f"{field} is not base64") from error

    def text(self, field: str) -> str | None:
        """The text in this field, if any."""
        return value if isinstance(value := self._fields.get(field), str) else None

    @cached_property
    def _fields(self) -> Mapping[str, Any]:
        if isinstance(self._body, FormData):
            return self._body
        text = self._body.file.read()
        # Many small values would take many times their size once parsed, unlike a few long ones.
        if sum(map(text.count, b",[{")) > _MOST_JSON_VALUES:
            return {}
        try:
            fields = json.loads(text)
        except ValueError:
            return {}
        return fields if isinstance(fields, dict) else {}


def is_form(request: Request) -> bool:
    """Whether the body is a form with files."""
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def _received(request: Request) -> AsyncIterator[Upload]:
    if is_form(request):
        async with request.form() as form:
            yield Upload(form)
        return
    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        body = UploadFile(cast(BinaryIO, file))
        async for chunk in request.stream():
            await body.write(chunk)
        await body.seek(0)
        yield Upload(body)


Uploaded = Annotated[Upload, Depends(_received)]
