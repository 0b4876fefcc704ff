import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import mien

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
PEOPLE, VISITORS = ROOT / "examples/people", ROOT / "examples/visitors"

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# A background job ignores Ctrl-C, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's models or cache, or the real hub."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.delenv("MIEN_MODELS", raising=False)
        yield


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("MIEN_SKIP_NOTHING") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), "needs the research data and models in ../shared")
    return SHARED


@pytest.fixture
def models(shared, monkeypatch):
    """The twin of the default embedder."""
    monkeypatch.setenv("MIEN_MODELS", str(shared / "models/sface"))
    return shared / "models/sface"


@pytest.fixture
def second_models(shared, monkeypatch):
    """MobileFaceNet, by a card that states no more than it must."""
    monkeypatch.setenv("MIEN_MODELS", str(shared / "models"))
    return shared / "models"


@pytest.fixture
def own_models(second_models, tmp_path, monkeypatch):
    """A copy of the models that a test may spoil."""
    folder = tmp_path / "models"
    folder.mkdir()
    for file in filter(Path.is_file, second_models.iterdir()):
        shutil.copyfile(file, folder / file.name)
    monkeypatch.setenv("MIEN_MODELS", str(folder))
    return folder


@pytest.fixture(params=["classic", "neural"])
def method(request):
    if request.param == "neural":
        request.getfixturevalue("models")
    return request.param


@pytest.fixture(scope="session")
def enrolled_files():
    return {}


@pytest.fixture
def enrolled(enrolled_files, tmp_path_factory, tmp_path):
    """Gives a test its own gallery file of the example people, for a method."""

    def copy(method="classic"):
        key = method, os.environ.get("MIEN_MODELS") if method == "neural" else None
        if key not in enrolled_files:
            path = tmp_path_factory.mktemp("galleries") / "people.mien"
            with mien.Gallery(path, method=method) as gallery:
                gallery.enroll_folder(PEOPLE)
            enrolled_files[key] = path
        return Path(shutil.copy(enrolled_files[key], tmp_path / f"{method}.mien"))

    return copy


def command(*arguments):
    return [sys.executable, "-m", "mien", *map(str, arguments)]


def run(*arguments, status=0, **options):
    """Run the command line as a user does."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def right_name(visitor):
    name = Path(visitor).name.split("-")[0]
    return None if name == "stranger" else name


def side_by_side(*photos, scales=None):
    """A group photo made of example photos."""
    from PIL import Image

    canvas = Image.new("L", (240 * len(photos), 300), 60)
    for place, photo in enumerate(photos):
        scale = scales[place] if scales else 1.5
        face = Image.open(photo).resize((round(92 * scale), round(112 * scale)))
        canvas.paste(face, (240 * place + 20, 30))
    return canvas


@pytest.fixture
def regions():
    """What ExifTool reads from a sidecar."""
    require(shutil.which("exiftool"), "needs exiftool")

    def read(path):
        (tags,) = json.loads(subprocess.check_output(["exiftool", "-j", "-struct", path]))
        assert "Warning" not in tags
        return tags

    return read
