"""Reading the files that users write, within a size limit: as bytes, text, TOML or a table."""

import csv
import io
import itertools
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from typing import Any

from mien.errors import MienError

type Rows = Iterator[tuple[int, list[str]]]
"""The line number and the trimmed cells of each row that is not empty."""

MB = 10**6
_MOST_DOTS = 2000  # A dotted key costs tomllib memory by the square of its parts.
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50


@dataclass(frozen=True)
class Format:
    """A kind of file. Whatever goes wrong in reading one is an `error` that names the file."""

    name: str
    most_bytes: int
    error: type[MienError]
    manual: str = ""

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Check the file's size. Within the block, a `ValueError` says what is wrong with it."""
        try:
            found = path.stat()
            if not S_ISREG(found.st_mode):  # A pipe would be waited on for ever.
                raise ValueError("this is not a file")
            if found.st_size > self.most_bytes:
                raise ValueError(
                    f"it is over {self.most_bytes / MB:g} MB, too large for {self.name}"
                )
            yield
        except UnicodeDecodeError:
            raise self.error(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise self.error(f"{path}: {error.strerror}.") from None
        except ValueError as error:
            ending = f"; see {self.manual}" if self.manual else "."
            raise self.error(f"{path}: {str(error).rstrip('.')}{ending}") from None


def text_of(path: Path) -> str:
    """Read a file as UTF-8, without any byte order mark."""
    return path.read_text(encoding="utf-8-sig")


def toml_of(path: Path) -> dict[str, Any]:
    """Read a TOML file, with every key trimmed and in lower case."""
    if (text := text_of(path)).count(".") <= _MOST_DOTS:
        with suppress(RecursionError):
            table: dict[str, Any] = _normal(tomllib.loads(text))
            return table
    raise ValueError("it holds too many values, or nests them too deeply")


def _normal(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_normal, value))
    if isinstance(value, dict):
        table = {}
        for typed, item in value.items():
            if (key := typed.strip().lower()) in table:
                raise ValueError(f"{key!r} is spelt in two ways. Choose one")
            table[key] = _normal(item)
        return table
    if isinstance(value, int) and value.bit_length() > 63:  # tomllib omits this rule of TOML.
        raise ValueError("a whole number has over 18 digits")
    return value


def table_in(text: str, is_header: Callable[[list[str]], bool]) -> tuple[list[str], Rows] | None:
    """The header and the rows under it, whatever the title above or the separator."""
    for separator in _SEPARATORS:
        rows = _rows(text, separator)
        with suppress(ValueError):  # With the wrong separator, quotes may not pair up.
            for _, cells in itertools.islice(rows, _ROWS_ABOVE_HEADER):
                if is_header(cells):
                    return cells, _under(cells, rows)
    return None


def _rows(text: str, separator: str) -> Rows:
    # The reader lets an unclosed quote swallow all the rest, which then includes this last line.
    last_line = "\0end"
    lines = itertools.chain(io.StringIO(text), [last_line])
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):
        for row in reader:
            if row and row[-1].endswith(last_line):
                if row == [last_line]:
                    return
                break
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    raise ValueError(f"line {line} has a quote that is not closed, or a very long cell")


def _under(header: list[str], rows: Rows) -> Rows:
    titles = list(filter(None, header))
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise ValueError(f"line {line} has more cells than the header. Quote cells with commas")
        if list(filter(None, cells)) != titles:  # Pasted tables repeat the header.
            yield line, cells
