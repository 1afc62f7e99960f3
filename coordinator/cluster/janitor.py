"""A script that outlives its parent by a moment, to clear away that parent's private Ray.

When the parent is killed, some of Ray's processes linger, and its folder stays for good.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import time

import psutil

MARK = "TEAMWIRE_PRIVATE_RAY"  # in the environment of each process of a private Ray: its folder
OPEN_FILE_SECONDS = 5  # Windows deletes no file until the last process that had it open is gone


def hire(folder: str) -> subprocess.Popen[bytes]:
    # Either kind of group is out of reach of Ctrl-C. On Windows, so it is of a closing console.
    windows_flags = ("CREATE_NEW_PROCESS_GROUP", "CREATE_NO_WINDOW")
    return subprocess.Popen(
        [sys.executable, "-P", __file__, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=sum(getattr(subprocess, flag, 0) for flag in windows_flags),
    )


def dismiss(janitor: subprocess.Popen[bytes]) -> None:
    """Have it clear away now. On Windows it does once this process has let go of Ray's logs."""
    if sys.platform != "win32":
        janitor.communicate(b"\n")


def clear_away(folder: str) -> None:
    while processes := _marked(folder):
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
    deadline = time.monotonic() + OPEN_FILE_SECONDS
    shutil.rmtree(folder, ignore_errors=True)
    while os.path.exists(folder) and time.monotonic() < deadline:
        time.sleep(0.1)
        shutil.rmtree(folder, ignore_errors=True)


def _marked(folder: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == folder:
                found.append(process)
    return found


if __name__ == "__main__":
    sys.stdin.buffer.read(1)  # returns when the parent says so, or dies
    clear_away(sys.argv[1])
