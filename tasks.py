"""The project's chores, on any system. Each first installs what it needs into .venv."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if sys.platform == "win32" else "bin")
SOURCE = ("coordinator", "agents", "teamsim", "learning", "workbench", "console")
# Each task's extra in pyproject.toml, and its commands. Further arguments go to the last.
TASKS = {
    "demo": (
        "",
        "teamwire observe --plot demo/observe.png",
        "teamwire team --plot demo/team.png",
        "teamwire configure --maximize reward --require messages_per_agent<=100 --set members=300",
    ),
    "test": ("dev", "pytest"),
    "lint": ("dev", "ruff check .", "ruff format --check .", "basedpyright"),
    "bench": ("bench", "python -m benchmarks"),
    "testbed": ("cluster", "python -m testbed"),
    "reference": ("", "python docs/make_reference.py"),
}


def run(program: Path, *arguments: str) -> None:
    print(">", shlex.join([program.name, *arguments]), flush=True)
    if status := subprocess.call([program, *arguments], cwd=ROOT):
        sys.exit(status)


def install(extra: str) -> None:
    if not (VENV / "pyvenv.cfg").exists():
        run(Path(sys.executable), "-m", "venv", str(VENV))
    marks = [VENV / f".installed-{extra}".rstrip("-"), VENV / ".installed"]
    if marks[0].exists() and marks[0].stat().st_mtime >= os.path.getmtime(ROOT / "pyproject.toml"):
        return
    run(BIN / "python", "-m", "pip", "install", "--quiet", "-e", f".[{extra}]" if extra else ".")
    # pip leaves an editable install without bytecode, which each actor would then compile again.
    run(BIN / "python", "-m", "compileall", "-q", *SOURCE)
    for mark in marks:
        mark.touch()


def run_all_tests() -> None:
    """The tests that need Ray mostly wait, so the others run beside them."""
    on_ray = "ray or own_ray or browser"
    with tempfile.TemporaryFile() as log:
        others = [BIN / "pytest", "-m", f"not ({on_ray})"]
        with subprocess.Popen(others, cwd=ROOT, stdout=log, stderr=log) as beside:
            status = subprocess.call([BIN / "pytest", "-m", on_ray], cwd=ROOT)
        log.seek(0)
        sys.stdout.buffer.write(log.read())
    sys.exit(status or beside.returncode)


def main(task: str = "", *more: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Teamwire needs Python 3.11 or later, not {sys.version.split()[0]}.")
    if task not in TASKS:
        sys.exit(f"Usage: python tasks.py {'|'.join(TASKS)} [ARGUMENT...]")
    extra, *commands = TASKS[task]
    install(extra)
    if task == "demo":
        (ROOT / "demo").mkdir(exist_ok=True)
    if task == "test" and not more:
        run_all_tests()
    for command in commands:
        program, *arguments = command.split()
        run(BIN / program, *arguments, *(more if command == commands[-1] else ()))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
