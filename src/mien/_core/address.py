"""Network addresses that users give, with the password kept out of all that is shown."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, quote, unquote, urlsplit

from mien.errors import UsageError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LOGIN = re.compile(r"(?<=://).*@|^[^/\\]*:.*@", re.S)
# Some cameras take their password in the path or the query.
_SECRET_FIELD = re.compile(
    r"((?:pass|pw|token|key|secret|auth|sig)\w*=)(?!\$\{\w+\}(&|$))[^&]*", re.I
)
_HOST = r"(\[[^]]*\]|[^:@/?#]+)(:\d+)?"


@dataclass(frozen=True)
class Address:
    """A URL in which each `${NAME}` stood for an environment variable."""

    shown: str
    parts: SplitResult = field(repr=False)
    """With the password, escaped."""

    @classmethod
    def parse(cls, text: str, schemes: tuple[str, ...]) -> Address:
        """Check an address. No error repeats it."""
        scheme, _, rest = text.strip().partition("://")
        if (scheme := scheme.lower()) not in schemes:
            raise UsageError(f"The address must begin with one of {'://, '.join(schemes)}://.")
        login, place = _split_login(rest)
        user, colon, password = (_escaped(part) for part in login.partition(":"))
        login = f"{user}{colon and ':'}{password}@" if login else ""
        url = f"{scheme}://{login}{_expanded(place).replace(' ', '%20')}"
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.hostname and parts.hostname.encode("idna") and parts.port != 0:
                return cls(f"{scheme}://{_without_secret_fields(place)}", parts)
        raise UsageError(f"The address must look like {scheme}://USER:PASSWORD@HOST:PORT/PATH.")

    @property
    def server(self) -> str:
        """The scheme, host and port alone, for an address whose path is its secret."""
        return f"{self.parts.scheme}://{self.parts.netloc.rpartition('@')[2]}"

    @property
    def login(self) -> tuple[str, str] | None:
        """The user and the password."""
        if self.parts.username is None:
            return None
        return unquote(self.parts.username), unquote(self.parts.password or "")


def without_password(text: str) -> str:
    """What may be shown of text that was perhaps meant as an address."""
    return _without_secret_fields(_LOGIN.sub("", text))


def _without_secret_fields(text: str) -> str:
    return _SECRET_FIELD.sub(r"\1***", text)


def _split_login(rest: str) -> tuple[str, str]:
    """People paste passwords as they are, with @, / and # in them."""
    login, _, place = rest.rpartition("@")
    first, *more = re.split("[/?#]", login)
    if not more or not re.fullmatch(f"(.*@)?{_HOST}", first):
        return login, place
    if ":" not in first:
        return "", rest
    raise UsageError(
        "It is unclear where the address's password ends. Write any other @ as %40, or give the "
        "password as ${NAME}, which is read from the environment."
    )


def _escaped(text: str) -> str:
    return _expanded(text) if _VARIABLE.fullmatch(text) else quote(unquote(text), safe="")


def _expanded(text: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if variable[1] not in os.environ:
            raise UsageError(f"The address needs the environment variable {variable[1]}.")
        return quote(os.environ[variable[1]], safe="")

    return _VARIABLE.sub(value, text)
