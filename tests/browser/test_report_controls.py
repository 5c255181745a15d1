"""Sorting, filtering, zooming and reading figures: with a mouse, the keys, or a finger."""

import pytest

UNITS_NS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
GPU_STEP = "made/gpu_streams.pbtxt"
ZOOM = "#timeline input"


def focus(tab, selector):
    tab.js(f"document.querySelector({selector!r}).focus()")


def zoom_in(tab, notches):
    """Two notches double the width."""
    focus(tab, ZOOM)
    tab.press(*["ArrowRight"] * notches)
    tab.settle()


def filter_ops(tab, words):
    focus(tab, "#ops input")
    tab.press(*words)


def test_ops_sort_by_value_and_filter_by_words(tab, report):
    tab.open(report(GPU_STEP))
    assert tab.text("#ops th:nth-child(3)") == "Total"
    tab.click("#ops th:nth-child(3) button")
    assert tab.texts("#ops td:nth-child(3)") == ["500 µs", "200 µs", "50.0 µs", "38.0 µs", "10.0 µs"]
    tab.click("#ops th:nth-child(3) button")
    assert tab.texts("#ops td:nth-child(3)") == ["10.0 µs", "38.0 µs", "50.0 µs", "200 µs", "500 µs"]
    tab.click("#ops th button")
    assert tab.texts("#ops td button") == ["edge_4_images", "net/conv", "net/conv", "net/side", "net/side"]
    filter_ops(tab, "matmul LAUNCH")
    assert tab.texts("#ops td:nth-child(3)") == ["10.0 µs"]
    assert tab.text("#ops output") == "1 of 5 rows"


@pytest.mark.parametrize("width", [1440, 390])
@pytest.mark.parametrize("source", ["recorded/torch_gpu", "shared:public/jax_mi300"])
def test_every_zoom_shows_true_ticks_and_some_op(tab, report, source, width):
    tab.open(report(source), width)
    step_ns = tab.js("Number(document.querySelector('.timeline').dataset.ns)")
    for factor in (1, 4, 16, 64):
        assert tab.text("#timeline output") == f"{factor}\N{MULTIPLICATION SIGN}"
        ticks = tab.js("ticksInView()")
        assert len(ticks) >= 2 if width > 1000 else ticks
        for label, place in ticks:
            number, _, unit = label.partition(" ")
            assert float(number) * UNITS_NS[unit or "ns"] / step_ns == pytest.approx(place, abs=0.005 / factor)
        assert tab.js("inView('#timeline b').length") > 0
        zoom_in(tab, 4)
    assert tab.js("overprinted()") == []


def test_an_op_that_is_chosen_in_the_table_is_highlighted_and_kept_in_view(tab, report):
    tab.open(report(GPU_STEP))
    # The rows are the GPU's `net/conv`, `net/side` and its copy, and then the launches of the first two.
    focus(tab, "#ops td button")
    tab.press("ArrowDown", "Enter")
    assert tab.js("shown('#timeline b.chosen').map((it) => it.className + ' ' + it.innerText)") == [
        "compute chosen net/side"
    ]
    assert tab.js("getComputedStyle(document.querySelector('#timeline b:not(.chosen)')).opacity") == "0.25"
    tab.press("ArrowDown", "ArrowDown", "Enter")
    tab.click("#ops .choice a")
    assert tab.js("isOnScreen('#timeline .timeline')")
    zoom_in(tab, 12)
    assert tab.js("inView('#timeline b.chosen').map((it) => it.className + ' ' + it.innerText)") == [
        "launch chosen net/conv"
    ]
    tab.click("#ops [aria-pressed=true]")
    assert tab.texts("#timeline b.chosen") == []


def test_an_op_is_found_inside_a_block_of_merged_ops(chromium, report, tmp_path):
    def node(nth):
        name, micros = ("needle", 1) if nth == 3000 else ("hay", 2)
        return f"node_stats {{ node_name: '{name}' all_start_micros: {1 + 2 * nth} op_end_rel_micros: {micros} }}"

    (tmp_path / "step.pbtxt").write_text(f"dev_stats {{ device: '/cpu:0' {' '.join(map(node, range(6000)))} }}")
    tab = chromium.open(report(tmp_path))
    assert "together are one block" in tab.text("#timeline .card")
    tab.click("#ops tr:nth-child(2) button")
    [left] = tab.js("shown('#timeline b.chosen').map((it) => parseFloat(it.style.left))")
    assert left == pytest.approx(50, abs=0.1)


def test_the_keys_reach_the_figures_of_every_chart(tab, report):
    tab.open(report(GPU_STEP))
    focus(tab, "#steps .queries > summary")
    tab.press("Tab", "ArrowRight")
    assert tab.text("#readout") == "GPU:0\ncompute: 700 µs (82.4%)"
    tab.press("ArrowRight")
    assert tab.text("#readout") == "GPU:0\ntransfer: 50.0 µs (5.9%)"
    tab.press("Escape")
    assert tab.text("#readout") == ""

    for nth in range(tab.js("shown('.chart').length")):
        tab.js(f"shown('.chart')[{nth}].focus()")
        tab.press("End")
        assert any(character.isdigit() for character in tab.text("#readout")), nth
    assert tab.text("#readout") == "7000 bytes, 25.0 µs after the trace began"
    tab.settle()
    assert tab.js("isOnScreen('#readout')")


def test_a_touch_near_a_mark_gives_its_figures(tab, report):
    tab.open(report("recorded/logs"), 390)
    x, y = tab.js("middleOf('#steps .dot.run2.hollow')")
    tab.touch(x - 7, y)
    tab.settle()
    assert tab.text("#readout").startswith("wide\nstep 0: ")
    assert tab.js("isOnScreen('#readout')")


def test_back_gives_controls_that_agree_with_what_they_control(tab, report, tmp_path):
    tab.open(report(GPU_STEP))
    # A browser loads a page anew, rather than keeping it whole, if it listens for this.
    tab.js("addEventListener('unload', () => {})")
    tab.click("#ops th button")
    filter_ops(tab, "side")
    tab.click("#ops tr:not([hidden]) td button")
    zoom_in(tab, 4)
    ticks = [label for label, _ in tab.js("ticksInView()")]

    (tmp_path / "elsewhere.html").write_text("<title>Elsewhere</title>")
    tab.leave_and_return(tmp_path / "elsewhere.html")
    assert tab.js("[...document.querySelectorAll('input')].map((input) => input.value)") == ["side", "2"]
    assert tab.texts("#ops td button") == ["net/side", "net/side"]
    assert tab.texts("#ops th[aria-sort=ascending]") == ["Op"]
    assert tab.texts("#timeline b.chosen") == ["net/side"]
    widths = tab.js("shown('#timeline .scroll').flatMap((it) => [it.scrollWidth, it.clientWidth])")
    assert widths[0] / widths[1] == pytest.approx(4, abs=0.01)
    assert [label for label, _ in tab.js("ticksInView()")] == ticks
