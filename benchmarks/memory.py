"""Resident memory over 1,000 photos of different sizes, in the library and in `mien serve`."""

import multiprocessing
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
from common import DATA, MIEN, print_table, timed
from endpoints import served
from PIL import Image

import mien

COUNTS, CLIENTS = (250, 500, 1000), 4
LEAST_PIXELS, MOST_PIXELS = 50_000, 12_000_000


def photos_in(folder):
    random, faces = np.random.default_rng(0), sorted(DATA.glob("muct/*/*.jpg"))
    for number in range(COUNTS[-1]):
        pixels = np.exp(random.uniform(np.log(LEAST_PIXELS), np.log(MOST_PIXELS)))
        aspect = np.exp(random.uniform(-0.5, 0.5))
        size = round((pixels * aspect) ** 0.5), round((pixels / aspect) ** 0.5)
        photo = Image.open(faces[number % len(faces)]).resize(size, Image.Resampling.NEAREST)
        photo.save(path := Path(folder, f"{number}.jpg"))
        yield path


def resident(results, process="self"):
    """The process's memory after each of the counts of results."""
    status = Path(f"/proc/{process}/status")
    sizes = (status.read_text() for done, _ in enumerate(results, 1) if done in COUNTS)
    return [f"{int(re.search(r'VmRSS:[^0-9]+([0-9]+)', text)[1]) // 1024} MB" for text in sizes]


def locate(photos):
    return resident(mien.locate(photo, method="neural") for photo in photos)


def locate_all(photos):
    return resident(mien.locate_all(photos, method="neural"))


def serve(photos, gallery):
    timed(MIEN, "enroll", DATA / "orl", "-g", gallery, "--method", "neural")
    with served(gallery) as (server, link), ThreadPoolExecutor(CLIENTS) as clients:
        url = f"http://{link.netloc}/api/identify?{link.query}"
        with httpx.Client(timeout=60, trust_env=False) as client:

            def identify(photo):
                client.post(url, files={"file": photo.read_bytes()}).raise_for_status()

            return resident(clients.map(identify, photos), server.pid)


def rows(folder):
    photos = list(photos_in(folder))
    for call in (locate, locate_all):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            yield f"`{call.__name__}`", *fresh.submit(call, photos).result()
    yield f"`mien serve`, {CLIENTS} clients", *serve(photos, Path(folder, "gallery"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(("Through", *(f"{count:,} photos" for count in COUNTS)), rows(folder))
