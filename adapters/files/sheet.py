"""One sheet's rows, sorted into data, headings and the rest."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from adapters.errors import InputError
from adapters.files.account import Account
from adapters.files.layout import Layout, find_layout, tidy, trimmed
from adapters.files.options import ReadOptions
from adapters.files.source import Row, Sheet
from adapters.files.stamps import counted_time, is_stamp, split
from adapters.files.table import Table

_HEAD = 600  # rows in which the table must have begun
_CELLS_AT_ONCE = 40_000


def tables_in(sheet: Sheet, account: Account, options: ReadOptions) -> Iterator[Table]:
    """One table, and a further one wherever other headings follow."""
    rows = _filled(sheet.rows, account)
    if sheet.separator == " ":
        rows = ((line, _with_units_attached(trimmed(cells))) for line, cells in rows)
    head = list(islice(rows, _HEAD))
    layout = find_layout(head)
    account.set_aside.add("title, headings and units", [line for line, _ in head[: layout.start]])
    data = head[layout.start :]
    rows = chain(data, rows)
    if sheet.separator == "," and _splits_decimals(data, layout, options):
        rows = ((line, _rejoined(cells, layout)) for line, cells in rows)
    if sheet.ends_mid_line:
        rows = _without_cut_off_end(rows, account)
    table, chunk = Table(layout, account, options), list[Row]()
    for line, cells in rows:
        width = len(table.layout.names)
        if len(cells) != width or not cells[table.layout.time].lstrip()[:1].isdigit():
            if later := _other_layout(cells, table.layout):
                _add(table, chunk, account)
                account.set_aside.add("title, headings and units", [line])
                yield table
                table = Table(later, account, options)
                continue
            if len(cells) > width and len(trimmed(cells)) > width and trimmed(tidy(cells)) not in layout.heading_rows:
                account.set_aside.add("more cells than headings", [line])
                continue
            if sheet.separator == " " and len(cells) < len(table.layout.heading_rows[0]) and any(map(is_stamp, cells)):
                account.set_aside.add("a cell is blank, and between spaces there is no telling which", [line])
                continue
        chunk.append((line, cells))
        if len(chunk) * width >= _CELLS_AT_ONCE:
            _add(table, chunk, account)
    _add(table, chunk, account)
    yield table


def _filled(rows: Iterator[Row], account: Account) -> Iterator[Row]:
    for row in rows:
        account.rows += 1
        if "".join(row[1]).strip():
            yield row
        else:
            account.set_aside.add("empty", [row[0]])


def _with_units_attached(cells: list[str]) -> list[str]:
    """Between spaces, "Tip (mm)" is one heading."""
    joined = cells[:1]
    for cell in cells[1:]:
        if re.match(r"[(\[]\D", cell) and joined[-1][:1].isalpha() and joined[-1][-1] not in ")]":
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    return joined


def _add(table: Table, chunk: list[Row], account: Account) -> None:
    named = len(table.layout.heading_rows[0])
    for (line, cells), timed in zip(chunk, table.add(chunk).tolist(), strict=True):
        if not timed:
            repeated = trimmed(tidy(cells)) in table.layout.heading_rows
            table.restarts += [line] * repeated
            account.set_aside.add("headings repeated" if repeated else "no readable time", [line])
        elif len(cells) < named:
            account.remarks.add("fewer cells than headings; the last were taken as empty", [line])
    chunk.clear()


def _other_layout(cells: list[str], layout: Layout) -> Layout | None:
    """If this row is a new set of headings, as when a logger's program was changed."""
    headings = tidy(cells)
    wanted = [layout.names[column] for column in (layout.time, layout.clock) if column is not None]
    is_new = all(name in headings for name in wanted) and trimmed(headings) != layout.heading_rows[0]
    return layout.under(cells) if is_new and not any(map(split, cells)) else None


def _splits_decimals(data: list[Row], layout: Layout, options: ReadOptions) -> bool:
    """Whether the separator also cuts numbers in two. That is refused unless the user says that it does."""
    width = len(layout.names)
    wide = [(line, cells) for line, cells in data if len(trimmed(cells)) > width]
    if len(wide) <= len(data) / 4:
        return False
    line, cells = wide[0]
    cause = f", line {line}: it has {len(trimmed(cells))} cells under {width} headings"
    if any(re.fullmatch(r"\s*[-+]?\d+\.\d+", cell) for _, row in wide for cell in row):
        raise InputError(f"{cause}. Give each column a heading, and quote any cell that holds a comma")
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
        if len(joined) not in (layout.time, layout.clock) and re.fullmatch(r"[-+]?\d+", cell):
            if not (rest and rest[-1].isdigit()):
                return ["?"] * (len(layout.names) + 1)
            cell = f"{cell}.{rest.pop()}0000"
        joined.append(cell)
    return joined if len(joined) >= len(layout.names) else ["?"] * (len(layout.names) + 1)


def _without_cut_off_end(rows: Iterator[Row], account: Account) -> Iterator[Row]:
    """The last line has no line end. It was cut if it has fewer cells, or fewer decimals, than all just before it."""
    recent: list[Row] = []
    for row in rows:
        if recent:
            yield recent[-1]
        recent = [*recent[-20:], row]
    *before, (line, cells) = recent
    decimals = {len(re.sub(r"^[^.,]*[.,]?", "", own[-1])) for _, own in before if own[-1].strip()}
    shorter = len(before) > 5 and len(decimals) == 1 and len(re.sub(r"^[^.,]*[.,]?", "", cells[-1])) < min(decimals)
    is_value = bool(re.fullmatch(r"[-+]?[\d.,]+", cells[-1])) and not counted_time(cells[-1])
    if before and (len(cells) < min(len(own) for _, own in before) or (shorter and is_value)):
        account.set_aside.add("last line cut off", [line])
    else:
        yield line, cells
