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
from torch import Tensor

from course_lib.drawing import colour_of
from course_lib.skeletons import Skeleton

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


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


def show(thing: Figure | View | Table) -> None:
    """Display a figure, an interactive view or a table."""
    from IPython.display import display

    if isinstance(thing, Table):
        display({"text/html": thing.to_html()}, raw=True)
        return
    view = thing if isinstance(thing, View) else View(png_of(thing), {})
    display(view.live | {"image/png": base64.b64encode(view.png).decode()}, raw=True)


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
    box = ipywidgets.VBox([row, picture])
    live = {WIDGET_MIME: {"version_major": 2, "version_minor": 0, "model_id": box.model_id}}
    return View(bytes(picture.value), live, controls)


def skeleton_3d(xyz: Tensor, skeleton: Skeleton) -> View:
    """A pose [K, 3] in the camera frame (mm), to spin with the mouse. Hover for joint names."""
    import plotly.graph_objects as go

    x, y, z = (xyz - xyz.mean(0)).detach().cpu().unbind(-1)
    across, depth, up = x.numpy(), z.numpy(), (-y).numpy()
    reach = 1.1 * max(float(axis.abs().max()) for axis in (x, y, z))
    titles = ("right of camera (mm)", "away from camera (mm)", "up (mm)")
    live, still = go.Figure(), Figure(figsize=(9, 3.2), dpi=90)
    axes: list[Any] = [still.add_subplot(1, 3, i, projection="3d") for i in (1, 2, 3)]
    for bone in skeleton.bones:
        ends, colour = skeleton.indices(bone), colour_of(*bone)
        line = across[ends], depth[ends], up[ends]
        live.add_scatter3d(
            **{name: values.tolist() for name, values in zip("xyz", line, strict=True)},
            line={"color": colour, "width": 8},
            marker={"color": colour, "size": 4},
            text=[html.escape(joint) for joint in bone],
            hoverinfo="text",
        )
        for ax in axes:
            ax.plot(*line, "o-", color=colour, linewidth=2.5, markersize=4)
    for ax, turn in zip(axes, (0, 45, 90), strict=True):
        limits = dict.fromkeys(("xlim", "ylim", "zlim"), (-reach, reach))
        ax.set(**limits, xticklabels=[], yticklabels=[], zticklabels=[])
        ax.set_box_aspect((1, 1, 1), zoom=1.2)
        ax.set_title(f"from {turn}° round" if turn else "from the camera", fontsize=10)
        ax.view_init(8, turn - 90)
    still.subplots_adjust(0, 0, 1, 0.93, 0)
    scene: dict[str, Any] = {
        f"{name}axis": {"title": title, "range": [-reach, reach]}
        for name, title in zip("xyz", titles, strict=True)
    }
    scene |= {"aspectmode": "cube", "camera": {"eye": {"x": 0.7, "y": -2.2, "z": 0.3}}}
    margin = dict.fromkeys("lrtb", 0)
    live.update_layout(scene=scene, showlegend=False, height=460, margin=margin)
    return View(png_of(still), live._repr_mimebundle_())
