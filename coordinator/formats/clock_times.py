"""Reads a column of clock times: ISO 8601, day-first, month-first, or the time of day alone."""

import re
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from .tables import Table

ORDERS = ("dmy", "mdy")
# Words and lone numbers are no times, although dateutil would make dates of many.
_CLOCK = re.compile(r"\d:\d\d|\d[-/.]\d\d?[-/.]\d|\d[- ][a-z]{3,9}[- ]\d|\d, \d{4}|\d{8}T\d", re.I)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b,?")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_HALF_A_DAY = 12 * 3600
_SPREADSHEET_DAYS = 25_569, 73_050  # the years 1970 to 2099
_CLOSE_ROWS = 0.002  # three minutes in days, or 500 rows a second


def is_clock(text: str) -> bool:
    return len(text) < 100 and _CLOCK.search(text) is not None


def spreadsheet_seconds(numbers: np.ndarray) -> np.ndarray | None:
    """Seconds, if these are dates as a spreadsheet counts them: days, at whole seconds."""
    if not _SPREADSHEET_DAYS[0] <= numbers.min() < numbers.max() <= _SPREADSHEET_DAYS[1]:
        return None
    seconds = numbers * 2 * _HALF_A_DAY
    # Seconds of the day have the same range, but their rows do not come so close.
    are_close = np.diff(np.unique(numbers)).min() < _CLOSE_ROWS
    return seconds.round() if are_close and np.abs(seconds - seconds.round()).max() < 0.05 else None


def read_seconds(
    table: Table, texts: list[str], targets: np.ndarray, order: str, remedy: str
) -> np.ndarray:
    """Seconds since the earliest of `texts`, which are by row.

    `order` is one of ORDERS, or "". `remedy` says what to do if the dates leave that open.
    """
    readings = [_seconds(table, texts, each) for each in ([order] if order else _orders(texts))]
    if not np.array_equal(readings[0], readings[-1]):
        row = int(np.argmax(readings[0] - readings[0][0] != readings[1] - readings[1][0]))
        raise table.fault(row, f"{texts[row]!r} could have the day or the month first. {remedy}")
    seconds = readings[0]
    if _TIME_OF_DAY.match(texts[0]):
        rows = np.argsort(targets, kind="stable")
        leaps = (np.diff(targets[rows]) == 0) & (np.abs(np.diff(seconds[rows])) > _HALF_A_DAY)
        if leaps.any():
            row = int(rows[leaps.argmax() + 1])
            raise table.fault(row, f"{texts[row]!r} may be on another day. Add the dates.")
    return seconds


def _orders(texts: list[str]) -> tuple[str, ...]:
    """Those that the first telling date leaves possible. One order holds for a whole column."""
    for text in texts:
        if date := _YEAR_LAST.match(text):
            if int(date[1]) > 12 or date[2] == ".":  # points are never used month-first
                return ("dmy",)
            if int(date[3]) > 12:
                return ("mdy",)
    return ORDERS if any(map(_YEAR_LAST.match, texts)) else ORDERS[:1]


def _seconds(table: Table, texts: list[str], order: str) -> np.ndarray:
    moments: dict[str, datetime] = {}
    first_form = None
    for row, text in enumerate(texts):
        if text in moments:
            continue
        try:
            moment = _moment(text, order)
        except (ValueError, ArithmeticError):
            raise table.fault(
                row, f"{text[:40]!r} is not a time like the others. Write it as 2024-05-31 09:00."
            ) from None
        form = moment.tzinfo is None, _TIME_OF_DAY.match(text) is None
        if form != (first_form := first_form or form):
            raise table.fault(
                row, f"only one of {text!r} and {texts[0]!r} has a date or a zone. Give both one."
            )
        moments[text] = moment.replace(tzinfo=moment.tzinfo or UTC)
    start = min(moments.values())
    return np.array([(moments[text] - start).total_seconds() for text in texts])


def _moment(text: str, order: str) -> datetime:
    if not is_clock(text):
        raise ValueError(text)
    if date := _YEAR_LAST.match(text):
        day, month = (date[1], date[3]) if order == "dmy" else (date[3], date[1])
        year = date[4] if len(date[4]) == 4 else ("19" if date[4] >= "69" else "20") + date[4]
        if int(month) > 12:  # dateutil would swap the two
            raise ValueError(text)
        text = f"{year}-{month:0>2}-{day:0>2}{text[date.end() :]}"
    try:
        return datetime.fromisoformat(text)  # fifty times as fast, for the forms that it knows
    except ValueError:
        return parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_offset)


def _offset(name: str | None, offset: int | None) -> int | None:
    """A zone's name, such as CST, means different hours in different places."""
    if name and offset is None:
        raise ValueError(name)
    return offset
