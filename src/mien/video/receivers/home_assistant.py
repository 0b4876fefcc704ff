"""The messages by which Home Assistant discovers a source's entities over MQTT."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from mien.video.events import Sighting

_PLAIN = re.compile(r"[A-Za-z0-9_-]{1,64}")
_LONGEST_STATE = 255


def topic_level(label: str) -> str:
    """A source's label as one level of a topic, free of wildcards and unlike any other's."""
    if _PLAIN.fullmatch(label):
        return label
    words = "_".join(re.findall("[A-Za-z0-9]+", label))[-48:]
    return f"{words}_{hashlib.sha256(ascii(label).encode()).hexdigest()[:6]}"


def presence(sightings: Iterable[Sighting]) -> str:
    """The state of a source: who is before it now."""
    names = [sighting.name for sighting in sightings]
    return json.dumps({"people": sorted(set(filter(None, names))), "strangers": names.count(None)})


def discovery(prefix: str, label: str, with_snapshots: bool) -> dict[str, str]:
    """Each topic and its payload, for one source as a device."""
    base = f"{prefix}/{topic_level(label)}"
    device = topic_level(base.replace("/", "_"))
    names = f"(value_json.people | join(', '))[:{_LONGEST_STATE}] or 'nobody'"
    entities: dict[tuple[str, str], dict[str, Any]] = {
        ("sensor", "people"): {
            "state_topic": f"{base}/state",
            "value_template": f"{{{{ {names} }}}}",
            "json_attributes_topic": f"{base}/state",
        },
        ("binary_sensor", "stranger"): {
            "state_topic": f"{base}/state",
            "value_template": "{{ 'ON' if value_json.strangers else 'OFF' }}",
            "device_class": "occupancy",
        },
        ("event", "face"): {
            "state_topic": f"{base}/event",
            "value_template": "{{ dict(value_json, event_type=value_json.event) | tojson }}",
            "event_types": ["named", "stranger", "left"],
        },
    }
    if with_snapshots:
        entities["image", "snapshot"] = {"image_topic": f"{base}/snapshot"}
    common = {
        "availability_topic": f"{prefix}/status",
        "device": {"identifiers": [device], "name": f"mien {label}"},
    }
    return {
        f"homeassistant/{kind}/{device}/{name}/config": json.dumps(
            {"name": name.title(), "unique_id": f"{device}_{name}"} | settings | common
        )
        for (kind, name), settings in entities.items()
    }
