"""A script that outlives its parent by a moment, to clear away that parent's private Ray.

When the parent is killed, Ray's two agents linger for a minute and its folder stays for good.
"""

import contextlib
import shutil
import sys

import psutil

MARK = "TEAMWIRE_PRIVATE_RAY"  # in the environment of each process of a private Ray: its folder


def clear_away(folder: str) -> None:
    while processes := _marked(folder):
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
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
