"""Poses in 3D, as matplotlib stills and as plotly figures to spin and play.

Poses are in the camera frame, in millimetres. Plots turn them so that up is up.
"""

import html
from collections.abc import Sequence
from typing import Any

import torch
from matplotlib.figure import Figure
from torch import Tensor

from course_lib.cameras import Camera
from course_lib.drawing import MIDDLE, colour_of
from course_lib.errors import CourseError
from course_lib.skeletons import Skeleton
from course_lib.viz.plots import ACCENT, SERIES, draw_pose
from course_lib.viz.views import View, png_of

GHOST, TRUNK = "#9aa3ad", "#14532d"  # the trunk's usual green is too pale for a white page
AXES = ("right of camera (mm)", "away from camera (mm)", "up (mm)")
FRAME_MS = 66


def upright(xyz: Tensor) -> Tensor:
    """Camera-frame points [..., 3] as (right, away, up)."""
    return (xyz[..., [0, 2, 1]] * xyz.new_tensor([1, 1, -1])).detach().cpu()


def _bones_by_colour(skeleton: Skeleton, ghost: bool) -> dict[str, list[tuple[str, str]]]:
    groups: dict[str, list[tuple[str, str]]] = {}
    for bone in skeleton.bones:
        colour = GHOST if ghost else colour_of(*bone).replace(MIDDLE, TRUNK)
        groups.setdefault(colour, []).append(bone)
    return groups


def mixed_panels(
    kinds: Sequence[str], size: tuple[float, float] = (3.0, 3.2)
) -> tuple[Figure, list[Any]]:
    """A row of axes, each of which is "2d" or "3d"."""
    figure = Figure(figsize=(len(kinds) * size[0], size[1]), dpi=90, layout="constrained")
    projections = [{"2d": None, "3d": "3d"}[kind] for kind in kinds]
    axes = [
        figure.add_subplot(1, len(kinds), i, projection=p) for i, p in enumerate(projections, 1)
    ]
    for ax in axes:
        ax.set_prop_cycle(color=SERIES)
    return figure, axes


def frame_space(
    ax: Any, points: Tensor, turn: float = 45, title: str = "", climb: float = 10
) -> None:
    """Fit 3D axes round points [..., 3], seen from `turn` degrees to the right of the camera."""
    low, high = upright(points).reshape(-1, 3).aminmax(dim=0)
    middle, reach = (low + high) / 2, 0.55 * max(float((high - low).max()), 1.0)
    for name, value in zip("xyz", middle.tolist(), strict=True):
        ax.set(**{f"{name}lim": (value - reach, value + reach), f"{name}ticklabels": []})
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.line.set_color("0.75")
    ax.tick_params(color="white")
    ax.locator_params(nbins=3)
    ax.set_box_aspect((1, 1, 1), zoom=1.15)
    ax.view_init(climb, turn - 90)
    ax.set_title(title, fontsize=10)


def draw_pose_3d(ax: Any, xyz: Tensor, skeleton: Skeleton, ghost: bool = False) -> None:
    """A pose [K, 3] on 3D axes: right orange and left blue, or for a `ghost` thin and grey."""
    points = upright(xyz)
    for colour, bones in _bones_by_colour(skeleton, ghost).items():
        for bone in bones:
            line = points[skeleton.indices(bone)].T.tolist()
            ax.plot(*line, "o-", color=colour, lw=1.3 if ghost else 2.5, ms=2 if ghost else 4)


def draw_lifted(
    ax: Any,
    xyz: Tensor,
    skeleton: Skeleton,
    truth: Tensor | None = None,
    turn: float = 45,
    title: str = "",
) -> None:
    """A pose [K, 3] over its truth in grey, framed."""
    if truth is not None:
        draw_pose_3d(ax, truth, skeleton, ghost=True)
    draw_pose_3d(ax, xyz, skeleton)
    frame_space(ax, xyz if truth is None else torch.cat([xyz, truth]), turn, title)


def draw_picture(
    ax: Any, xy: Tensor, skeleton: Skeleton, title: str = "", side: int | None = None
) -> None:
    """2D joints [K, 2] on a blank picture that is `side` pixels square, or that just holds them."""
    draw_pose(ax, xy, skeleton)
    low, high = (
        (xy.amin(0), xy.amax(0)) if side is None else (torch.zeros(2), torch.full((2,), side))
    )
    (x, y), reach = ((low + high) / 2).tolist(), float((high - low).max()) * (0.5 if side else 0.6)
    ax.set(xlim=(x - reach, x + reach), ylim=(y + reach, y - reach), aspect=1, facecolor="#eef1f5")
    ax.tick_params(labelsize=8)
    ax.set_title(title, fontsize=10)


def draw_camera(ax: Any, camera: Camera, length: float = 700) -> None:
    """A camera as a pyramid, on 3D axes whose poses have been through `from_world`."""
    corners = torch.tensor([[-1.0, -1, 2], [1, -1, 2], [1, 1, 2], [-1, 1, 2], [-1, -1, 2]])
    rim = upright(from_world(corners * length / 2 @ camera.rotation + camera.eye))
    ax.plot(*rim.T.tolist(), color=ACCENT, linewidth=1.2)
    for corner in rim[:4]:
        ax.plot(
            *torch.stack([upright(from_world(camera.eye)), corner]).T.tolist(), color=ACCENT, lw=1.2
        )


def from_world(world: Tensor) -> Tensor:
    """World points [..., 3] as a level camera on the +z axis has them, ready to be drawn."""
    return world * world.new_tensor([1, -1, -1])


def _traces(xyz: Tensor, skeleton: Skeleton, ghost: bool) -> list[dict[str, Any]]:
    """One plotly line for each colour, with a gap after each bone."""
    points, traces = dict(zip(skeleton.joints, upright(xyz).round().tolist(), strict=True)), []
    for colour, bones in _bones_by_colour(skeleton, ghost).items():
        stops = [joint for bone in bones for joint in (*bone, None)]
        trace: dict[str, Any] = {
            axis: [joint and points[joint][i] for joint in stops] for i, axis in enumerate("xyz")
        }
        trace["text"] = [joint and html.escape(joint) + " (truth)" * ghost for joint in stops]
        trace["line"] = {"color": colour, "width": 4 if ghost else 8}
        trace["marker"] = {"color": colour, "size": 2 if ghost else 4}
        traces.append(trace | {"type": "scatter3d", "mode": "lines+markers", "hoverinfo": "text"})
    return traces


def _player(labels: Sequence[str], prefix: str) -> dict[str, Any]:
    """The parts of a plotly layout that play, pause and step through frames."""

    def go_to(names: Any, duration: int) -> dict[str, Any]:
        how = {"frame": {"duration": duration, "redraw": True}, "transition": {"duration": 0}}
        return {"method": "animate", "args": [names, how | {"mode": "immediate"}]}

    buttons = [go_to(None, FRAME_MS) | {"label": "Play"}, go_to([None], 0) | {"label": "Pause"}]
    steps = [go_to([str(i)], 0) | {"label": html.escape(text)} for i, text in enumerate(labels)]
    corner = {"x": 0, "y": 0, "xanchor": "left", "yanchor": "top", "pad": {"t": 35}}
    return {
        "updatemenus": [{"type": "buttons", "direction": "left", "buttons": buttons} | corner],
        "sliders": [{"steps": steps, "x": 0.2, "len": 0.78, "currentvalue": {"prefix": prefix}}],
    }


def skeleton_3d(
    xyz: Tensor, skeleton: Skeleton, truth: Tensor | None = None, steps: Sequence[str] = ()
) -> View:
    """A pose [K, 3] to spin with the mouse, or a clip [T, K, 3] to play, over its `truth` in grey.

    Hover for the joints' names. `steps` names the T poses, if they are not frames of a clip.
    """
    import plotly.graph_objects as go

    if (
        xyz.shape[-2:] != (len(skeleton), 3)
        or xyz.ndim > 3
        or (truth is not None and truth.shape != xyz.shape)
    ):
        raise CourseError(
            f"A pose of {skeleton.name} is [{len(skeleton)}, 3], and its truth has the same shape. "
            f"This is {list(xyz.shape)}."
        )
    layers = torch.stack([xyz] if truth is None else [xyz, truth.to(xyz.device)]).detach().cpu()
    layers = layers.view(len(layers), -1, *xyz.shape[-2:]).transpose(0, 1)  # [T, 1 or 2, K, 3]
    low, high = layers.flatten(0, 2).aminmax(dim=0)
    layers, reach = layers - (low + high) / 2, 0.55 * float((high - low).max())

    frames = [
        [t for i, pose in enumerate(poses) for t in _traces(pose, skeleton, i > 0)]
        for poses in layers
    ]
    scene: dict[str, Any] = {
        f"{name}axis": {"title": title, "range": [-reach, reach]}
        for name, title in zip("xyz", AXES, strict=True)
    }
    scene |= {"aspectmode": "cube", "camera": {"eye": {"x": 1.0, "y": -1.9, "z": 0.3}}}
    layout = {
        "scene": scene,
        "showlegend": False,
        "height": 460,
        "margin": dict.fromkeys("lrtb", 0),
    }
    live = go.Figure(frames[0], layout | {"uirevision": "keep the user's view"})
    stills = [
        (0, turn, f"from {turn}° round" if turn else "from the camera") for turn in (0, 45, 90)
    ]
    if len(frames) > 1:
        live.frames = [go.Frame(data=data, name=str(i)) for i, data in enumerate(frames)]
        labels, prefix = (steps, "") if steps else (list(map(str, range(len(frames)))), "frame ")
        if len(labels) != len(frames):
            raise CourseError(f"There are {len(steps)} names for {len(frames)} poses.")
        live.update_layout(_player(labels, prefix), height=540)
        stills = [
            (t, 45, prefix + labels[t]) for t in ((len(frames) - 1) * i // 3 for i in range(4))
        ]

    still, axes = mixed_panels(["3d"] * len(stills), (9.6 / len(stills), 3.0))
    for ax, (t, turn, title) in zip(axes, stills, strict=True):
        for i, pose in reversed(list(enumerate(layers[t]))):
            draw_pose_3d(ax, pose, skeleton, ghost=i > 0)
        frame_space(ax, layers, turn, title)
    return View(png_of(still), live._repr_mimebundle_())
