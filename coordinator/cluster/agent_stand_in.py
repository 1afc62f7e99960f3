"""A script that takes the place of an agent process of the private Ray, and starts at once.

With `until-called HOST PORT COMMAND` it starts that agent on the first call, which Ray repeats.
That happens only if the user's own tasks ask this Ray for a runtime environment.
"""

import contextlib
import os
import socket
import sys
import time

if __name__ == "__main__":
    if sys.argv[1:2] == ["until-called"]:  # the raylet adds options of its own
        host, port, *command = sys.argv[2:]
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with contextlib.suppress(OSError):  # a raylet ends when one of its agents does
            with socket.create_server((host, int(port)), family=family) as server:
                server.accept()[0].close()
            if sys.platform != "win32":
                os.execv(command[0], command)
            import subprocess

            subprocess.call(command)
    while True:
        time.sleep(3600)
