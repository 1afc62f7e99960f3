import signal

# On Windows any signal but Ctrl-C ends a process at once.
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
