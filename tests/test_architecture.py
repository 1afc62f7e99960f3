"""Imports go one way, between packages and between the rooms of each. See docs/architecture.md."""

import ast
import re
from collections import Counter
from importlib.util import resolve_name

import pytest

from tests.paths import ROOT

MAY_IMPORT = {
    "coordinator": set(),
    "agents": {"coordinator"},
    "teamsim": {"coordinator"},
    "learning": {"coordinator"},
    "workbench": {"coordinator", "agents", "teamsim", "learning"},
    "console": {"coordinator", "agents", "teamsim", "learning", "workbench"},
}
# Each may import only those on its left.
ORDERS = {
    "coordinator": "channels formats inputs contract messaging guards engine cluster records "
    "running studies",
    "agents": "field observation hosting protocols",
    "learning": "model fitting configuring experimenting",
    "workbench": "models experiments scenarios studies papers",
    "console/page": "readings state widgets views server",
}
MOST_MODULES = 17
SOURCES = [file for package in MAY_IMPORT for file in (ROOT / package).rglob("*.py")]


def imports_of(file):
    """As paths from the root, or as dotted names outside it. Those only for types do not count."""
    here, waiting = ".".join(["teamwire", *file.relative_to(ROOT).parts[:-1]]), []
    waiting.append(ast.parse(file.read_text(encoding="utf-8")))
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name.replace(".", "/") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), here).replace(".", "/")
            yield from (f"{module}/{alias.name}".removeprefix("teamwire/") for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            waiting += ast.iter_child_nodes(node)


IMPORTS = [
    (file.relative_to(ROOT).with_suffix("").as_posix(), imported)
    for file in SOURCES
    for imported in imports_of(file)
]


def test_packages_import_one_way():
    """Only a package's `api` stands above the workbench, and none of ours imports one."""
    for module, imported in IMPORTS:
        package, other = module.split("/")[0], imported.split("/")[0]
        allowed = {package, *MAY_IMPORT[package], *["workbench"] * (module == f"{package}/api")}
        assert other in allowed or other not in MAY_IMPORT, (module, imported)
        assert not imported.startswith(f"{other}/api/") or other not in MAY_IMPORT, module


@pytest.mark.parametrize("folder", ORDERS)
def test_rooms_import_one_way(folder):
    rank = {f"{folder}/{room}": place for place, room in enumerate(ORDERS[folder].split())}
    rooms = {room.parent.name for room in (ROOT / folder).glob("*/__init__.py")}
    assert rooms - {"figures"} <= set(ORDERS[folder].split())  # every part draws, and is drawn

    def rank_of(path):
        return rank.get("/".join(path.split("/")[: folder.count("/") + 2]))

    ranked = [(rank_of(pair[0]), rank_of(pair[1]), pair) for pair in IMPORTS]
    assert not [pair for own, other, pair in ranked if None not in (own, other) and other > own]


def test_only_the_cluster_imports_ray():
    importers = {module for module, imported in IMPORTS if imported.split("/")[0] == "ray"}
    assert {module.rpartition("/")[0] for module in importers} == {"coordinator/cluster"}


def test_each_folder_can_be_taken_in_at_a_glance_and_is_on_the_map():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    modules = Counter(file.parent for file in SOURCES if file.stem != "__init__")
    assert not {folder: count for folder, count in modules.items() if count > MOST_MODULES}
    listed = {ROOT / path for path in re.findall(r"`((?:\w+/)+(?:\w+\.py)?)`", page)}
    assert not {folder for folder in modules if "papers" not in folder.parts[:-1]} - listed
    assert not [path for path in listed if not path.exists()]
