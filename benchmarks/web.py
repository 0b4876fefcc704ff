"""Recognition over HTTP from 8 clients, on loopback, beside the command line."""

import http.client
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import DATA, MIEN, print_table, timed
from endpoints import served

SECONDS, CLIENTS, ROUNDS = 60, 8, 4
OWN, COMPREFACE = "/api/identify", "/api/v1/recognition/recognize"
PHOTOS = sorted(DATA.glob("muct/*/*.jpg"))
START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n'
BODIES = [START + photo.read_bytes() + b"\r\n--b--\r\n" for photo in PHOTOS]


def load(link, route, clients, seconds):
    """The count of each status."""

    def client(number):
        connection, statuses = http.client.HTTPConnection(link.netloc), Counter()
        key = link.query.removeprefix("token=")
        headers = {"Content-Type": "multipart/form-data; boundary=b", "x-api-key": key}
        stop = time.perf_counter() + seconds
        while time.perf_counter() < stop:
            body = BODIES[(number * 100 + statuses.total()) % len(BODIES)]
            connection.request("POST", route, body, headers)
            with connection.getresponse() as response:
                response.read()
                statuses[response.status] += 1
        return statuses

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(client, range(clients)), Counter())


def rows(gallery, server, link):
    for part in range(1, ROUNDS + 1):
        direct = len(PHOTOS) / timed(MIEN, "identify", *PHOTOS, "-g", gallery, "--json").seconds
        speeds, errors = [f"{direct:.0f}"], 0
        for route in (OWN, COMPREFACE):
            statuses = load(link, route, CLIENTS, SECONDS / ROUNDS)
            served = statuses.pop(200) / (SECONDS / ROUNDS)
            speeds += f"{served:.0f}", f"{served / direct:.0%}"
            errors += statuses.total()
        memory = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
        yield part * SECONDS // ROUNDS, *speeds, errors, f"{int(memory) // 1024} MB"
    for route in (OWN, COMPREFACE):
        print(f"\nStatuses of `{route}` with 100 clients:", dict(load(link, route, 100, 3)))


with tempfile.TemporaryDirectory() as folder:
    timed(MIEN, "enroll", DATA / "orl", "-g", gallery := Path(folder, "gallery"))
    with served(gallery) as running:
        speeds = "CLI photos/s", "`/api` photos/s", "Share", "`/api/v1` photos/s", "Share"
        header = ("Seconds", *speeds, "Errors", "Memory")
        print_table(header, rows(gallery, *running))
