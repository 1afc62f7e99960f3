import ast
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


def imported_by(package):
    for file in (ROOT / package).rglob("*.py*"):
        if file.suffix not in (".py", ".pyi"):
            continue
        here = ".".join(["teamwire", *file.relative_to(ROOT).parts[:-1]])
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), here)
                yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_go_one_way(package):
    modules = [name.split(".") for name in imported_by(package)]
    assert {parts[1] for parts in modules if parts[0] == "teamwire"} <= MAY_IMPORT[package] | {
        package
    }
    assert any(parts[0] == "ray" for parts in modules) == (package == "coordinator")
