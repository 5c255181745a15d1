"""What a terminal shows in place of what a pipe gets, and the commands that findings offer."""

import re
import shutil
import tempfile
import unittest
from pathlib import Path

from screen import ROOT, in_parallel, on_terminal, paste, piped

LOGS = ROOT / "samples/recorded/logs"
JOBS = ROOT / "tests/data"


class Manual(unittest.TestCase):
    def test_its_examples_are_what_a_terminal_shows(self):
        page = (ROOT / "docs/output.md").read_text(encoding="utf-8")
        examples = re.findall(r"```console\n\$ steplake (.*?)\n(.*?)```", page, re.DOTALL)
        self.assertTrue(examples)
        for command, start in examples:
            self.assertEqual(on_terminal(*command.split(), columns=80).text[: len(start)], start)


class Wide(unittest.TestCase):
    def test_it_shows_what_a_pipe_gets(self):
        for command in [
            ("analyze", "memory_peak", LOGS / "wide"),
            ("analyze", "findings", LOGS / "wide"),
            ("diff", LOGS / "baseline", LOGS / "wide"),
            ("summary", LOGS / "wide"),
        ]:
            whole = piped(*command)
            self.assertIn(whole, on_terminal(*command, "--wide", columns=60).text)
            self.assertNotIn(whole, on_terminal(*command, columns=60).text)

    def test_other_formats_and_files_are_never_fitted(self):
        command = ("analyze", "memory_peak", LOGS / "wide")
        for name in ("csv", "json", "markdown"):
            self.assertIn(piped(*command, "--format", name), on_terminal(*command, "--format", name, columns=40).text)
        file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "peaks.txt"
        on_terminal(*command, "-o", file, columns=40)
        self.assertEqual(file.read_text(), piped(*command))

    def test_a_heading_does_not_speak_for_rows_that_come_much_later(self):
        sql = """SELECT value, repeat('x', 50) AS filler, CASE WHEN value < 39999 THEN 'early' ELSE 'late' END AS part
            FROM range(40000)"""
        text = on_terminal("query", sql, LOGS / "wide", columns=60).text
        self.assertIn("part: early", text)
        self.assertRegex(text, r"\n39999 +late\n")
        self.assertEqual(sum(line.strip()[:1].isdigit() for line in text.splitlines()), 40000)


class Findings(unittest.TestCase):
    def test_the_command_of_each_planted_fault_shows_it(self):
        jobs = {
            "h200/torch/slow_loader": "read_from_disk",
            "h200/torch/hot_python": "score_candidates",
            "h200/torch/sleeps": "between_steps",
            "h200/torch/host_sync": "step (torch_jobs.py:217)",
            "h200/torch/leak": "torch_jobs.py:168",
            "h200/torch/spike": "Sequential_0/Pairwise_0",
            "h200/jax/new_shapes": "f32[8200,8192]",
            "h200/jax/spike": "jax_jobs.py:120",
            "cpu/tensorflow/slow_map": "Svd",
            "../../samples/recorded/torch_ranks": "rank 1",
        }

        def evidence(job):
            commands = on_terminal("summary", JOBS / job, columns=60).commands()
            return "".join(on_terminal("-c", command, program="bash").text for command in commands)

        for fault, text in zip(jobs.values(), in_parallel(evidence, jobs), strict=True):
            self.assertIn(fault, text)

    def test_any_name_survives_pasting(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        names = ["it's $(touch x) `b` !c", "-lr[0]*", "-lr0", "畳み込み" * 12, "two\nlines\x1b[2J"]
        source = "-" + "long name " * 9
        for name in names:
            shutil.copytree(LOGS / "wide", folder / source / name)
        for command in (["summary"], ["analyze", "findings"]):
            shown = on_terminal(*command, "--", source, columns=50, folder=folder)
            self.assertEqual(shown.lines_wider_than(50), [])
            self.assertNotIn("\x1b", shown.text)
            of_configs = [command for command in shown.commands() if " configs " in command]
            runs = [{row["run"] for row in paste(command, folder)} for command in of_configs]
            self.assertCountEqual(runs, [{name} for name in names])
        self.assertFalse((folder / "x").exists())

    def test_the_command_keeps_the_flags_that_chose_the_rows(self):
        shown = on_terminal("summary", "--run", "[bw]*", "--step", "3-5", "--device", "CPU:0", LOGS, columns=60)
        command = next(it for it in shown.commands() if "top_ops" in it and "wide" in it)
        top_op = paste(command)[0]
        self.assertEqual((top_op["run"], top_op["count"]), ("wide", 3))

    def test_it_runs_where_only_one_of_two_choices_is_in_the_run(self):
        shown = on_terminal("summary", "--device", "CPU:0", "--device", "GPU:0", LOGS / "wide", ROOT / "samples/made")
        command = next(it for it in shown.commands() if "configs" in it)
        self.assertIn("wide", {row["run"] for row in paste(command)})

    def test_standard_input_cannot_be_read_again(self):
        with (ROOT / "samples/recorded/config/config.pb").open("rb") as file:
            shown = on_terminal("summary", "-", stdin=file)
        self.assertIn("Save the input to a file, and run `steplake analyze health` on that.", shown.text)
        self.assertEqual(shown.commands(), [])
