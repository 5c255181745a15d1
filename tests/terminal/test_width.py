"""No line of `summary`, `diff` or an analysis wraps, on any sample or public profile.

And the command that each of their findings offers can be pasted.
"""

import json
import os
import tempfile
import unittest
from pathlib import Path

from screen import ROOT, in_parallel, on_terminal, paste, piped

# These may not be copied into the project, so they are used only where they lie beside it.
PUBLIC = ROOT.parent / "shared/profiles/public"
SOURCES = [ROOT / "samples", *([PUBLIC] if PUBLIC.is_dir() else [])]


def rows_of(*arguments):
    return json.loads(piped(*arguments, "--format", "json"))


class Width(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.lake = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "lake"
        piped("export", "--no-sync", "--parquet", cls.lake, *SOURCES)
        cls.analyses = [row["name"] for row in rows_of("analyze", "--list")]

    def assert_fit(self, commands, columns=100):
        self.assertTrue(commands)
        screens = in_parallel(lambda command: on_terminal(*command, columns=columns), commands)
        for command, shown in zip(commands, screens, strict=True):
            with self.subTest(command=command):
                self.assertEqual(shown.code, 0, shown.text)
                self.assertTrue(shown.text.strip())
                self.assertEqual(shown.lines_wider_than(columns), [])

    def over_all_runs(self):
        commands = [("analyze", name, self.lake) for name in self.analyses]
        return [*commands, ("summary", "--all", self.lake), ("summary", self.lake), ("runs", self.lake)]

    def test_the_summary_and_every_analysis(self):
        self.assert_fit(self.over_all_runs())

    def test_a_narrow_terminal(self):
        self.assert_fit(self.over_all_runs(), columns=60)

    def test_each_run_against_another(self):
        runs = [row["run"] for row in rows_of("query", "SELECT DISTINCT run FROM ops ORDER BY run", self.lake)]
        pairs = zip(runs, runs[1:] + runs[:1], strict=True)
        self.assert_fit([("diff", self.lake, self.lake, "--base-run", a, "--candidate-run", b) for a, b in pairs])

    def test_the_command_of_every_finding_gives_rows(self):
        commands = on_terminal("analyze", "findings", self.lake, columns=60).commands()
        self.assertEqual(len(commands), len(rows_of("analyze", "findings", self.lake)))
        distinct = sorted(set(commands))
        for command, rows in zip(distinct, in_parallel(paste, distinct), strict=True):
            self.assertEqual(len({row["run"] for row in rows}), 1, command)

    def test_the_other_commands(self):
        logs = ROOT / "samples/recorded/logs"
        commands = [
            ("diff", logs / "baseline", logs / "wide"),
            ("diff", "--pair-by", "name", logs, logs),
            ("query", "SELECT * FROM ops LIMIT 300", self.lake),
            ("query", "SELECT * FROM ops LIMIT 1", self.lake),
            ("query", "SELECT * FROM ops LIMIT 0", self.lake),
            ("query", "SELECT * FROM diagnostics", self.lake),
            ("list", ROOT / "samples"),
            ("schema",),
            ("analyze", "--list"),
            ("analyze", "--list", "live_at_peak"),
        ]
        for columns in (60, 80):
            self.assert_fit(commands, columns)

    @unittest.skipUnless(os.environ.get("EVERY_PROFILE"), "takes some minutes")
    def test_each_profile_by_itself(self):
        files = [Path(row["path"]) for row in rows_of("list", *SOURCES)]
        folders = {Path(str(file.parent).split("/plugins/profile/")[0]) for file in files}
        sources = sorted({*folders, *(file for file in files if file.parent.name == "made")})
        commands = [("summary", source) for source in sources]
        # A debug build takes seconds to decode a large profile, so the analyses read the export.
        runs = [row["run"] for row in rows_of("runs", self.lake)]
        commands += [("analyze", name, "--run", run, self.lake) for run in runs for name in self.analyses]
        self.assert_fit(commands)
