"""Publishing events to an MQTT broker."""

import json
import logging
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from mien._core.address import Address
from mien.errors import MienError, UsageError, needs_extra
from mien.video.events import Event, Sighting
from mien.video.receivers.home_assistant import discovery, presence, topic_level
from mien.video.receivers.receiver import Receiver

log = logging.getLogger("mien")

_PORTS = {"mqtt": 1883, "mqtts": 8883}
# In seconds.
_KEEP_ALIVE, _TIME_TO_CONNECT, _LONGEST_PAUSE = 5, 3, 1
_PATIENCE = 1


class Mqtt(Receiver):
    """Publishes each event and who is present, with Home Assistant's discovery messages.

    Args:
        address: `mqtt://USER:PASSWORD@HOST:PORT/PREFIX`, or `mqtts://` for TLS. Topics begin with
            the prefix, or with `mien`. `${NAME}` in it is read from the environment.
        sources: The labels of sources to announce now. Others are announced with their first event.
        snapshots: Whether events will come with snapshots, which are then published too.
    """

    def __init__(self, address: str, sources: Iterable[str] = (), snapshots: bool = False) -> None:
        parsed = Address.parse(address, tuple(_PORTS))
        parts = parsed.parts
        self._prefix = unquote(parts.path).strip("/") or "mien"
        if parts.fragment or set("+#\0") & set(self._prefix):
            raise UsageError("The prefix of the MQTT topics cannot hold + or #.")
        self._snapshots, self._lock = snapshots, threading.RLock()
        self._present: dict[str, dict[str, Sighting]] = {label: {} for label in sources}
        self._connected, self._reason = threading.Event(), "no connection"
        self._client = client = _new_client()
        if parsed.login:
            client.username_pw_set(*parsed.login)
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(f"{self._prefix}/status", "offline", 1, retain=True)
        client.on_connect, client.on_disconnect = self._greet, lambda *_: self._connected.clear()
        client.connect_timeout = _TIME_TO_CONNECT
        client.reconnect_delay_set(_LONGEST_PAUSE, _LONGEST_PAUSE)
        client.connect_async(parts.hostname, parts.port or _PORTS[parts.scheme], _KEEP_ALIVE)
        super().__init__(parsed.server)
        client.loop_start()

    def close(self) -> None:
        """Deliver what waits, leave no names on the broker, and disconnect."""
        super().close()
        if self._connected.is_set():
            with self._lock:
                for label, present in self._present.items():
                    present.clear()
                    self._publish_state(label)
            with suppress(RuntimeError):
                self._publish("status", "offline", retain=True).wait_for_publish(_PATIENCE)
        self._client.disconnect()
        self._client.loop_stop()

    def __call__(self, event: Event) -> None:
        # Who is present is noted at once, so it stays right even if the event is dropped.
        sighting = event.sighting
        with self._lock:
            is_new = sighting.source not in self._present
            present = self._present.setdefault(sighting.source, {})
            present[sighting.id] = sighting
            if event.kind == "left":
                del present[sighting.id]
        if is_new and self._connected.is_set():
            self._announce(sighting.source)
        super().__call__(event)

    def _send(self, event: Event) -> None:
        if not self._connected.wait(_PATIENCE):
            raise ConnectionError(self._reason)
        sighting, level = event.sighting, topic_level(event.sighting.source)
        if self._snapshots and sighting.snapshot:
            with suppress(OSError):  # Its owner may have deleted it.
                self._publish(f"{level}/snapshot", sighting.snapshot.read_bytes())
        self._publish_state(sighting.source)
        message = self._publish(f"{level}/event", json.dumps(event.to_json()))
        # The client now sends it again by itself if need be, but its queue has no bound.
        with suppress(RuntimeError):
            while not (message.is_published() or self._closed):
                message.wait_for_publish(_PATIENCE)

    def _greet(self, _client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        """A broker that has restarted may have forgotten everything."""
        if reason.is_failure:
            if str(reason) != self._reason:
                log.warning("%s refused the connection: %s.", self._label, reason)
            self._reason = str(reason)
            return
        self._reason = "no connection"
        self._connected.set()
        self._publish("status", "online", retain=True)
        for label in list(self._present):
            self._announce(label)

    def _announce(self, label: str) -> None:
        for topic, payload in discovery(self._prefix, label, self._snapshots).items():
            self._client.publish(topic, payload, 1, retain=True)
        self._publish_state(label)

    def _publish_state(self, label: str) -> None:
        with self._lock:
            state = presence(self._present[label].values())
            self._publish(f"{topic_level(label)}/state", state, retain=True)

    def _publish(self, topic: str, payload: str | bytes, retain: bool = False) -> Any:
        return self._client.publish(f"{self._prefix}/{topic}", payload, 1, retain)


def _new_client() -> Any:
    try:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion
    except ImportError as error:
        raise MienError(needs_extra("MQTT", "mqtt")) from error
    return Client(CallbackAPIVersion.VERSION2)
