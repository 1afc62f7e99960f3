"""Which columns of a tracks file hold the time, the target and the place."""

import re
from typing import NamedTuple

from ...coordinator.errors import InputError
from ...coordinator.formats.clock_times import ORDERS, is_clock
from ...coordinator.formats.tables import Table

EXPECTED = ("step", "time", "t", "frame", "timestamp", "x", "y", "lon", "lat", "longitude")
EXPECTED += ("latitude", "target", "id", "target_id", "track", "track_id")
UNNAMED = [f"column {number}" for number in range(1, 1001)]

_MOVER = "target|track|traj|trajectory|agent|object|obj|ped|pedestrian|person|vehicle|vessel|ship"
_MOVER += "|animal|individual|particle|player|user|taxi|device|robot|drone|trip"
_AXIS = r"((pos|position|local|world|utm|center|centre)_?)?{}"
_AXIS += r"(_?(m|cm|mm|km|px|ft|pos|position|center|centre|coord|coordinate|est))?"
# For each role, patterns for a name's words. The first that any column fits decides.
_NAMES = {
    "step": (
        *("step", "frame", "time", "t", "(.*_)?(time_?stamp|date_?time)(_.*)?"),
        *("(frame|step|tick|time_?step)s?(_?(id|no|num|number|index))?", "(.*_)?time(_.*)?"),
        *("t_(s|ms|sec)|ts|seconds", "date"),
    ),
    "target": (
        *("target", "target_id", "track_id", "track", "id", "mmsi|icao24"),
        *(f"({_MOVER})_?(id|no|number|name|local_identifier)?", "name", ".*_(id|identifier)"),
    ),
    "x": ("x", _AXIS.format("x"), "(utm_)?easting"),
    "y": ("y", _AXIS.format("y"), "(utm_)?northing"),
    "lon": ("lon|long|lng|longitude", "(.*_)?(lon|long|lng|longitude)(_.*)?"),
    "lat": ("lat|latitude", "(.*_)?(lat|latitude)(_.*)?"),
    "date": ("date",),
}
_ROLES = {role: role for role in _NAMES} | dict.fromkeys(("time", "frame", *ORDERS), "step")
_ROLES |= {"id": "target", "longitude": "lon", "latitude": "lat"}
_EXAMPLE = "such as step,target,x,-,y or target,time,lon,lat"


class Columns(NamedTuple):
    """Names in the table."""

    when: tuple[str, ...]  # a step or a time; or a date, and then the time of day
    target: str
    place: tuple[str, str]
    degrees: bool
    order: str = ""  # of day and month, if the user gave it


def listed(track_columns: str) -> list[str]:
    """The words of that input, up to the last that names a column."""
    words = re.findall(r"[^\s,;]+", track_columns.lower().rstrip("-,; "))
    roles = sorted(_ROLES.get(word, "") for word in words if word not in ("-", "date"))
    complete = roles in (["step", "target", "x", "y"], ["lat", "lon", "step", "target"])
    if track_columns and (not complete or re.search(r"(^|,)\s*,", track_columns)):
        raise InputError(
            "`track_columns` must name, once each, step or time, target, and x and y or lon and "
            f"lat, with - for a column to ignore, {_EXAMPLE}; not {track_columns[:60]!r}."
        )
    return words


def by_header(table: Table) -> Columns:
    if table.names[0] == UNNAMED[0]:
        raise InputError(
            f"{table.source} has no header. Say what its columns are with `track_columns`, "
            f"{_EXAMPLE}."
        )
    degrees = not (_fitting(table, "x") and _fitting(table, "y")) and bool(_fitting(table, "lon"))
    roles = ("step", "target", *_axes(degrees))
    step, target, across, along = (_only(table, role) for role in roles)
    dates = [name for name in _fitting(table, "date") if name != step]
    return Columns(_when(table, dates, step), target, (across, along), degrees)


def _axes(degrees: bool) -> tuple[str, str]:
    return ("lon", "lat") if degrees else ("x", "y")


def _when(table: Table, dates: list[str], step: str) -> tuple[str, ...]:
    first = str(table.cells(step)[0]).strip()
    return (*dates, step) if is_clock(first) and ":" in first[:3] else (step,)


def by_place(table: Table, words: list[str]) -> Columns:
    """`words` are those that `listed` gives."""
    if len(words) > len(table.names):
        raise InputError(
            f"`track_columns` lists {len(words)} columns, but {table.source} has "
            f"{len(table.names)}."
        )
    named = {_ROLES[w]: name for w, name in zip(words, table.names, strict=False) if w != "-"}
    when = _when(table, [named["date"]] if "date" in named else [], named["step"])
    across, along = (named[axis] for axis in _axes("lon" in named))
    order = next((word for word in words if word in ORDERS), "")
    return Columns(when, named["target"], (across, along), "lon" in named, order)


def _only(table: Table, role: str) -> str:
    found = _fitting(table, role)
    if len(found) == 1:
        return found[0]
    problem = f"{' or '.join(found):.200} could be" if found else "no column is clearly"
    raise InputError(
        f"{table.source} has the columns {', '.join(table.names):.200}, and {problem} the {role}. "
        f"Say what they are, in order, with `track_columns`, {_EXAMPLE}."
    )


def _fitting(table: Table, role: str) -> list[str]:
    words = {name: _words(name) for name in table.names}
    tiers = [[n for n in words if re.fullmatch(pattern, words[n])] for pattern in _NAMES[role]]
    if role == "target":  # an id that never repeats numbers the rows, and a frame's is its time
        steps = _fitting(table, "step")
        tiers = [[name for name in tier if name not in steps] for tier in tiers]
        repeating = [[n for n in tier if len(set(table.cells(n))) < len(table)] for tier in tiers]
        tiers = repeating + tiers
    return next(filter(None, tiers), [])


def _words(name: str) -> str:
    """Such as base_date_time for BaseDateTime, and x for X (m)."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|\(.*\)|\[.*\]", " ", name)
    return "_".join(re.findall(r"[^\W_]+", name.lower()))
