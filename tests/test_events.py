"""Events, snapshots, and their way to webhooks and brokers that fail."""

import base64
import json
import stat
import threading

import pytest
from conftest import PEOPLE, records, require, run
from servers import HOST, Broker, Web, program, wait_for
from test_video import S06, S12, STRANGER, shots
from test_video_files import encoded

import mien
from mien.video.receivers import receiver, webhook


def event(number, kind="named", name="Ada", source="door"):
    return mien.Event(kind, mien.Sighting(name, 0, 1, 0.9, id=str(number), source=source))


def ids(web):
    return [int(body["id"]) for _, body in web.posts]


@pytest.fixture
def broker(tmp_path):
    require(program("mosquitto"), "needs Mosquitto")
    with Broker(tmp_path) as server:
        yield server


def test_arrivals_are_told_while_they_last(enrolled, method):
    frames, times, events = shots((S06, 10), (STRANGER, 90)), [], []
    with mien.Gallery(enrolled(method)) as people:
        seen = list(
            mien.watch(
                frames,
                people,
                on_frame=lambda time, _: times.append(time),
                on_event=lambda event: events.append((event, times[-1] if times else 0)),
            )
        )
    kinds = [(event.kind, event.sighting.id) for event, _ in events]
    known, stranger = (one.id for one in seen)
    assert kinds == [("named", known), ("stranger", stranger), ("left", known), ("left", stranger)]
    assert events[0][1] < 0.3
    assert 0.8 <= events[1][1] - seen[1].start < 2


def test_a_brief_stranger_is_told_of_before_they_leave(enrolled):
    with mien.Gallery(enrolled()) as people:
        events = list(mien.watch(shots((STRANGER, 10)), people).events)
    assert [event.kind for event in events] == ["stranger", "left"]


def test_a_face_that_is_hidden_for_a_moment_keeps_its_id(enrolled):
    with mien.Gallery(enrolled()) as people:
        events = list(mien.watch(shots((S06, 10), (None, 15), (S06, 10)), people).events)
    assert [event.kind for event in events] == ["named", "left"]
    assert len({event.sighting.id for event in events}) == 1


def test_pictures_are_kept_and_sent_only_if_asked(broker, enrolled, tmp_path):
    (here := tmp_path / "here").mkdir()
    clip, gallery = encoded(tmp_path / "a.mp4", shots((S12, 10), (STRANGER, 10))), enrolled()
    messages, before = broker.subscribe(), gallery.read_bytes()
    with Web() as web:
        receivers = "--webhook", web.url, "--mqtt", f"mqtt://{HOST}:{broker.port}"
        watch = "watch", clip, "-g", gallery, "--json", "--events", *receivers
        printed = [line for line in records(run(*watch, cwd=here)) if "event" in line]
        wait_for(lambda: messages[-1][1:] == ("mien/status", b"offline"))
        published = [json.loads(body) for _, topic, body in messages if topic.endswith("/event")]
        assert printed == published == [body for _, body in web.posts]
        assert len(printed) == 4
        assert "snapshot" not in repr((printed, messages))
        assert not list(here.iterdir()) and gallery.read_bytes() == before

        seen = records(run(*watch, "--snapshots", "faces", cwd=here))
    files = sorted((here / "faces").iterdir())
    assert sorted({line["snapshot"] for line in seen}) == list(map(str, files))
    assert stat.S_IMODE((here / "faces").stat().st_mode) == 0o700
    with mien.Gallery(gallery) as people:
        assert {people.identify(file)[0].name for file in files} == {"s12", None}
    pictures = {body for _, topic, body in messages if topic.endswith("/snapshot")}
    assert pictures >= {file.read_bytes() for file in files}


def test_a_webhook_that_dies_and_comes_back_gets_every_event_in_order(caplog):
    statuses = iter([204, 503, 429, 204, 204])
    web = Web(lambda request: request.send_response(next(statuses)))
    with mien.Webhook(f"http://ada:s3cr#t@{HOST}:{web.port}/s3cr é?a=1") as hook:
        for number in range(3):
            hook(event(number))
        wait_for(lambda: "Connection refused" in caplog.text)
        with web:
            hook.close()
    assert (ids(web), hook.dropped) == ([0, 1, 1, 1, 2], 0)
    path, headers = web.requests[0]
    assert (path, headers["Content-Type"]) == ("/s3cr%20%C3%A9?a=1", "application/json")
    assert base64.b64decode(headers["Authorization"].split()[1]) == b"ada:s3cr#t"
    assert "s3cr" not in caplog.text


def test_a_slow_webhook_loses_the_oldest_events_and_that_is_said(monkeypatch, caplog):
    monkeypatch.setattr(receiver, "MOST_WAITING", 3)
    free = threading.Event()
    with (
        Web(lambda request: free.wait(30) and request.send_response(204)) as web,
        mien.Webhook(web.url) as hook,
    ):
        hook(event(0))
        wait_for(lambda: web.posts)
        for number in range(1, 10):
            hook(event(number))
        free.set()
    assert (ids(web), hook.dropped) == ([0, 7, 8, 9], 6)
    assert f"Events dropped on the way to {web.url}: 6." in caplog.text


def test_what_a_webhook_refuses_or_never_answers_is_not_sent_again(monkeypatch, caplog):
    monkeypatch.setattr(webhook, "_TIME_TO_ANSWER", 1)
    statuses, never = iter([400, 307, None, 200]), threading.Event()

    def answer(request):
        request.send_response(next(statuses) or never.wait(2) or 200)
        request.send_header("Location", "/elsewhere")

    with Web(answer) as web, mien.Webhook(web.url) as hook:
        for number in range(4):
            hook(event(number))
    assert (ids(web), hook.dropped) == ([0, 1, 2, 3], 3)
    assert {path for path, _ in web.requests} == {"/"}
    assert "status 400" in caplog.text


def test_a_dead_webhook_does_not_keep_a_run_from_ending(tmp_path):
    clip = encoded(tmp_path / "a.mp4", shots((S06, 5)))
    done = run("watch", clip, "--known", PEOPLE, "--method", "classic", "--webhook", Web().url)
    assert "s06" in done.stdout
    assert "Events dropped on the way to http://127.0.0.1" in done.stderr


def latest(messages, topic):
    return next((body for _, there, body in messages[::-1] if there == topic), None)


def test_home_assistant_finds_each_source_again_after_the_broker_restarts(broker):
    with mien.Mqtt(f"mqtt://{HOST}:{broker.port}/home/faces", ["door", "rtsp://cam/#+"]) as mqtt:
        mqtt(event(1))
        before = broker.subscribe()
        wait_for(lambda: b"Ada" in (latest(before, "home/faces/door/state") or b""))
        broker.kill()
        mqtt(event(2, "stranger", None))
        broker.start()
        messages, both = broker.subscribe(), {"people": ["Ada"], "strangers": 1}
        wait_for(lambda: json.loads(latest(messages, "home/faces/door/state") or "0") == both)
        mqtt(event(1, "left"))
    wait_for(lambda: latest(messages, "home/faces/status") == b"offline")
    assert mqtt.dropped == 0
    assert json.loads(latest(messages, "home/faces/door/event"))["event"] == "left"
    assert json.loads(latest(messages, "home/faces/door/state")) == {"people": [], "strangers": 0}
    configs = {topic: json.loads(body) for _, topic, body in messages if topic.endswith("/config")}
    assert len({config["unique_id"] for config in configs.values()}) == 6
    people = configs["homeassistant/sensor/home_faces_door/people/config"]
    assert people["state_topic"] == "home/faces/door/state"
    assert people["availability_topic"] == "home/faces/status"
