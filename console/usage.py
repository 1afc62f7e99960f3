"""Says what is wrong with a command line, in the command's own terms."""

import re

import cyclopts
from cyclopts.exceptions import MissingArgumentError, UnknownOptionError, UnusedCliTokensError


def explain_misuse(error: cyclopts.CycloptsError, app: cyclopts.App, name: str) -> str:
    """Why the command `name` could not be parsed, and what to type instead."""
    error.verbose = False
    see = f"See `teamwire {name} --help`."
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        return f"{error.unused_tokens[0]!r} needs an option of its own before it. {see}"
    if isinstance(error, MissingArgumentError) and error.argument:
        needs = "needs a value" if error.keyword else "is needed"
        return f"{error.argument.name} {needs}. {error.argument.parameter.help}"
    if not isinstance(error, UnknownOptionError):
        return str(error)
    typed = (error.token.keyword or error.token.value).partition("=")[0]
    if typed in ("--backend", "--address"):
        return f"`{name}` runs no mission and starts no Ray. Drop {typed}."
    if typed == "--set" and "--steps" in _flags(app, name):
        return f"`{name}` has no --set: each input is an option, such as --steps 100. {see}"
    is_near_an_option = str(error).endswith("?")
    if name == "run" or ("--set" in _flags(app, name) and not is_near_an_option):
        return f"{error} Give an input as --set {typed.lstrip('-').replace('-', '_')}=VALUE. {see}"
    return f"{error} {see}"


def with_flags(message: str, app: cyclopts.App, name: str) -> str:
    """Spell the inputs that a message names as the command's options, where it has them."""
    flags = _flags(app, name)

    def spell(match: re.Match[str]) -> str:
        flag = "--" + match[1].replace("_", "-")
        return flag if flag in flags else match[0]

    return re.sub(r"`(\w+)`", spell, message)


def _flags(app: cyclopts.App, name: str) -> set[str]:
    return {flag for option in app[name].assemble_argument_collection() for flag in option.names}
