"""Put things on the page, so that they are alive in Jupyter and still readable on GitHub.

`show` sends an interactive view and a PNG of the same scene in one message. A notebook front end
picks the interactive one; only the PNG is kept when a lesson is saved for the course.
"""

import base64
import html
import inspect
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
PLOTLY_MIME = "application/vnd.plotly.v1+json"
#: Given a PNG too, plotly would show that in place of the live view, so its still has another name.
STILL_MIME = "application/vnd.pose-course.still"


def png_of(figure: Figure) -> bytes:
    """A figure as the bytes of a PNG file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", facecolor="white", bbox_inches="tight", pad_inches=0.06)
    return buffer.getvalue()


@dataclass(frozen=True)
class View:
    """A still picture, and the MIME bundle of its interactive twin."""

    png: bytes
    live: dict[str, Any]
    controls: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Table:
    """Rows by name, each with its values by column. Floats are shown to one decimal place."""

    rows: Mapping[str, Mapping[str, object]]

    def to_html(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))

        def cell(tag: str, value: object) -> str:
            text = f"{value:.1f}" if isinstance(value, float) else str(value)
            return f"<{tag}>{html.escape(text)}</{tag}>"

        lines = ["".join(cell("th", column) for column in ["", *columns])]
        for name, row in self.rows.items():
            lines.append(cell("th", name) + "".join(cell("td", row.get(c, "")) for c in columns))
        return "<table>\n" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"


def bundle_of(thing: Figure | View | Table) -> dict[str, Any]:
    """What a front end is sent for it, by MIME type."""
    if isinstance(thing, Table):
        return {"text/html": thing.to_html()}
    view = thing if isinstance(thing, View) else View(png_of(thing), {})
    kind = STILL_MIME if PLOTLY_MIME in view.live else "image/png"
    return view.live | {kind: base64.b64encode(view.png).decode()}


def widget_bundle(widget: Any) -> dict[str, Any]:
    return {WIDGET_MIME: {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}}


def show(thing: Figure | View | Table) -> None:
    """Display a figure, an interactive view or a table."""
    from IPython.display import display

    display(bundle_of(thing), raw=True)


def explore(draw: Callable[..., Figure], **ranges: Any) -> View:
    """Controls that redraw `draw(**values)`, starting from its default arguments.

    A range is (low, high, step) for a slider, a list for a menu, or a bool for a tick box.
    """
    import ipywidgets

    controls, parameters = {}, inspect.signature(draw).parameters
    for name, values in ranges.items():
        control = ipywidgets.interactive.widget_from_abbrev(values)
        control.description, control.value = name.replace("_", " "), parameters[name].default
        if isinstance(values, tuple):
            control.continuous_update = False
        controls[name] = control

    def render() -> bytes:
        return png_of(draw(**{name: control.value for name, control in controls.items()}))

    picture = ipywidgets.Image(
        value=render(), layout={"max_width": "100%", "align_self": "flex-start"}
    )
    for control in controls.values():
        control.observe(lambda _: setattr(picture, "value", render()), "value")
    row = ipywidgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
    return View(bytes(picture.value), widget_bundle(ipywidgets.VBox([row, picture])), controls)
