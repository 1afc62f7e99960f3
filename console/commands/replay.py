from typing import Annotated, Any

from cyclopts import Parameter

from ...coordinator.engine.result import OutputError
from ...coordinator.engine.run_options import RunOptions
from ...coordinator.errors import RunError
from ...workbench import replaying
from ..display import note, print_json, progress_bar
from ..options import PLACEMENT, JsonFlag, assignments, flag, set_parameter, with_options


@with_options(RunOptions, only=PLACEMENT)
def replay(
    file: Annotated[str, Parameter(help="A recording, from --record or the page.")],
    /,
    *,
    verify: Annotated[bool, flag("Run it again; exit 1 if it differs.")] = False,
    out: Annotated[str | None, Parameter(help="Save an animation.", metavar="FILE.gif")] = None,
    frames: Annotated[
        int, Parameter(help="Most frames of the animation.", metavar="N")
    ] = replaying.FRAMES,
    simulation: Annotated[
        str | None, Parameter(help="To verify your own simulation.", metavar="FILE.py:CLASS")
    ] = None,
    set: Annotated[
        list[str] | None,
        set_parameter("To verify with a file or code that the recording names, give it again."),
    ] = None,
    port: Annotated[int | None, Parameter(help="Port of the page.", metavar="N")] = None,
    json: JsonFlag = False,
    **where: Any,
) -> None:
    """Play a recording on the page, with a time slider; or verify it, or animate it.

    With --verify, --out or --json, no page is served.

    Example: teamwire replay mission.rec --verify --out mission.gif
    """
    try:
        with progress_bar("Replay", "") as progress:
            done = replaying.replay(
                file,
                verify=verify,
                out=out,
                frames=frames,
                simulation=simulation,
                set=assignments(set),
                progress=progress,
                **where,
            )
    except OutputError as error:
        _show(error.result, json)
        raise
    _show(done, json)
    if not (verify or out or json):
        from ..page.server import serve

        serve(replay=done.recording.path, port=port, **where)


def _show(done: replaying.Replay, json: bool) -> None:
    for text in done.recording.notes:
        note(text)
    if done.animation:
        note(f"Saved the animation in {done.animation}.")
    if json:
        print_json(done.to_dict())
    if done.verification and not done.verification.matches:
        raise RunError(done.verification.explanation)
    if done.verification and not json:
        print(done.verification.explanation)
