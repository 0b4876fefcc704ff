"""Makes web.jpg, the web app's screenshot, from the example photos. It needs Chromium.

Usage: python docs/pictures/web.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

import mien
from mien.archive import Archive

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    with mien.Gallery(path := Path(folder, "people.mien")) as gallery:
        for name in ("s12", "s16", "s18"):
            gallery.enroll(name, EXAMPLES / "people" / name / "1.png")
        Archive(gallery).scan([EXAMPLES / "people", EXAMPLES / "visitors"])
    serve = sys.executable, "-m", "mien", "serve", "-g", path, "--port", "0"
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1100, "height": 740})
            page.goto(f"{server.stdout.readline().strip()}#review")
            cards = page.locator(".card")
            cards.first.get_by_label("Name").fill("Ada")
            for face in (3, 4):
                cards.nth(1).locator(".face .tick").nth(face).click()
            expect(page.locator(".bar:visible")).to_contain_text("2 faces")
            page.wait_for_load_state("networkidle")
            page.screenshot(path=HERE / "web.jpg", quality=75)
        finally:
            server.terminate()
