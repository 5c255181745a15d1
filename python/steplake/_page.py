"""Headings, sentences and tables, laid out as plain text or as HTML for a notebook. All text is escaped here."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from ._text import printable

TEXT_WIDTH = 100
MAX_TEXT_CELL_WIDTH = 60
MAX_HTML_CELL_WIDTH = 400


@dataclass
class Heading:
    title: str

    def text(self) -> str:
        return printable(self.title)

    def html(self) -> str:
        return f"<h4>{_escaped(self.title)}</h4>"


@dataclass
class Sentences:
    items: Sequence[str]

    def text(self) -> str:
        wrapper = textwrap.TextWrapper(
            TEXT_WIDTH, initial_indent="- ", subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        return "\n".join(wrapper.fill(printable(item)) for item in self.items)

    def html(self) -> str:
        return f"<ul>{''.join(f'<li>{_escaped(item)}</li>' for item in self.items)}</ul>"


@dataclass
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Collection[int]
    """The positions of the columns that are aligned to the right."""

    def text(self) -> str:
        rows = [[_shortened(printable(cell), MAX_TEXT_CELL_WIDTH) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join(self._text_line(row, widths) for row in rows)

    def _text_line(self, row: Sequence[str], widths: Sequence[int]) -> str:
        cells = (
            cell.rjust(widths[at]) if at in self.figures else cell.ljust(widths[at]) for at, cell in enumerate(row)
        )
        return "  ".join(cells).rstrip()

    def html(self) -> str:
        body = "".join(self._html_row("td", row) for row in self.rows)
        return f"<table><thead>{self._html_row('th', self.header)}</thead><tbody>{body}</tbody></table>"

    def _html_row(self, tag: str, row: Sequence[str]) -> str:
        cells = []
        for position, cell in enumerate(row):
            style = "text-align:right;white-space:nowrap" if position in self.figures else "text-align:left"
            cells.append(f'<{tag} style="{style}">{_escaped(_shortened(cell, MAX_HTML_CELL_WIDTH))}</{tag}>')
        return f"<tr>{''.join(cells)}</tr>"


Part = Heading | Sentences | Grid


class Shown:
    """A value that shows as its parts, in a terminal and in a notebook."""

    def _parts(self) -> Iterable[Part]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(part.text() for part in self._parts())

    def _repr_html_(self) -> str:
        # Without these classes, Jupyter would typeset the text between two $ signs of an op's name.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(part.html() for part in self._parts())}</div>'


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _shortened(text: str, width: int) -> str:
    """Names of ops often differ only at one end, so the middle goes."""
    if len(text) <= width:
        return text
    half = (width - 1) // 2
    return f"{text[:half]}…{text[-half:]}"
