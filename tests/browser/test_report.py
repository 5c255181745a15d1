"""What the report says, as a browser shows it."""

import json
import os
import subprocess

import pytest
from conftest import ROOT

# Markup that would show if it were obeyed. It points at nothing outside the page.
MARKUP = "</script></title>\"'><img id=made src=data:, onerror=window.ran=1>{{7*7}}&amp;"


def step(op, micros, device="/cpu:0", more=""):
    node = f"node_name: {json.dumps(op)} all_start_micros: 5 op_end_rel_micros: {micros} {more}"
    return f"dev_stats {{ device: {json.dumps(device)} node_stats {{ {node} }} }}"


def test_a_pytorch_trace_opens_with_its_finding_and_has_its_kernels_and_lines(tab, report):
    tab.open(report("recorded/torch_gpu"))
    assert tab.text("h2") == "Findings"
    assert tab.text(".findings p").startswith("The GPU waits for the next op to be launched")
    assert tab.js("isOnScreen('.findings li')")
    tab.click(".findings a")
    assert tab.js("isOnScreen('#idle .bars')")
    assert tab.text("#idle .bars .name") == "launching the next op"
    # PyTorch's own table has this op first for time on the GPU.
    assert tab.text("#ops td button") == "aten::cudnn_convolution"
    assert "convolution" in tab.texts("#kernels td:first-child")
    assert any(line.startswith("torch_jobs.py:") for line in tab.texts("#lines td:first-child"))
    assert tab.texts("#timeline .track > span")[0] == "GPU:0"
    assert tab.js("inView('#timeline b.compute').length") > 10


def test_a_link_marks_the_row_that_its_finding_names(tab, report):
    tab.open(report("recorded/logs"))
    tab.click("#findings-2 a[href='#ops']")
    [name] = tab.texts("#ops tr.marked button")
    assert tab.texts("#findings-2 li > p:first-child")[-1].endswith(f"is in {name}")
    assert tab.js("isOnScreen('#ops tr.marked')")
    assert tab.js("shown('a').filter((link) => !document.querySelector(link.hash)).length") == 0


def test_empty_sections_are_one_note(chromium, report):
    tab = chromium.open(report("made/host_compute_metadata.pb"))
    assert tab.texts("h2") == ["Findings", "Transfers"]
    assert tab.text("#absent summary").startswith("Nothing to show for: Step time, Where each step goes")
    assert tab.texts("#absent dd") == []
    assert tab.text(".findings p") == "No timed ops"
    tab.click(".findings a")
    assert "needs a ConfigProto" in tab.texts("#absent dd")[-1]


def test_a_size_that_is_partly_known_shows_and_sorts(tab, report):
    tab.open(report("made/host_compute_metadata.pb"))
    tab.click("#transfers th:nth-child(2) button")
    assert tab.texts("#transfers td:nth-child(2)") == ["at least 256 KiB", "5.00 KiB", "at least 4 B", "0 B"]


def test_a_cut_table_keeps_its_largest_row(chromium, report, tmp_path):
    def transfer(direction, key, floats):
        return f'{direction} {{ key: "{key}" metadata {{ type: DT_FLOAT shape {{ dim {{ size: {floats} }} }} }} }}\n'

    # The analysis lists this direction last.
    text = "".join(transfer("device_to_host", f"small{nth}", nth) for nth in range(1, 50))
    (tmp_path / "host_compute_metadata.pbtxt").write_text(text + transfer("host_to_device", "largest", 1 << 18))
    tab = chromium.open(report(tmp_path))
    sizes = tab.texts("#transfers td:nth-child(2)")
    assert sorted(sizes) == sorted(["1.00 MiB", *(f"{4 * nth} B" for nth in range(11, 50))])
    assert "of 50 rows, these are the 40 that are largest" in tab.text("#transfers .note")


def paste(command, folder):
    """Runs a command of the page in a shell, in another folder than the page was made in."""
    path = f"{ROOT / 'target/debug'}{os.pathsep}{os.environ['PATH']}"
    line = ["bash", "-c", f"{command} --format json"]
    return json.loads(subprocess.check_output(line, cwd=folder, env={**os.environ, "PATH": path}))


def test_every_command_gives_the_rows_of_the_page(chromium, report, tmp_path):
    tab = chromium.open(report("recorded/logs", "--run", "wid*", "--step", "3-5"))
    commands = {}
    for section in tab.js("shown('section').map((section) => section.id)"):
        tab.click(f"#{section} .queries > summary")
        commands[section] = tab.texts(f"#{section} .command code")
        assert commands[section], section
    rows = {section: [paste(command, tmp_path) for command in own] for section, own in commands.items()}
    for section, results in rows.items():
        assert all({row["run"] for row in result} == {"wide"} for result in results), section
    assert [row["step"] for row in rows["steps"][0]] == [3, 4, 5]
    [ops] = rows["ops"]
    totals_ns = tab.js("shown('#ops td:nth-child(3)').map((cell) => Number(cell.dataset.n))")
    assert dict(zip(tab.texts("#ops td button"), totals_ns, strict=True)) == {op["name"]: op["total_ns"] for op in ops}
    assert tab.texts("#ops pre") == []
    tab.click("#ops .queries details summary")
    assert "SELECT" in tab.text("#ops pre")


def test_a_command_quotes_the_names_in_it(chromium, report, tmp_path):
    # As a glob, the first would also match the last.
    chosen = ["-it's  $(touch ran) `touch ran` [a]", "two\nlines"]
    logs = tmp_path / "my logs"
    for nth, run in enumerate([*chosen, "-it's  $(touch ran) `touch ran` a"]):
        (logs / run).mkdir(parents=True)
        (logs / run / "step.pbtxt").write_text(step("op", 10 + nth))
    tab = chromium.open(report(logs, "--run=*]", "--run=two*"))
    tab.click("#ops summary")
    tab.click("#ops .command button")
    assert [row["run"] for row in paste(tab.js("getSelection().toString()").strip(), tmp_path)] == chosen
    assert not (tmp_path / "ran").exists()


def test_the_typical_step_of_a_sparse_core_is_drawn(chromium, report):
    tab = chromium.open(report("shared:cases/made/sparse_core"))
    assert sorted(tab.texts("#timeline b")) == sorted(tab.texts("#ops td button")) == ["fusion.1", "gather.1"]
    assert "needs timed ops" not in tab.js("document.querySelector('main').textContent")


def test_the_critical_path_of_one_thread_goes_through_the_convolutions(chromium, report):
    tab = chromium.open(report("recorded/logs"))
    assert tab.text("#timeline-2 h3").endswith("wide")
    assert "Conv2D" in tab.text("#timeline-2 td button")
    assert "waited for a thread" in tab.text("#timeline-2 .verdict")
    # The one thread computes for 99% of the step.
    widths = tab.js("shown('#timeline-2 b.critical').map((block) => parseFloat(block.style.width))")
    assert sum(widths) > 95


def test_memory_leads_with_one_device_and_its_holders_differ(chromium, report):
    tab = chromium.open(report("shared:public/tpu_inference"))
    assert "of TPU:0's peak" in tab.texts(".findings li > p:first-child")[-1]
    figures = tab.texts("#findings .figures div")
    assert figures[1:] == ["15.0 GiB\ntraced peak of TPU:0", "20.0 GiB\npeak in use of TPU:0"]
    assert tab.text("#memory .groups .heading").startswith("TPU:0")
    holders = tab.js("shown('td:first-child', shown('#memory .groups')[0]).map((cell) => cell.innerText)")
    assert sum("CopyProgramsToSharedMemory" in holder for holder in holders) == 5
    assert len(set(holders)) == len(holders)
    assert "1 buffer of 105,984 bytes" in holders[2]


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    name, folder = json.dumps(MARKUP), tmp_path_factory.mktemp("markup") / "<img id=made>"
    folder.mkdir()
    memory = f"memory {{ allocator_name: {name} allocation_records {{ alloc_micros: 6 alloc_bytes: 8 }} }}"
    (folder / "step.pbtxt").write_text(step(MARKUP, 10, MARKUP, memory))
    (folder / "config.pbtxt").write_text(f"allow_soft_placement: true gpu_options {{ allocator_type: {name} }}")
    return folder


def test_names_from_a_profile_stay_text(tab, report, marked_up):
    tab.open(report(marked_up))
    assert tab.js("document.title").startswith("<img id=made>")
    assert tab.texts("#ops td button") == [MARKUP]
    for section in ("memory", "timeline", "configuration"):
        assert MARKUP in tab.text(f"#{section} .card")
    tab.click("#ops td button")
    assert tab.text("#ops .choice").startswith(MARKUP)
    tab.click("#timeline b.compute")
    assert tab.text("#readout").startswith(MARKUP)
    assert tab.js("document.querySelectorAll('#made, img').length") == 0
    assert tab.js("window.ran ?? null") is None
