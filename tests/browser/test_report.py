"""The report in a real browser: it is quiet and offline, its controls work, and names stay text."""

import json

import pytest

# Markup that would show if it were obeyed. It points at nothing outside the page.
MARKUP = "</script></title>\"'><img id=made src=data:, onerror=window.ran=1>{{7*7}}&amp;"


@pytest.fixture
def open_report(browser, steplake, tmp_path):
    """Opens the report of a source. The test fails if the page logs, throws or requests anything."""
    page, path, noise = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(str(error)))
    page.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))

    def open_source(source):
        steplake("report", "-o", path, source)
        page.goto(path.as_uri())
        return page

    yield open_source
    page.close()
    assert noise == []


def column(page, index):
    return page.locator(f"#ops tbody tr:visible td:nth-child({index})").all_inner_texts()


@pytest.mark.parametrize("source", ["recorded/logs", "recorded/keras_memory", "recorded/config", "recorded/jax_train"])
def test_every_section_shows_something_and_fits_the_window(open_report, source):
    page = open_report(source)
    assert page.locator("section").count() == 10
    for section in page.locator("section").all():
        assert section.locator(".card, .absence").first.is_visible()
    for width in (1400, 420):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_ops_sort_by_value_and_filter_by_words(open_report):
    page = open_report("made/gpu_streams.pbtxt")
    total = page.locator("#ops th", has_text="Total")
    index = total.evaluate("cell => cell.cellIndex") + 1
    total.click()
    assert column(page, index) == ["500 µs", "200 µs", "50.0 µs", "38.0 µs", "10.0 µs"]
    total.click()
    assert column(page, index) == ["10.0 µs", "38.0 µs", "50.0 µs", "200 µs", "500 µs"]
    page.locator("#ops th").first.click()
    assert column(page, 1) == ["edge_4_images", "net/conv", "net/conv", "net/side", "net/side"]
    page.fill("#ops input", "matmul LAUNCH")
    assert column(page, index) == ["10.0 µs"]
    assert page.inner_text("#ops output") == "1 of 5 rows"


def test_sql_shows_on_request_and_the_timeline_zooms(open_report):
    page = open_report("made/gpu_streams.pbtxt")
    assert not page.locator("#ops pre").is_visible()
    page.click("#ops summary")
    assert "SELECT" in page.inner_text("#ops pre")
    kernel = page.locator("#timeline b.compute").first
    width_before = kernel.bounding_box()["width"]
    page.fill("#timeline input", "2")
    assert kernel.bounding_box()["width"] > 4 * width_before


def test_names_from_a_profile_stay_text(open_report, tmp_path):
    name, folder = json.dumps(MARKUP), tmp_path / "<img id=made>"
    folder.mkdir()
    (folder / "step.pbtxt").write_text(f"""dev_stats {{ device: {name} node_stats {{
        node_name: {name} all_start_micros: 5 op_end_rel_micros: 10
        memory {{ allocator_name: {name} allocation_records {{ alloc_micros: 6 alloc_bytes: 8 }} }} }} }}""")
    (folder / "config.pbtxt").write_text(f"allow_soft_placement: true gpu_options {{ allocator_type: {name} }}")
    page = open_report(folder)
    assert page.locator("#made, img").count() == 0
    assert page.evaluate("window.ran") is None
    assert page.title().startswith("<img id=made>")
    assert column(page, 1) == [MARKUP]
    for section in ("memory", "timeline", "configuration"):
        assert MARKUP in page.inner_text(f"#{section} .card")
    assert page.locator("#timeline b.compute").get_attribute("title").startswith(MARKUP)
