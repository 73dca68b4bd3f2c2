"""See a dataset's labels before anything is trained on them."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from course_lib import datasets
from course_lib.datasets import PoseDataset
from course_lib.datasets.catalog import describe
from course_lib.errors import CourseError
from course_lib.files import replacing
from course_lib.training.fit import plain_crops
from course_lib.viz.plots import INK, gallery
from course_lib.viz.views import png_of


def draw_labels(data: PoseDataset, count: int = 8) -> Figure:
    """The crops of subjects from all through a dataset, with each joint's number beside it."""
    some = data[:: max(1, len(data) // count)][:count]
    (crops, xy), labelled = plain_crops(some, 192), some.labels["labelled"]
    titles = [name.replace("$", r"\$") for name in some.names]
    figure = gallery(crops, xy, data.skeleton, labelled=labelled, titles=titles)
    outline = [withStroke(linewidth=2, foreground=INK)]
    for row, joint in labelled.nonzero().tolist():
        x, y = xy[row, joint].tolist()
        figure.axes[row].text(x + 4, y - 4, str(joint), c="w", size=8, path_effects=outline)
    return figure


def survey(name: str, draw: Path | None = None) -> str:
    """A dataset's splits and joints in words. `draw` is a new PNG file, for `draw_labels`."""
    if draw and (draw.exists() or draw.suffix.lower() != ".png"):
        raise CourseError(f"--draw needs the name of a new .png file, which {draw} is not.")
    parts = {split: datasets.load(name, split) for split in describe(name).splits}
    data = next(iter(parts.values()))
    skeleton, counts = data.skeleton, sum(p.labels["labelled"].sum(0) for p in parts.values())
    lines = [", ".join(f"{len(part)} in {split}" for split, part in parts.items())]
    for row, (joint, twin) in enumerate(zip(skeleton.joints, skeleton.mirror_order, strict=True)):
        mirror = f", mirrors {skeleton.joints[twin]}" if twin != row else ""
        lines.append(f"{row:3} {joint}: labelled in {int(counts[row])}{mirror}")  # type: ignore[index]
    if not skeleton.can_mirror:
        lines.append("The names do not show which joints are pairs, so nothing is mirrored.")
    if draw:
        with replacing(draw) as partial:
            partial.write_bytes(png_of(draw_labels(data)))
    return "\n".join(lines)
