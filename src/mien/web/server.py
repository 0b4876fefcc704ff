"""Listening on an address, and deciding whom that lets in."""

import ipaddress
import secrets
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import uvicorn

from mien.errors import MienError, UsageError
from mien.gallery.gallery import Gallery
from mien.web.app import Folders, guarded_app
from mien.web.tokens import fixed_token, strong_token

# A stalled upload must not keep the server from stopping.
_SECONDS_TO_FINISH = 10


@dataclass(frozen=True)
class Access:
    """Where the server listens, and what it asks of a request."""

    host: str
    address: ipaddress.IPv4Address | ipaddress.IPv6Address
    allowed_hosts: Sequence[str]
    """Further names that a request's Host may have, such as a proxy's."""

    @classmethod
    def resolve(cls, host: str, allowed_hosts: Sequence[str] = ()) -> Access:
        """Look `host` up. A token that is too weak for it is refused before anything is opened."""
        host = host.strip("[]")
        try:
            # IPv4 sorts first, so that `localhost` is 127.0.0.1 on every system.
            address = min(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))[4][0]
        except (OSError, UnicodeError) as error:
            raise UsageError(f"{host!r} is neither an address nor a known name.") from error
        if wrong := [name for name in allowed_hosts if not name or "/" in name]:
            raise UsageError(f"{wrong[0]!r} is not a host's name, such as faces.example.org.")
        access = cls(host, ipaddress.ip_address(address), allowed_hosts)
        access.token()
        return access

    def token(self) -> str | None:
        """The fixed token. Only a server for this machine alone may have a weak one, or none."""
        is_private = self.address.is_loopback and not self.allowed_hosts
        return fixed_token() if is_private else strong_token()

    def netloc(self, port: int) -> str:
        """The host and the port, as in a URL."""
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def hosts(self, port: int) -> list[str] | None:
        """What Host may be. Other machines know this one by names that it cannot list."""
        if not (self.address.is_loopback or self.allowed_hosts):
            return None
        return [self.netloc(port), f"127.0.0.1:{port}", f"localhost:{port}", *self.allowed_hosts]


def serve(
    gallery: Gallery, access: Access, port: int, photos: Folders, announce: Callable[[str], None]
) -> None:
    """Serve until interrupted. `announce` gets the link, with the token unless that is fixed."""
    with _listen(access, port) as listener:
        fixed, port = access.token(), listener.getsockname()[1]
        token = fixed or secrets.token_urlsafe(24)
        config = uvicorn.Config(
            guarded_app(gallery, token, access.hosts(port), photos),
            access_log=False,  # It would show the token.
            log_level="warning",
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        announce(f"http://{access.netloc(port)}/{'' if fixed else f'?token={token}'}")
        uvicorn.Server(config).run([listener])


def _listen(access: Access, port: int) -> socket.socket:
    address, is_ipv6 = access.address, access.address.version == 6
    try:
        listener = socket.create_server(
            (str(address), port),
            family=socket.AF_INET6 if is_ipv6 else socket.AF_INET,
            dualstack_ipv6=is_ipv6 and address.is_unspecified and socket.has_dualstack_ipv6(),
        )
    except OSError as error:
        raise MienError(
            f"Port {port} cannot be used ({error.strerror}). Try --port 0, or another --host."
        ) from error
    # Small answers would otherwise wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
