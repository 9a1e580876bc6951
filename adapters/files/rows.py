"""A sheet's rows, a block at a time. A block of text can also give its columns at once, if it is regular."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO, Any

from adapters.errors import InputError
from adapters.files.spaces import glued
from adapters.files.stamps import is_stamp

Row = tuple[int, list[str]]  # the number of its first line, and its cells

MOST_COLUMNS = 5000
_SEPARATORS = "\t;,|"
_SNIFFED_LINES = 600
_FIRST_BLOCK, _BLOCK = 2**16, 2**21  # characters
_LINES_IN_A_CELL = 50


@dataclass
class Block:
    """A workbook's has its `cells`, and a text's its `lines`."""

    line: int  # the number of the first
    cells: list[Row] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    separator: str = ""
    quote: str = '"'
    is_cut_off: bool = False  # its last line has no line end

    def rows(self) -> list[Row]:
        if not self.lines:
            return self.cells
        reader = csv.reader(self.lines, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True)
        rows, done = list[Row](), 0
        try:
            for cells in reader:
                swallowed = (part for cell in cells for part in cell.split("\n")[1:])
                if reader.line_num > done + 1 and any(is_stamp(part.split(self.separator)[0]) for part in swallowed):
                    raise csv.Error("a quotation mark is never closed")
                if len(cells) > MOST_COLUMNS:
                    raise csv.Error(f"it has more than {MOST_COLUMNS} columns")
                rows.append((self.line + done, glued(cells) if self.separator == " " else cells))
                done = reader.line_num
        except csv.Error as error:
            raise InputError(f", line {self.line + done}: {error}. Mend or remove that line") from None
        return rows

    def columns(self, width: int, texts: Collection[int], decimal: str) -> list[Any] | None:
        """None unless each line is a row of that width. Any column but the `texts` is an array of numbers."""
        if self.separator in ("", " ", decimal) or self.is_cut_off or not self.separator.isascii():
            return None
        from adapters.files.quick import columns_of

        return columns_of(self.lines, width, texts, self.separator, self.quote, decimal)


@dataclass(frozen=True)
class Sheet:
    """`name` and `separator` are empty for a text file and for a workbook in turn."""

    name: str
    blocks: Iterator[Block]
    separator: str = ""


def text_sheet(text: IO[str], separator: str | None, ends_mid_line: bool) -> Sheet:
    first = text.readlines(4 * _FIRST_BLOCK)
    first[:1] = [line.removeprefix("\ufeff") for line in first[:1]]
    sniffed = first[:_SNIFFED_LINES]
    quote = "'" if _in_quotes(sniffed, "'") > max(_in_quotes(sniffed, '"'), len(sniffed) // 4) else '"'
    separator = separator or _separator(sniffed, quote)
    return Sheet("", _blocks(first, text, separator, quote, ends_mid_line), separator)


def _in_quotes(lines: list[str], quote: str) -> int:
    return sum(bool(re.search(rf"(?:^|[\t;,| ]){quote}[^{quote}]*{quote}(?:[\t;,| ]|$)", line)) for line in lines)


def _separator(lines: list[str], quote: str) -> str:
    """The one that most often leaves a time in a cell of its own. A space counts only if no other does."""

    def rows_with_a_time(separator: str) -> int:
        try:
            rows = [
                next(csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True)) for line in lines
            ]
        except csv.Error as error:
            raise InputError(f"this is no table: {error}") from None
        rows = [glued(row) for row in rows] if separator == " " else rows
        return sum(len(row) > 1 and any(map(is_stamp, row[:100])) for row in rows)

    def in_lines(separator: str) -> int:
        return sum(separator in line for line in lines)

    def numbers_apart() -> int:
        return sum(bool(re.fullmatch(r"\s*(?:[\w.+-]+ +)+[-+]?\d[\w.+-]*\s*", line)) for line in lines)

    scores = {separator: (rows_with_a_time(separator), in_lines(separator)) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator][0] or scores[separator][1] / (len(lines) + 1))
    if scores[best][1] == len(lines) or 2 * scores[best][0] > len(lines):
        return best
    if scores[best][0]:
        return " " if numbers_apart() > scores[best][1] else best
    return " " if rows_with_a_time(" ") > scores[best][1] / 2 or numbers_apart() > scores[best][1] else best


def _blocks(lines: list[str], text: IO[str], separator: str, quote: str, ends_mid_line: bool) -> Iterator[Block]:
    number = 1
    while lines:
        quotes = sum(line.count(quote) for line in lines[-_LINES_IN_A_CELL:])
        for line in islice(text, _LINES_IN_A_CELL) if quotes % 2 else ():  # a cell may go on in the next line
            lines.append(line)
            if not (quotes := quotes + line.count(quote)) % 2:
                break
        following = text.readlines(_BLOCK)
        if len(following) < _LINES_IN_A_CELL:  # a last line is judged by those before it
            lines, following = list(chain(lines, following)), text.readlines(_BLOCK)
        yield Block(number, [], lines, separator, quote, ends_mid_line and not following)
        number, lines = number + len(lines), following
