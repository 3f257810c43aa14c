"""Our summary.csv, also after a spreadsheet saved it."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from orchestrator.importers.measurement import Measurement
from orchestrator.importers.parsing.document import Document
from orchestrator.importers.parsing.keyed import Record
from orchestrator.importers.parsing.values import number
from orchestrator.importers.summary.row import NUMBER_KEYS, WHOLE_KEYS, measurements
from orchestrator.importers.summary.sheet_numbers import decimal_marks, resolve

TITLE = "summary.csv (ours, also saved from a spreadsheet)"

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 200  # lines
_BY_POSITION = "acceptance_by_position"
_TOTAL = re.compile(r"((grand_|sub)?totals?|sum|summe|gesamt|average|mean|合计|总计):?")


def read(document: Document) -> list[Measurement]:
    for line, text in islice(document.lines, _HEADER_WITHIN):
        if "service" not in text.lower():
            continue
        for delimiter in _DELIMITERS:
            if _is_header([_key(cell) for cell in text.split(delimiter)]):
                notes: list[str] = []
                rows = list(_rows(document, line, delimiter, notes))
                _read_numbers(rows, delimiter)
                return measurements(rows, notes)
    return []


def _key(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip("\"' ").lower())


def _is_header(keys: list[str]) -> bool:
    return "service" in keys and not {"concurrency", "request_rate"}.isdisjoint(keys)


def _rows(document: Document, first: int, delimiter: str, notes: list[str]) -> Iterator[Record]:
    lines = (f"{text}\n" for text in document.text.split("\n")[first - 1 :])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header: list[str] = []
    following = first
    try:
        for cells in reader:
            line, following = following, first + reader.line_num
            if _is_header(keys := [_key(cell) for cell in cells]):
                header = keys
            elif len(filled := [key for key in keys if key]) < 2 or _TOTAL.fullmatch(filled[0]):
                continue  # a blank row, a caption, or a sum that somebody added
            elif len(cells) != len(header):
                notes.append(f"line {line}: has {len(cells)} cells for {len(header)} columns; it is left out")
            elif (row := Record(line, dict(zip(header, map(_plain, cells), strict=True)))).text("service"):
                yield row
            else:
                notes.append(f"line {line}: names no service; it is left out")
    except csv.Error as error:
        notes.append(f"line {following}: is not CSV ({error}); the rows from here on are left out")


def _plain(cell: str) -> str:
    """An apostrophe, or ="…", is how a cell is marked as text."""
    return re.sub(r'^="(.*)"$', r"\1", cell.strip()).removeprefix("'")


def _read_numbers(rows: list[Record], delimiter: str) -> None:
    cells = [(row, key, text) for row in rows for key, text in row.fields.items() if key in NUMBER_KEYS]
    marks = decimal_marks((text, key in WHOLE_KEYS) for _, key, text in cells)
    if not marks and delimiter == "," and not any("," in text for _, _, text in cells):
        marks = {"."}  # as we wrote it
    for row, key, text in cells:
        row.fields[key] = value = resolve(text, key in WHOLE_KEYS, marks)
        if value is None and not _is_absent(text):
            row.fields[key] = text
            row.unreadable.add(key)
    for row in rows:
        # A spreadsheet leaves a list as text, and a share never has a thousands separator.
        if shares := row.text(_BY_POSITION):
            row.fields[_BY_POSITION] = shares.replace(",", ".").split(";")


def _is_absent(text: str) -> bool:
    try:
        return number(text) is None
    except ValueError:
        return False
