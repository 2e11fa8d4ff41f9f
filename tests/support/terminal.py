"""Runs a command with a terminal for its streams."""

import contextlib
import os
import pty
import subprocess
import termios


def on_terminal(*command, columns=0, env=None, **options):
    """Returns all that it shows: one read may give only a part, even after the command ends."""
    ours, theirs = pty.openpty()
    if columns:
        termios.tcsetwinsize(theirs, (24, columns))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **(env or {})}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shown = b""
    with subprocess.Popen(command, env=environment, **streams, **options):
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux ends a terminal
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    return shown.decode()
