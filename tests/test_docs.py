"""The manual is true: its examples run, it matches the command line, and its links lead somewhere.

A page runs from its top in a folder that has `examples/`. Its `sh` and `python` blocks are run, as
is a table's column "Run". Any other block is a file, if the text above it ends with "`name`:", or
else what the last command printed. Words and whole numbers must be the same, scores and pixels
close, and "..." stands for anything.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import pytest
from conftest import ROOT, require

from mien.cli import app

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

NOT_RUN = {
    "pip install .": ".ci/run installs the wheel",
    'pip install ".[test]"': "so does .ci/run",
    'pip install ".[web]"': "so does .ci/run",
    "pytest": "this is it",
    "sudo caddy run --config Caddyfile": "needs a public name",
    "sudo cp mien.service /etc/systemd/system": "changes the system",
    "sudo systemctl enable --now mien": "changes the system",
    "mien blur demo/photos -o covered --keep s06 -g people.mien": "blur.md runs it, with models",
    "mien watch 0 -g people.mien": "needs a camera",
    "mien watch 'door=rtsp://admin:${DOOR}@door.lan/stream' yard=http://yard.lan/video "
    "-g people.mien --csv": "test_streams.py runs it, with cameras",
    "mien watch 0 -g people.mien --webhook http://hub.lan/faces --mqtt mqtt://hub.lan": (
        "test_events.py runs it, with receivers"
    ),
    "MIEN_DATA=path/to/data MIEN_MODELS=path/to/models python benchmarks/figures.py": "too slow",
    'python examples/vector_database.py "$DATABASE" examples/people examples/visitors': (
        "test_embed.py runs it, with a database"
    ),
}
# The other pages run offline with no models.
NEED_MODELS = {ROOT / "docs" / name for name in ("blur.md", "embeddings.md", "switching.md")}
# Each runs until it is stopped, and prints this when it is ready.
SERVERS = {
    "mien serve": r"token=(?P<TOKEN>\S+)",
    "dask scheduler": "Scheduler at",
    "dask worker": "Registered to",
}
FENCE = re.compile(r"^ *```(\w*)[^\n]*\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
RUN_TABLE = re.compile(r"\| Run \|\n((?:\|.*\n)+)")
OPTION = re.compile(r"(?<![\w-])(?:--[a-z][a-z-]*|-[a-z]\b)")
TOKEN = re.compile(r"(?P<number>(?<![\w.])-?\d+(\.(?P<decimals>\d+))?\b)|\w+|\S")
BOX = re.compile(r'(?<![\w.])\d+(, ?\d+){3}(?![\w.])|"[xy]_m(in|ax)": \d+')


def examples(page):
    """The kind and the text of each example, in order. A file's kind is its path."""
    text, found = page.read_text(encoding="utf-8"), []
    for block in FENCE.finditer(text):
        kind, name = block[1], re.search(r"`([^`\s]+)`:\s*\Z", text[: block.start()])
        if kind not in ("sh", "python"):
            kind = Path(name[1]) if name else "output"
        found.append((block.start(), kind, block[2]))
    for table in RUN_TABLE.finditer(text):
        found.append((table.start(), "sh", "\n".join(re.findall(r"`([^`]+)` \|\n", table[1]))))
    return [(kind, body) for _, kind, body in sorted(found)]


def shell_commands(script):
    lines = re.sub(r" +# .*", "", script.replace("\\\n", "")).splitlines()
    return [command.strip() for line in lines if line for command in line.split(" && ")]


def page_commands(page):
    return [c for kind, body in examples(page) if kind == "sh" for c in shell_commands(body)]


def code_spans(page):
    return re.findall(r"`([^`]+)`", FENCE.sub("", page.read_text(encoding="utf-8")))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


class Terminal(ExitStack):
    """Runs a page's commands, with free ports in place of the usual ones."""

    def __init__(self, folder):
        super().__init__()
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
        self.options = {"cwd": folder, "env": self.environment, "text": True}
        self.ports = {"8765": free_port(), "8786": free_port()}

    def run(self, command):
        if command.startswith("curl"):
            require(shutil.which("curl"), "needs curl")
            command += " --fail"
        if command.startswith("mien serve"):
            command += " --port 8765"
        command = re.sub("|".join(self.ports), lambda port: self.ports[port[0]], command)
        for server, ready in SERVERS.items():
            if command.startswith(server):
                return self.start(command, ready)
        return self.finish(["sh", "-c", command])

    def finish(self, arguments):
        done = subprocess.run(arguments, capture_output=True, timeout=300, **self.options)
        assert done.returncode == 0, f"{arguments[-1]}\n{done.stderr}"
        assert "Traceback" not in done.stderr and "Warning" not in done.stderr, done.stderr
        return done.stdout

    def start(self, command, ready):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        server = subprocess.Popen(command, shell=True, process_group=0, **pipes, **self.options)
        self.enter_context(server)
        self.callback(self.stop, server)
        printed = ""
        for line in server.stdout:
            printed += line
            if found := re.search(ready, line):
                self.environment.update(found.groupdict())
                return printed
        pytest.fail(f"{command}\n{printed}")

    @staticmethod
    def stop(server):
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)


def tolerance(token):
    """How far another processor may move a number that a page shows."""
    if not token["decimals"]:
        boxes = BOX.finditer(token.string)
        return 3 if any(box.start() <= token.start() < box.end() for box in boxes) else 0
    if len(token["decimals"]) == 1:  # These are positions, lengths and percentages.
        return min(3, 0.2 + abs(float(token[0])) / 4)
    return 0.05  # A neural score moves by about 0.015 without bfloat16.


def agrees(shown, printed):
    if shown["number"] and printed["number"]:
        return abs(float(shown[0]) - float(printed[0])) <= tolerance(shown)
    return shown[0] == printed[0]


def fits(shown, printed):
    """Whether a page's sample is what was printed, whatever the spacing."""
    tokens = list(TOKEN.finditer(printed))
    places = [0]  # These are all the places in the output at which the sample so far can end.
    for number, part in enumerate(shown.split("...")):
        if number and places:
            places = range(places[0], len(tokens) + 1)
        for token in TOKEN.finditer(part):
            places = [at + 1 for at in places if at < len(tokens) and agrees(token, tokens[at])]
    return len(tokens) in places


@pytest.mark.parametrize(
    ("shown", "close", "wrong"),
    [
        ("s12  0.82", "s12 0.80", "s13 0.82"),
        ("s12 0.82", "s12 0.8412", "s12 0.76"),
        ("unknown 0.01", "unknown -0.01", "Ada 0.01"),
        ("face 42", "face  42", "face 43"),
        ("2,24,92,112", "0,26,92,112", "2,24,86,112"),
        ('"x_min": 20', '"x_min":22', '"x_min":26'),
        ("[27.9, 57.9]", "[28.8, 57.0]", "[32.0, 57.9]"),
        ("95.5% 0.0%", "94.5% 0.0%", "95.5% 1.0%"),
        ("s05 ... 0.50 ...", "s05 0.10 0.51", "s05 0.10 0.60"),
        ("... s05", "s05 s06 s05", "s05 s06"),
    ],
)
def test_a_sample_fits_a_close_output_but_no_wrong_one(shown, close, wrong):
    assert fits(shown, close)
    assert not fits(shown, wrong)


@each_page
def test_the_examples_run(page, tmp_path, request):
    if page in NEED_MODELS:
        request.getfixturevalue("models")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    steps, printed, stale = examples(page), "", []
    with Terminal(tmp_path) as terminal:
        for number, (kind, body) in enumerate(steps):
            if kind == "sh":
                for command in shell_commands(body):
                    printed = "" if command in NOT_RUN else terminal.run(command)
            elif kind == "python":
                printed = terminal.finish([sys.executable, "-c", body])
            elif kind == "output":
                print(f"The page shows:\n{body}It printed:\n{printed}")
                stale += [] if fits(body, printed) else [body]
            else:
                names = {str(kind), str(kind.parent)} - {"."}
                assert any(name in steps[number + 1][1] for name in names), f"{kind} is not used"
                (tmp_path / kind).parent.mkdir(exist_ok=True)
                (tmp_path / kind).write_text(body, encoding="utf-8")
    assert not stale


def test_every_exception_is_still_an_example():
    assert NOT_RUN.keys() <= {command for page in PAGES for command in page_commands(page)}


def tree(command=app, name="mien"):
    """Every command and group, by its full name."""
    found = {name: command}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            found |= tree(command.get_command(context, child), f"{name} {child}")
    return found


def options(command):
    """Each spelling of an option, and its long form."""
    own = [option for option in command.params if isinstance(option, click.Option)]
    return {name: max(o.opts, key=len) for o in own for name in o.opts} | {
        name: name for option in own for name in option.secondary_opts
    }


def named(text, commands):
    """The command that a line starts with."""
    name, *words = text.split()
    while words and isinstance(commands[name], click.Group) and words[0][0].isalpha():
        name += f" {words.pop(0)}"
        assert name in commands, f"there is no `{name}`"
    return name


def test_the_table_of_commands_is_the_command_line():
    commands, listed = tree(), {}
    text = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for usage, others in re.findall(r"^\| `(mien .*?)` \|.*\|(.*)\|$", text, re.MULTILINE):
        name = named(usage, commands)
        listed[name] = {options(commands[name]).get(o, o) for o in OPTION.findall(usage + others)}
    leaves = {name: c for name, c in commands.items() if not isinstance(c, click.Group)}
    assert listed == {name: set(options(command).values()) for name, command in leaves.items()}


def test_every_option_is_explained_and_none_is_made_up():
    real = {"--help"}.union(*map(options, tree().values()))
    spans = [span for page in PAGES for span in code_spans(page)]
    # A bare list of options, as in the table of commands, explains nothing.
    explained = [span for span in spans if not re.fullmatch(r"-[\w-]+( -[\w-]+)+", span)]
    ours = [span for span in explained if span.startswith(("-", "mien "))]
    assert {option for span in ours for option in OPTION.findall(span)} == real


@each_page
def test_the_commands_in_the_text_exist_with_their_options(page):
    commands = tree()
    for text in code_spans(page) + page_commands(page):
        if text.startswith("mien "):
            known = {"--help", *options(commands[named(text, commands)])}
            assert set(OPTION.findall(text)) <= known, text


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)(.*?)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
