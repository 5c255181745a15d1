"""Whether all of a report can be read: on a phone, on a wide screen, in colour, and with assistive technology."""

import itertools
import math
import re

import pytest
from conftest import TOOLS

# Between them, these have every section. The last has 8 runs in full, and a trend.
PAGES = ["recorded/logs", "recorded/torch_gpu", "shared:public/tpu_inference", "../tests/data/h200/jax"]
CATEGORIES = ["compute", "collective", "transfer", "input", "launch", "idle", "critical", "waiting", "traced", "gauge"]
COLOURS = [*CATEGORIES, "other-run", *(f"run{run}" for run in range(8))]
# CIE76. About 2 can just be seen, and this is plain at a glance.
LEAST_COLOUR_DISTANCE = 18


@pytest.mark.parametrize("source", PAGES)
def test_all_can_be_read_at_any_width(tab, report, source):
    tab.open(report(source), 1440)
    assert tab.js("sectionsThatScroll()") == []
    for width in (1440, 390):
        tab.resize(width)
        assert tab.js("document.documentElement.scrollWidth") <= width
        assert tab.js("overprinted()") == []
        assert tab.js("outsideTheirCards()") == []
        assert tab.js("shown('figure').filter((chart) => shown('.x-axis span', chart).length === 0).length") == 0
    assert "ops" in tab.js("sectionsThatScroll()")
    assert tab.js("namesPartedFromFigures()") == []


def test_six_runs_are_all_in_view_and_in_natural_order(tab, report):
    tab.open(report("shared:cases/recorded/nightly"), 1440)
    runs = [f"{commit}_b{batch}" for commit in ("c05", "c06") for batch in (64, 128, 256)]
    for selector in ("h1 .key", "#ops th .key", "#comparison td .key"):
        assert tab.js(f"shown({selector!r}).map((key) => key.lastChild.data)") == runs
    assert tab.js("sectionsThatScroll()") == []
    assert tab.text(".findings p").startswith("c06_b256 is slower than c05_b64")


@pytest.mark.parametrize("source", PAGES)
def test_each_colour_has_one_meaning_which_a_legend_states(chromium, report, source):
    tab = chromium.open(report(source))
    assert tab.js("unexplainedColours()") == []
    meanings = {tuple(pair) for pair in tab.js("meanings()")}
    assert len(meanings) == len({colour for colour, _ in meanings}) == len({words for _, words in meanings}) > 3


def lab(css_colour):
    """From sRGB to CIE L*a*b*, under D65."""
    channels = [int(number) / 255 for number in re.findall(r"\d+", css_colour)]
    linear = [((value + 0.055) / 1.055) ** 2.4 if value > 0.04045 else value / 12.92 for value in channels]
    rows = [(0.4339, 0.3762, 0.1899), (0.2126, 0.7152, 0.0722), (0.0178, 0.1095, 0.8728)]
    xyz = [sum(weight * value for weight, value in zip(row, linear, strict=True)) for row in rows]
    x, y, z = (value ** (1 / 3) if value > 0.008856 else 7.787 * value + 16 / 116 for value in xyz)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@pytest.fixture(params=["light", "dark"])
def themed(chromium, request):
    chromium.page.emulate_media(color_scheme=request.param)
    yield chromium
    chromium.page.emulate_media(color_scheme="light")


def test_no_two_colours_look_alike(themed, report):
    colours = dict(zip(COLOURS, themed.open(report(PAGES[0])).js(f"coloursOfClasses({COLOURS})"), strict=True))
    pairs = itertools.combinations(COLOURS, 2)
    assert [(a, b) for a, b in pairs if math.dist(lab(colours[a]), lab(colours[b])) < LEAST_COLOUR_DISTANCE] == []


def violations(tab):
    """Of WCAG 2.2 AA and axe's best practices, with a command, its SQL and the note on empty sections unfolded."""
    tab.js("document.querySelectorAll('#ops .queries, #ops .queries details, #absent').forEach((it) => it.open = true)")
    tab.load((TOOLS / "node_modules/axe-core/axe.min.js").read_text())
    tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
    spell = "(it) => `${it.id}: ${it.nodes[0].html.slice(0, 200)}`"
    return tab.js(f"axe.run({{ runOnly: {tags}, resultTypes: ['violations'] }}).then((r) => r.violations.map({spell}))")


@pytest.mark.parametrize(("source", "width"), [("made/gpu_streams.pbtxt", 390), ("recorded/logs", 1440)])
def test_axe_finds_no_fault(tab, report, source, width):
    assert violations(tab.open(report(source), width)) == []


def test_axe_finds_no_fault_in_a_trend_in_either_theme(themed, report, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "trend"
    for run in range(1, 10):
        (folder / f"run{run}").mkdir(parents=True, exist_ok=True)
        node = f"node_stats {{ node_name: 'op' all_start_micros: 5 op_end_rel_micros: {run} }}"
        (folder / f"run{run}/step.pbtxt").write_text(f"dev_stats {{ device: '/cpu:0' {node} }}")
    assert violations(themed.open(report(folder))) == []
