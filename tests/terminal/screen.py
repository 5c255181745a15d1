"""Runs a command on a pseudo-terminal of a given width, or into a pipe."""

import json
import os
import pty
import re
import subprocess
import termios
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "target/debug/steplake"
# The commands that findings offer call it by name.
ENVIRONMENT = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
CLEAR_LINE = "\r\x1b[2K"


@dataclass
class Shown:
    code: int
    text: str

    def lines_wider_than(self, columns):
        return [line for line in self.text.splitlines() if cells(line) > columns]

    def commands(self):
        """Each indented command with the lines that continue it, as a mouse would select them."""
        return re.findall(r"^ +steplake analyze(?:.*\\\n)*.*$", self.text, re.MULTILINE)


def cells(line):
    return sum(2 if unicodedata.east_asian_width(it) in "WF" else not unicodedata.combining(it) for it in line)


def on_terminal(*arguments, columns=100, program="steplake", folder=ROOT, stdin=subprocess.DEVNULL):
    """Standard output and standard error together, as a user sees them."""
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    command = [program, *arguments]
    with subprocess.Popen(command, stdin=stdin, stdout=terminal, stderr=terminal, cwd=folder, env=ENVIRONMENT) as child:
        os.close(terminal)
        output = b""
        try:
            while chunk := os.read(reader, 65536):
                output += chunk
        except OSError:
            pass  # This is how Linux says that the other end has closed.
    os.close(reader)
    # The progress bar clears itself.
    lines = output.decode().split("\r\n")
    return Shown(child.returncode, "\n".join(line.rsplit(CLEAR_LINE, 1)[-1] for line in lines))


def piped(*arguments, program="steplake", folder=ROOT):
    command = [program, *arguments]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", check=True, cwd=folder, env=ENVIRONMENT
    ).stdout


def paste(command, folder=ROOT):
    """The rows that a shell gets for the command."""
    return json.loads(piped("-c", f"{command} --format json", program="bash", folder=folder))


def in_parallel(function, items):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(function, items))
