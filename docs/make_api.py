"""The text of api.md, from the source of the names that each package's `__init__.pyi` exports."""

import ast
import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path

PACKAGES = ("agents", "agents.protocols", "coordinator", "teamsim", "workbench", "learning")
INTRODUCTION = """# Python API

Look up a class or a function. Import each from the package in its heading, as in
`from teamwire.agents import Agent`; all other modules are private. A call's further keywords are
the inputs and options of its command, which [the reference](reference.md) lists. `make reference`
writes this page from the code."""
# Users only name these classes, and the engine calls their methods.
_ONLY_NAMED = re.compile(r"Config$|^(Observation|TeamSim|Allocators|Auction|CBBA|Tasks|Tokens)$")
_MADE_BY_USERS = ("Autopilot", "Channel", "Director", "Medium", "ObservationEnv", "Simulation")
_ITEM = re.compile(r"^([a-z_]+(?:, [a-z_]+)*): ", re.MULTILINE)
_WIDTH = 100


def api() -> str:
    parts, contents = [], []
    for package in PACKAGES:
        folder = _source_of(f"teamwire.{package}").parent
        about = ast.get_docstring(ast.parse((folder / "__init__.py").read_text("utf-8")))
        entries = dict(sorted(_entries(package, folder), key=lambda entry: entry[0].lower()))
        title = f"teamwire.{package}"
        names = ", ".join(f"`{name}`" for name in entries)
        contents.append(f"| [`{title}`](#{title.replace('.', '')}) | {names} |")
        parts += [f"## {title}", about or "", *entries.values()]
    table = "\n".join(["| Package | Names |", "|---|---|", *contents])
    return "\n\n".join(filter(None, [INTRODUCTION, table, *parts])) + "\n"


def _source_of(module: str) -> Path:
    return Path(importlib.util.find_spec(module).origin)


def _entries(package: str, folder: Path) -> Iterator[tuple[str, str]]:
    for line in ast.parse((folder / "__init__.pyi").read_text("utf-8")).body:
        source = _source_of(f"teamwire.{package}.{line.module}").read_text("utf-8")
        for alias in line.names:
            # Overloads come before the function itself.
            node = [n for n in ast.parse(source).body if alias.name in _names_of(n)][-1]
            yield alias.name, _entry(alias.name, node, source.splitlines())


def _names_of(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    targets = [*getattr(node, "targets", ()), getattr(node, "target", ast.Pass())]
    return [n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]


def _entry(name: str, node: ast.stmt, lines: list[str]) -> str:
    if not (about := _about(node, lines)):
        raise ValueError(f"{name} is public, so give it a docstring, or a constant a comment.")
    parts = [f"### `{name}`"]
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        parts.append(f"```python skip\n{_heading(node)}\n```")
    parts += map(_as_markdown, about.split("\n\n"))
    if isinstance(node, ast.ClassDef) and not _ONLY_NAMED.search(name):
        parts += _members(node, lines)
    return "\n\n".join(parts)


def _as_markdown(paragraph: str) -> str:
    """A paragraph of lines such as `name: meaning` becomes a list."""
    if not _ITEM.match(paragraph):
        return paragraph
    return _ITEM.sub(lambda item: f"- `{item[1].replace(', ', '`, `')}`: ", paragraph)


def _about(node: ast.stmt, lines: list[str]) -> str:
    """The docstring, or for a value the comment beside it or above it."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return ast.get_docstring(node) or ""
    comment, above = lines[node.end_lineno - 1].partition("  # ")[2], node.lineno - 2
    if not comment or comment.startswith(("pyright", "noqa")):
        comment = ""
        while (line := lines[above].strip()).startswith("# "):
            comment, above = f"{line[2:]} {comment}".strip(), above - 1
    return comment and comment[0].upper() + comment[1:].rstrip(".") + "."


def _heading(node: ast.FunctionDef | ast.ClassDef) -> str:
    if isinstance(node, ast.ClassDef):
        bases = ", ".join(map(ast.unparse, node.bases))
        return f"class {node.name}" + f"({bases})" * bool(bases)
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    parameters = ast.unparse(node.args)
    if len(line := f"{node.name}({parameters}){returns}") > _WIDTH:
        each = re.split(r", (?=\*|/|\w+: )", parameters)
        line = "\n".join([f"{node.name}(", *(f"    {part}," for part in each), f"){returns}"])
    return re.sub(r"(?<=[\w\]'])=", " = ", line)


def _members(cls: ast.ClassDef, lines: list[str]) -> Iterator[str]:
    """A table of those that are described, and then the names of the other attributes."""
    rows, others = [], []
    for node in cls.body:
        for name in _names_of(node):
            about = " ".join(_about(node, lines).split()).replace("|", "\\|")
            if name == "__init__" and cls.name in _MADE_BY_USERS:
                rows.append(f"| `{cls.name}{_call(node)}` | {about or 'Makes one.'} |")
            elif about and not name.startswith("_"):
                rows.append(f"| `{name}{_call(node)}` | {about} |")
            elif not (name.startswith("_") or _call(node)):
                others.append(f"`{name}`")
    if rows:
        yield "\n".join(["| Member | Meaning |", "|---|---|", *rows])
    if others:
        yield f"It {'also ' * bool(rows)}has {', '.join(others)}."


def _call(node: ast.stmt) -> str:
    """A method's parameters, without their types. An attribute has none."""
    marks = " ".join(map(ast.unparse, getattr(node, "decorator_list", ())))
    if not isinstance(node, ast.FunctionDef) or re.search("property|Reading", marks):
        return ""
    for each in ast.walk(node.args):
        if isinstance(each, ast.arg):
            each.annotation = None
    return f"({re.sub(r'^(self|cls)(, /)?(, )?', '', ast.unparse(node.args))})"
