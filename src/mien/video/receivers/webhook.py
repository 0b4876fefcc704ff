"""Posting events to a web address."""

import base64
import json
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote

from mien._core.address import Address
from mien.video.events import Event
from mien.video.receivers.receiver import Receiver, RefusedError

_TIME_TO_CONNECT, _TIME_TO_ANSWER = 3, 10
_WORTH_ANOTHER_TRY = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS


class Webhook(Receiver):
    """Posts each event as JSON. It uses no proxy and follows no redirect.

    Args:
        address: An HTTP or HTTPS address. A user and password in it are sent as basic
            authentication, and `${NAME}` in it is read from the environment.
    """

    def __init__(self, address: str) -> None:
        parsed = Address.parse(address, ("http", "https"))
        self._parts = parts = parsed.parts
        target = (parts.path or "/") + (parts.query and f"?{parts.query}")
        self._target = quote(target, safe="%/?:@!$&'()*+,;=")
        self._headers = {"Content-Type": "application/json"}
        if parsed.login:
            token = base64.b64encode(":".join(parsed.login).encode()).decode()
            self._headers["Authorization"] = f"Basic {token}"
        super().__init__(parsed.server)  # The path of a webhook is often its only secret.

    def _send(self, event: Event) -> None:
        kind = HTTPSConnection if self._parts.scheme == "https" else HTTPConnection
        host, port = self._parts.hostname or "", self._parts.port or kind.default_port
        with closing(kind(host, port, timeout=_TIME_TO_CONNECT)) as connection:
            connection.request("POST", self._target, json.dumps(event.to_json()), self._headers)
            connection.sock.settimeout(_TIME_TO_ANSWER)
            try:
                status = connection.getresponse().status
            except TimeoutError:
                # A receiver that is only slow would get the same event again and again.
                raise RefusedError(f"no answer within {_TIME_TO_ANSWER} s") from None
            except HTTPException:
                raise ConnectionError("no answer in HTTP") from None
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _WORTH_ANOTHER_TRY:
            raise ConnectionError(f"status {status}")
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise RefusedError(f"status {status}")
