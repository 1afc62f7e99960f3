"""The `teamwire` command: finds a subcommand, runs it, and turns failures into messages."""

import atexit
import gc
import sys
from contextlib import nullcontext, suppress

import cyclopts

from ..coordinator.errors import InputError, RunError, suggest
from ..coordinator.formats.signals import Termination
from ..coordinator.version import VERSION
from .display import only_json
from .usage import explain_misuse, with_flags

# Each is the function of that name in the module of that name, imported only when it is called.
COMMANDS = {
    "observe": "Run one mission of target observation.",
    "team": "Run one TeamSim mission.",
    "run": "Run your own agents or simulation, or a standard protocol.",
    "trace": "Filter a trace of messages, or ask why one was sent.",
    "check": "Test your own agents, planner, routing policy or simulation.",
    "sweep": "Run a study of many missions into a results folder.",
    "compare": "Test the differences between groups of runs.",
    "plot": "Draw a results folder.",
    "export": "Write a results folder as CSV.",
    "reproduce": "Rebuild a paper's tables and figures as a report.",
    "train": "Learn a model of performance from a table of runs.",
    "predict": "Ask a model what a configuration will do.",
    "configure": "Find the configuration that meets a goal.",
    "explain": "Show which inputs matter to a model.",
    "ui": "Serve the control room.",
    "replay": "Play, verify or animate a recording.",
}
_OVERVIEW = """What coordination costs a multi-agent team, and how to configure it.

Example: teamwire team --members 300 --ttl 2 --plot team.png"""
_INTERRUPTED = 130


def build_app(called: str) -> cyclopts.App:
    """The command line. The command that is `called` shows its whole help, the rest a summary."""
    app = cyclopts.App(
        name="teamwire",
        help=_OVERVIEW,
        version=VERSION,
        help_format="plaintext",
        default_parameter=cyclopts.Parameter(negative=()),
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for position, (name, summary) in enumerate(COMMANDS.items()):
        path = f"{__package__}.commands.{name}:{name}"
        app.command(path, name=name, help=None if name == called else summary, sort_key=position)
    return app


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    called = arguments[0] if arguments else "--help"
    if called == "help":
        return run([*arguments[1:2], "--help"])
    if called not in (*COMMANDS, "--help", "-h", "--version"):
        if called.startswith("-"):
            return _fail(f"Name the command first, as in: teamwire team {called} ...", 2)
        return _fail(f"There is no command `{called}`. {suggest(called, COMMANDS)}", 2)
    app = build_app(called)
    try:
        with only_json() if "--json" in arguments else nullcontext():
            return app(arguments, exit_on_error=False, print_error=False) or 0
    except cyclopts.CycloptsError as error:
        return _fail(explain_misuse(error, app, called), 2)
    except (InputError, RunError) as error:
        status = 2 if isinstance(error, InputError) else 1
        return _fail(with_flags(str(error), app, called), status)
    except MemoryError:
        return _fail("This needs more memory than the machine has. Ask for a smaller job.", 1)
    except BrokenPipeError:
        return 1
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", _INTERRUPTED)


def _fail(message: str, status: int) -> int:
    with suppress(OSError):  # after SIGHUP there may be no terminal
        print(f"teamwire: {message}", file=sys.stderr)
    return status


def main() -> None:
    # Imports make many lasting objects, which the collector would search again and again.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # pyright: ignore[reportAttributeAccessIssue]
    termination = Termination()
    status = run(sys.argv[1:])
    sys.exit(128 + termination.received if status and termination.received else status)
