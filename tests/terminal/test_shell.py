"""Drives `steplake shell` on a pseudo-terminal: editing, completion, history and Ctrl-C."""

import os
import pty
import select
import signal
import tempfile
import termios
import time
import unittest
from pathlib import Path

from screen import BINARY, ROOT

PROMPT, TAB, UP, CTRL_C, CTRL_D = "steplake> ", "\t", "\x1b[A", "\x03", "\x04"
PATIENCE_S = 30


class Shell:
    def __init__(self, history):
        self.unread = b""
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            arguments = ["steplake", "shell", "--format", "csv", ROOT / "samples/made/gpu_streams.pbtxt"]
            os.execve(BINARY, arguments, {"TERM": "xterm", "STEPLAKE_HISTORY": str(history)})
        termios.tcsetwinsize(self.terminal, (24, 200))
        self.expect(PROMPT)

    def expect(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.terminal], [], [], PATIENCE_S)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.terminal, 65536)
        self.unread = self.unread.split(text.encode(), 1)[1]

    def type(self, keys, *expected):
        os.write(self.terminal, keys.encode())
        for text in expected:
            self.expect(text)

    def leave(self):
        self.type(CTRL_D)
        pid, self.pid = self.pid, None
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def close(self):
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
        os.close(self.terminal)


class OnATerminal(unittest.TestCase):
    def setUp(self):
        self.history = Path(self.enterContext(tempfile.TemporaryDirectory())) / "history"

    def start(self):
        shell = Shell(self.history)
        self.addCleanup(shell.close)
        return shell

    def test_a_completed_statement_of_two_lines_is_remembered_as_one(self):
        shell = self.start()
        shell.type(f"SELECT sum(temporary_mem{TAB}) IS NULL AS a, 6 * 7\r", "temporary_memory_size")
        shell.type(f"FROM op_costs JOIN node_mem{TAB} ON true;\r", "\ntrue,42\r", "1 row in ", PROMPT)
        self.assertEqual(shell.leave(), 0)
        self.start().type(f"{UP}\r", "\ntrue,42\r")

    def test_ctrl_c_ends_a_query_or_a_line_and_keeps_the_shell(self):
        shell = self.start()
        endless = "SELECT sum(a.value % 7) FROM range(100000000000000) AS a;"
        # At once, and again when the query is well under way.
        for delay_s in (0, 1):
            shell.type(f"SELECT 20 + 1; {endless}\r", "\n21\r", "1 row in ")
            time.sleep(delay_s)
            shell.type(CTRL_C, "Cancelled.", PROMPT)
        shell.type("SELECT nonsense", "e")
        shell.type(CTRL_C, "\n", PROMPT)
        shell.type("SELECT sum(self_ns) FROM ops WHERE kind = 'compute';\r", "\n700000\r", PROMPT)
        self.assertEqual(shell.leave(), 0)

    def test_tables_fit_until_wide_is_on(self):
        shell = self.start()
        sql = "SELECT sum(self_ns) AS ns FROM ops WHERE kind = 'compute';\r"
        shell.type(".format table\r", "\n", PROMPT)
        shell.type(sql, "\n700 µs\r", "`.wide on` shows it all", PROMPT)
        shell.type(".analyze findings\r", "steplake analyze ", "gpu_streams.pbtxt", PROMPT)
        shell.type(".wide on\r", "\n", PROMPT)
        shell.type(sql, "\n700000\r", PROMPT)
        self.assertEqual(shell.leave(), 0)
