"""CSV files that say something about images, as spreadsheets and people save them."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from gmmtex.errors import InputError, counted, listed
from gmmtex.images.decoding import is_image
from gmmtex.limits import SHEET_BYTES

SEPARATORS = ",;\t|"
ROWS_PROBED = 100
_PATH_TITLE = re.compile(r"(image|img|picture|photo|file)?(path|name|file|filename|id)?")
_MISSING = re.compile(r"#[A-Z/0]+[!?]|#?N/A|n/a|NaN|nan")
"""What spreadsheets and pandas write for no value."""
_PARTS = {"train": "train(ing)?", "test": "test(ing)?", "val": "val(id|idation)?|dev|eval"}


def part_named(word: str) -> str:
    """The part that a word such as "Training" stands for: train, test or val. Empty for any other word."""
    return next((part for part, pattern in _PARTS.items() if re.fullmatch(pattern, word, re.IGNORECASE)), "")


class Row(NamedTuple):
    line: int
    cells: list[str]


class _Files:
    """Finds a file by its path or the end of it, with or without suffix, in any case and kind of slash."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact, self._whole, self._ends = set(names), defaultdict(list), defaultdict(list)
        for name in dict.fromkeys(names):
            for spelling in name, name.rpartition(".")[0]:
                whole, *ends = _ends_of(spelling)
                self._whole[whole].append(name)
                for end in ends:
                    self._ends[end].append(name)

    def find(self, cell: str) -> list[str]:
        if cell in self._exact:
            return [cell]
        ends = _ends_of(cell)
        found = self._whole.get(ends[0]) or self._ends.get(ends[0])
        return found or next((self._whole[end] for end in ends if end in self._whole), [])


def _ends_of(path: str) -> list[str]:
    steps = [
        step for step in re.split(r"[/\\]", unicodedata.normalize("NFC", path).casefold()) if step != "."
    ]
    return ["/".join(steps[start:]) for start in range(len(steps))] or [""]


@dataclass(frozen=True)
class Sheet:
    file: Path
    titles: list[str]
    """As written, or empty without a header."""
    rows: list[Row]
    path_column: int
    _files: _Files

    @classmethod
    def read(cls, file: Path, names: Sequence[str]) -> Self:
        """The table in `file`. Its separator, first row and column of paths are those that fit `names`."""
        text, files = _text_of(file), _Files(names)

        def fit(choice: tuple[str, int]) -> tuple[int, bool, int]:
            cells = {row.cells[choice[1]] for row in probes[choice[0]] if len(row.cells) > choice[1]}
            found = [cell for cell in cells if files.find(cell)]
            is_titled = any(cell and _PATH_TITLE.fullmatch(_plain(cell)) for cell in cells)
            return sum(is_image(Path(cell)) for cell in cells), is_titled and bool(found), len(found)

        probes = {s: list(islice(_rows(file, text, s, strict=False), ROWS_PROBED)) for s in SEPARATORS}
        # A whole line may end as a file's name does, so a separator must also part it.
        parting = [s for s, probe in probes.items() if 2 * sum(len(r.cells) > 1 for r in probe) > len(probe)]
        choices = [(s, c) for s in parting for c in range(max(len(r.cells) for r in probes[s]))]
        separator, column = max(choices, key=fit, default=(",", 0))
        rows = list(_rows(file, text, separator, strict=True))
        width = max((len(row.cells) for row in rows), default=0)
        rows = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]
        paths = (row.cells[column] for row in rows)
        start = next((n for n, cell in enumerate(paths) if files.find(cell) or is_image(Path(cell))), None)
        if start is None:
            raise InputError(
                f"{file} has no column of image files, such as {min(names)}. Add one, named path."
            )
        above = [row.cells for row in rows[:start] if row.cells[column] and sum(map(bool, row.cells)) > 1]
        titled = [cells for cells in above if _PATH_TITLE.fullmatch(_plain(cells[column]))]
        titles = (titled or above or [[""] * width])[-1]
        return cls(file, titles, [row for row in rows[start:] if row.cells != titles], column, files)

    def column(self, pattern: str, among: Sequence[int] | None = None) -> int | None:
        """The column whose title, in lower case and without spaces or signs, is `pattern`."""
        among = self.other_columns() if among is None else among
        found = [c for c in among if re.fullmatch(pattern, _plain(self.titles[c]))]
        if len(found) > 1:
            rivals = " and ".join(repr(self.titles[c]) for c in found)
            raise InputError(f"{self.file}: the columns {rivals} mean the same. Rename all but one.")
        return found[0] if found else None

    def column_titled(self, title: str) -> int | None:
        return self.column(re.escape(_plain(title)))

    def other_columns(self) -> list[int]:
        """Those beside the paths that hold anything."""
        columns = range(len(self.titles))
        return [c for c in columns if c != self.path_column and any(row.cells[c] for row in self.rows)]

    def by_image(self, root: Path | None) -> Iterator[tuple[str, Row]]:
        """Each row with its image's name. Notes, totals and unused files below `root` are passed over."""
        missing, has_suffixes = [], is_image(Path(self.rows[0].cells[self.path_column]))
        for row in self.rows:
            cell = row.cells[self.path_column]
            found = self._files.find(cell) if cell else []
            if len(found) > 1:
                where = f"{self.file}, line {row.line}"
                raise InputError(f"{where}: {cell!r} could be {listed(found)}. Give the whole path.")
            if found:
                yield found[0], row
                continue
            is_file_name = re.search(r"\.[a-z]\w{1,3}$", cell, re.I) if has_suffixes else cell
            if is_file_name and not (root and (root / cell.replace("\\", "/")).is_file()):
                missing.append(f"{cell} (line {row.line})")
        if missing:
            lacking = f"{counted(len(missing), 'image')} that the folder lacks: {listed(missing, most=3)}"
            raise InputError(f"{self.file} names {lacking}. Mend or remove those rows.")


def _text_of(file: Path) -> str:
    from charset_normalizer import from_bytes

    if file.stat().st_size > SHEET_BYTES:
        raise InputError(f"{file} is larger than {SHEET_BYTES // 10**6} MB. Keep only the columns needed.")
    text = from_bytes(file.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{file} is not text. In your spreadsheet, save it as CSV UTF-8.")
    return str(text)


def _rows(file: Path, text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    """The rows that hold anything."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [_tidy(cell.strip()) for cell in cells]):
                if strict and any(re.search(rf"\n.*\.\w+[{separator}]", cell) for cell in cells):
                    raise csv.Error("a quote is never closed, and swallows the rows after it")
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        if strict:
            raise InputError(f"{file}, before line {reader.line_num}: {error}. Mend the quotes.") from None


def _tidy(cell: str) -> str:
    """Empty for no value, and without the apostrophe that keeps a spreadsheet from running it."""
    return "" if _MISSING.fullmatch(cell) else re.sub(r"^'(?=[=+\-@])", "", cell)


def _plain(title: str) -> str:
    return re.sub(r"[\W_]+", "", title.casefold())
