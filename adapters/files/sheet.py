"""One sheet's rows, sorted into data, headings and the rest."""

import re
from dataclasses import dataclass, field
from itertools import chain, takewhile

from adapters.errors import InputError
from adapters.files import sideways
from adapters.files.account import Account
from adapters.files.headings import tidy, trimmed
from adapters.files.layout import Layout, find_layout
from adapters.files.numbers import number_in
from adapters.files.rows import Block, Row, Sheet
from adapters.files.stamps import counted_time, is_stamp, split
from adapters.files.table import Context, Part, Table
from adapters.site.reading import DateOrder, ReadOptions

_HEAD, _HEAD_CELLS = 600, 100_000  # rows, and about as many cells at most, in which the table must have begun
_CELLS_AT_ONCE = 40_000
_MOST_BETWEEN = 20_000  # lines between a table's rows that are remembered


@dataclass
class Contents:
    """With `is_plain`, further rows at its end are read rightly after its first ones and its latest headings."""

    parts: list[Part] = field(default_factory=list)
    orders: set[DateOrder] = field(default_factory=set)
    is_plain: bool = False
    heading_line: int | None = None


def contents_of(sheet: Sheet, context: Context) -> Contents:
    return _Sorter(sheet, context).contents()


class _Sorter:
    def __init__(self, sheet: Sheet, context: Context) -> None:
        self._sheet, self._context, self._account = sheet, context, context.account
        self._blank: list[int] = []
        self._contents, self._is_split = Contents(is_plain=True), False

    def _rows(self, block: Block) -> list[Row]:
        rows = block.rows()
        blank = [line for line, cells in rows if not "".join(cells).strip()]
        self._account.rows += len(rows)
        self._account.set_aside.add("empty", blank)
        self._blank += blank[: _MOST_BETWEEN - len(self._blank)]
        rows = [row for row in rows if "".join(row[1]).strip()] if blank else rows
        return _without_cut_off_end(rows, self._account) if block.is_cut_off and rows else rows

    def contents(self) -> Contents:
        context = self._context
        options = self._context.options
        blocks = self._sheet.blocks
        rows = list[Row]()
        while (
            len(rows) < _HEAD and sum(len(cells) for _, cells in rows) < _HEAD_CELLS and (block := next(blocks, None))
        ):
            rows += self._rows(block)
        head = rows[:_HEAD]
        later = chain(rows[_HEAD:], chain.from_iterable(map(self._rows, blocks)))
        if not options.time_columns and (index := sideways.row_of_dates(head, options)) is not None:
            return Contents(sideways.dates_as_columns(head, index, later, context))
        try:
            layout = find_layout(head, options)
        except InputError:
            self._account.set_aside.add(
                f'in sheet "{self._sheet.name}", which holds no table with times',
                [line for line, _ in chain(head, later if self._sheet.name else ())],
            )
            raise
        self._account.set_aside.add("title, headings and units", [line for line, _ in head[: layout.start]])
        if not options.time_columns and (spans := sideways.spans_of_pairs(head, layout, options.time_format)):
            return Contents(sideways.in_pairs(head, layout, spans, later, context))
        self._is_split = self._sheet.separator == "," and _splits_decimals(head[layout.start :], layout, options)
        self._table = Table(layout, context)
        self._note_between([row for row in head[: layout.start] if row[0] < (layout.heading_line or row[0] + 1)], False)
        self._sort(rows[layout.start :])
        for block in blocks:
            if not self._is_split and self._table.add_whole(block):
                self._account.rows += len(block.lines)
            else:
                self._sort(self._rows(block))
        self._end_table()
        return self._contents

    def _sort(self, rows: list[Row]) -> None:
        chunk, aside = list[Row](), self._account.set_aside
        for line, cells in rows:
            layout = self._table.layout
            width, cells = len(layout.names), _rejoined(cells, layout) if self._is_split else cells
            if len(cells) != width or not cells[layout.time].lstrip()[:1].isdigit():
                if not any(map(split, cells)) and (later := layout.under(cells, line)):
                    self._add(chunk)
                    aside.add("title, headings and units", [line])
                    self._end_table()
                    self._table = Table(later, self._context)
                    continue
                if len(trimmed(cells)) > width and trimmed(tidy(cells)) not in layout.heading_rows:
                    aside.add("more cells than headings", [line])
                    continue
                if (
                    self._sheet.separator == " "
                    and len(cells) < len(layout.heading_rows[0])
                    and layout.timing.has_time(cells)
                ):
                    aside.add("a cell is blank, and between spaces there is no telling which", [line])
                    continue
            chunk.append((line, cells))
            if len(chunk) * width >= _CELLS_AT_ONCE:
                self._add(chunk)
        self._add(chunk)

    def _add(self, chunk: list[Row]) -> None:
        untimed = [row for row, is_timed in zip(chunk, self._table.add(chunk).tolist(), strict=True) if not is_timed]
        self._note_between(untimed, True)
        chunk.clear()

    def _note_between(self, rows: list[Row], is_within: bool) -> None:
        table = self._table
        for line, cells in rows:
            filled = trimmed(tidy(cells))
            if is_within:
                self._account.set_aside.add(
                    "headings repeated" if filled in table.layout.heading_rows else "no readable time", [line]
                )
            is_title = not table.layout.is_heading(filled) and not re.match(
                r"total|sum|mean|average|min|max", filled[0], re.I
            )
            if len(table.between) < _MOST_BETWEEN:
                table.between[line] = " ".join(filter(None, filled)).lstrip("#% ")[:100] if is_title else ""

    def _end_table(self) -> None:
        table, contents = self._table, self._contents
        table.between |= dict.fromkeys(self._blank, "")
        contents.parts += table.finish()
        contents.orders.update(filter(None, [table.order]))
        contents.is_plain, contents.heading_line = contents.is_plain and not table.has_blocks, table.layout.heading_line


def _splits_decimals(data: list[Row], layout: Layout, options: ReadOptions) -> bool:
    """Whether the separator also cuts numbers in two. That is refused unless the user says that it does."""
    width = len(layout.names)
    wide = [(line, cells) for line, cells in data if len(trimmed(cells)) > width]
    if len(wide) <= len(data) / 4:
        return False
    line, cells = wide[0]
    cause = f", line {line}: it has {len(trimmed(cells))} cells under {width} headings"
    if any(re.fullmatch(r"\s*[-+]?\d+\.\d+", cell) for _, row in wide for cell in row):
        raise InputError(
            f"{cause}. Name each column, with --column-names if need be, and quote any cell that holds a comma"
        )
    if options.decimal != "comma":
        raise InputError(
            f"{cause}, as if a comma were both the separator and the decimal mark. If every number has decimals, "
            "pass --decimal comma; otherwise save the file with semicolons, or give each column a heading"
        )
    return True


def _rejoined(cells: list[str], layout: Layout) -> list[str]:
    """Pair each whole part with the digits after it. A row that does not pair up evenly is made too wide to be used."""
    joined, rest = list[str](), cells[::-1]
    while rest:
        cell = rest.pop()
        if len(joined) not in layout.timing.columns and re.fullmatch(r"[-+]?\d+", cell):
            if not (rest and rest[-1].isdigit()):
                return ["?"] * (len(layout.names) + 1)
            cell = f"{cell}.{rest.pop()}0000"
        joined.append(cell)
    return joined if len(joined) >= len(layout.names) else ["?"] * (len(layout.names) + 1)


def _without_cut_off_end(rows: list[Row], account: Account) -> list[Row]:
    """The last line has no line end. It was cut if it has fewer cells, or fewer decimals, than all just before it."""
    *earlier, (line, cells) = rows[-21:]
    before = list(takewhile(lambda row: any(map(number_in, row[1])) or any(map(is_stamp, row[1])), earlier[::-1]))
    decimals = {len(re.sub(r"^[^.,]*[.,]?", "", row[-1])) for _, row in before if row[-1].strip()}
    shorter = len(before) > 5 and len(decimals) == 1 and len(re.sub(r"^[^.,]*[.,]?", "", cells[-1])) < min(decimals)
    is_value = bool(re.fullmatch(r"[-+]?[\d.,]+", cells[-1])) and not counted_time(cells[-1])
    if before and (len(cells) < min(len(row) for _, row in before) or (shorter and is_value)):
        account.set_aside.add("last line cut off", [line])
        return rows[:-1]
    return rows
