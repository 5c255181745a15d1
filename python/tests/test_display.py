"""How values show in a terminal and in a notebook."""

from html.parser import HTMLParser

import pytest
from made import trace

import steplake

HOSTILE = '</td><img src=x onerror="a()">\x1b[2J\u202e'
AS_SHOWN = '</td><img src=x onerror="a()">\\x1b[2J\\u202e'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = {}, []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def hostile():
    return steplake.open(trace(slow_name=HOSTILE))


def test_an_ops_name_stays_text_in_results_summaries_and_diffs(hostile):
    for shown in [hostile.analyze("top_ops"), hostile.summary(), steplake.diff(hostile, trace(900, HOSTILE))]:
        page = Page(shown._repr_html_())
        assert "table" in page.tags and "img" not in page.tags
        assert AS_SHOWN in page.texts
        assert AS_SHOWN in repr(shown) and "\x1b" not in repr(shown)


def test_it_stays_text_in_an_error_too(hostile):
    with pytest.raises(steplake.QueryError) as raised:
        hostile.sql("SELECT CAST(name AS INT) FROM ops WHERE name LIKE '<%'")
    assert AS_SHOWN in str(raised.value)


def test_a_report_shows_in_a_frame_that_cannot_reach_the_notebook(hostile):
    report = hostile.report()
    page = Page(report._repr_html_())
    assert list(page.tags) == ["iframe"]
    assert page.tags["iframe"]["sandbox"] == "allow-scripts"
    assert page.tags["iframe"]["srcdoc"].replace('<base href="about:srcdoc">', "") == report.html
    assert "base" in Page(page.tags["iframe"]["srcdoc"]).tags


def test_a_long_result_says_how_much_is_not_shown(session):
    lines = repr(session.sql("SELECT value AS n, 'é' AS letter FROM range(1000)")).splitlines()
    assert lines[:3] == [" n  letter", "--  ------", " 0  é"]
    assert lines[-1] == "- The first 20 of 1,000 rows."
    assert "of at least" in repr(session.sql("SELECT value FROM range(100000000000)"))


def test_many_runs_have_a_row_each():
    summary = steplake.open({f"run_{index}": trace(600 + 1000 * index) for index in range(4)}).summary()
    assert [cell.strip() for cell in repr(summary).splitlines()[5].split("  ") if cell] == [
        "run_3",
        "8",
        "4.00 ms",
        "dominant_op",
    ]
