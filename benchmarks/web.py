"""HTTP identify from 8 clients for a minute, on loopback, beside the command line."""

import http.client
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from common import DATA, print_table

SECONDS, CLIENTS, ROUNDS = 60, 8, 4
MIEN = Path(sys.executable).with_name("mien")
PHOTOS = sorted(DATA.glob("muct/*/*.jpg"))
START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n'
BODIES = [START + photo.read_bytes() + b"\r\n--b--\r\n" for photo in PHOTOS]


def load(link, clients, seconds):
    """The count of each status."""

    def client(number):
        connection, statuses = http.client.HTTPConnection(link.netloc), Counter()
        headers = {"Content-Type": "multipart/form-data; boundary=b"}
        stop = time.perf_counter() + seconds
        while time.perf_counter() < stop:
            body = BODIES[(number * 100 + statuses.total()) % len(BODIES)]
            connection.request("POST", f"/api/identify?{link.query}", body, headers)
            with connection.getresponse() as response:
                response.read()
                statuses[response.status] += 1
        return statuses

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(client, range(clients)), Counter())


def rows(gallery, server):
    link = urlsplit(server.stdout.readline().strip())
    for part in range(1, ROUNDS + 1):
        start = time.perf_counter()
        subprocess.run([MIEN, "identify", *PHOTOS, *gallery, "--json"], capture_output=True)
        direct = len(PHOTOS) / (time.perf_counter() - start)
        statuses = load(link, CLIENTS, SECONDS / ROUNDS)
        served = statuses.pop(200) / (SECONDS / ROUNDS)
        memory = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
        speeds = f"{served:.0f}", f"{direct:.0f}", f"{served / direct:.0%}"
        yield part * SECONDS // ROUNDS, *speeds, statuses.total(), f"{int(memory) // 1024} MB"
    print("\nStatuses with 100 clients:", dict(load(link, 100, 3)))


with tempfile.TemporaryDirectory() as folder:
    gallery = ("-g", f"{folder}/gallery")
    subprocess.run([MIEN, "enroll", DATA / "orl", *gallery], capture_output=True)
    serve = [MIEN, "serve", *gallery, "--port", "0"]
    with subprocess.Popen(
        serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            header = ("Seconds", "HTTP photos/s", "CLI photos/s", "Share", "Errors", "Memory")
            print_table(header, rows(gallery, server))
        finally:
            server.terminate()
