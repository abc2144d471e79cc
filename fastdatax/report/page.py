"""A profile as one HTML page that needs no network and runs no script."""

from base64 import b64encode

from fastdatax.report.findings import Profile
from fastdatax.report.markup import Html, tag
from fastdatax.report.page_style import STYLE
from fastdatax.report.plots import activity_plot, line_plots
from fastdatax.report.summary import summary_text
from fastdatax.report.tables import Table, tables

_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>fastdatax profile</title>
<style>{style}</style>
</head>
<body><main>
"""
_BEFORE_TRACE = b"""
<h2>Trace</h2>
<p><a download="trace.json" href="data:application/json;base64,"""
_AFTER_TRACE = b"""">Download the trace</a> and open it in Perfetto to see each thread batch by batch.</p>
</main></body>
</html>
"""


def render_page(profile: Profile, trace: bytes) -> bytes:
    outcome, verdict = profile.outcome, profile.verdict
    parts: list[Html] = [
        tag("p", "fastdatax profile", class_="brand"),
        tag(
            "header",
            tag("h1", verdict.headline),
            tag("p", verdict.evidence),
            tag("p", verdict.advice, class_="advice"),
        ),
    ]
    if outcome.error:
        parts.append(tag("p", f"The job failed: {outcome.error}", class_="error"))
    parts.append(tag("p", summary_text(outcome), class_="summary"))
    parts.append(tag("div", *map(_table, tables(profile)), class_="cards"))
    if profile.threads:
        parts.append(tag("h2", "Over time"))
        parts.append(tag("div", *line_plots(profile), class_="cards"))
        parts.append(activity_plot(profile))
    page = _HEAD.format(style=STYLE) + "".join(parts)
    # The trace can be megabytes, and base64 needs no escaping, so it skips `tag` and is copied only once.
    return b"".join((page.encode(), _BEFORE_TRACE, b64encode(trace), _AFTER_TRACE))


def _table(table: Table) -> Html:
    head = tag("tr", *(tag("th", header, scope="col") for header in table.headers))
    rows = [tag("tr", *(tag("td", cell) for cell in row)) for row in table.rows]
    grid = tag("table", tag("thead", head), tag("tbody", *rows))
    return tag("section", tag("h3", table.title), tag("div", grid, class_="scroll", tabindex="0"))
