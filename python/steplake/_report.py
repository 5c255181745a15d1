"""The HTML report."""

import html
from dataclasses import dataclass, field

FRAME_HEIGHT_PX = 800


@dataclass(frozen=True)
class Report:
    """One page of findings, charts and tables. A notebook shows it inline."""

    html: str = field(repr=False)
    """The whole page, which loads nothing else."""
    path: str | None
    """The file that it was written to, if any."""
    notes: tuple[str, ...]
    """The warnings at the top of the page."""

    def _repr_html_(self) -> str:
        # A frame takes its base from the notebook, where a link to a section would load the notebook again.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        # The sandbox lets the page's script run, but not reach the notebook.
        return (
            f'<iframe title="steplake report" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
            f'style="width:100%;height:{FRAME_HEIGHT_PX}px;border:0"></iframe>'
        )
