"""Leeds Sports Pose, its extension and Image Parse: one skeleton, three ways to store it."""

from pathlib import Path

import torch
from torch import Tensor

from course_lib import geometry
from course_lib.datasets.annotation import Annotation, from_matlab, read_matlab
from course_lib.errors import CourseError

LSP_SPLITS = {"train": slice(0, 900), "val": slice(900, 1000), "test": slice(1000, None)}
PARSE_SPLITS = {"train": slice(0, 100), "test": slice(100, None)}
#: In LSP the picture's longer side is typically this many times the person's.
LSP_MARGIN = 1.32


def _table(path: Path, key: str, leading: tuple[int, int]) -> Tensor:
    table = read_matlab(path, key)
    if table.ndim != 3 or table.shape[:2] != leading:
        raise CourseError(
            f"{path} should hold {leading[0]}×{leading[1]}×N values, but has shape {table.shape}. "
            "Does it belong to another dataset?"
        )
    return torch.from_numpy(table.astype("float32"))


def read_lsp(folder: Path, split: str) -> list[Annotation]:
    """Every joint has a position, and its flag is 1 when it is *hidden*."""
    table = _table(folder / "joints.mat", "joints", (3, 14)).permute(2, 1, 0)  # [N, 14, 3]
    xy, visible = from_matlab(table[..., :2].numpy()), table[..., 2] == 0
    labelled = torch.ones(14, dtype=torch.bool)
    return [
        Annotation(folder / "images" / f"im{i + 1:04}.jpg", xy[i], labelled, visible[i])
        for i in range(len(table))[LSP_SPLITS[split]]
    ]


def read_lspet(folder: Path, split: str) -> list[Annotation]:
    """The flag is 1 when a joint is *visible*, and the other joints hold junk.

    The pictures often show several people, so each gets a box that frames the person as LSP does.
    """
    table = _table(folder / "joints.mat", "joints", (14, 3)).permute(2, 0, 1)  # [N, 14, 3]
    xy, labelled = from_matlab(table[..., :2].numpy()), (table > 0).all(-1)
    boxes = geometry.square_box(geometry.box_around(xy, labelled), LSP_MARGIN)
    return [
        Annotation(folder / "images" / f"im{i + 1:05}.jpg", xy[i], labelled[i], labelled[i], box)
        for i, box in enumerate(boxes)
        if box[2] > 0
    ]


def read_parse(folder: Path, split: str) -> list[Annotation]:
    """No flags, and each arm and leg is named by its place in the picture."""
    folder = folder / "PARSE" if (folder / "PARSE").is_dir() else folder
    xy = from_matlab(_table(folder / "labels.mat", "ptsAll", (14, 2)).permute(2, 0, 1).numpy())
    everything = torch.ones(14, dtype=torch.bool)
    return [
        Annotation(folder / f"im{i + 1:04}.jpg", xy[i], everything, everything)
        for i in range(len(xy))[PARSE_SPLITS[split]]
    ]
