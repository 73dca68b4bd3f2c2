"""Paint a skeleton on a picture. In the whole course, right is orange and left is blue."""

import torch
from PIL import Image, ImageDraw
from torch import Tensor

from course_lib.images import from_pillow, to_pillow
from course_lib.skeletons import HAND, Skeleton

#: The middle is pale, because to a red-green colour-blind eye a stronger green is the orange.
RIGHT, LEFT, MIDDLE = "#ff8c1a", "#1e9bff", "#ccf5b8"
#: A hand has no sides, so each finger has a colour. Neighbours also differ in lightness.
FINGER_COLOURS = {"thumb": "#e64980", "index": "#fcc419", "middle": "#066649"}
FINGER_COLOURS |= {"ring": "#66d9e8", "little": "#7048e8"}
SIDE_VIEW, HAND_VIEW = 2600, 330  # mm from the top of a side view to its bottom


def colour_of(*joints: str) -> str:
    """The colour of a joint, or of the bone between two."""
    parts = {joint.partition("_")[0].lower() for joint in joints}
    if fingers := parts & FINGER_COLOURS.keys():
        return FINGER_COLOURS[min(fingers)]
    sides = parts & {"left", "right"}
    return RIGHT if sides == {"right"} else LEFT if sides == {"left"} else MIDDLE


def paint_pose(image: Tensor, xy: Tensor, shown: Tensor, skeleton: Skeleton) -> Tensor:
    """A copy of a uint8 image [3, H, W] with the joints xy [K, 2] drawn where `shown` [K]."""
    if not shown.any():
        return image
    picture = to_pillow(image)
    span = float((xy[shown].amax(0) - xy[shown].amin(0)).max())
    fine = 3 if max(picture.size) < 1000 else 1  # Pillow's lines are jagged unless drawn large
    width = round(fine * max(1.5, span / 70))
    rows = zip(skeleton.joints, ((xy + 0.5) * fine - 0.5).tolist(), shown, strict=True)
    points = {joint: (x, y) for joint, (x, y), show in rows if show}
    layer = Image.new("RGBA", (picture.width * fine, picture.height * fine))
    pen = ImageDraw.Draw(layer)
    for a, b in skeleton.bones:
        if a in points and b in points:
            pen.line([points[a], points[b]], colour_of(a, b), width)
    for joint, point in points.items():
        pen.circle(point, 1.15 * width, "white", colour_of(joint), max(1, width // 2))
    return from_pillow(Image.alpha_composite(picture.convert("RGBA"), layer.reduce(fine)))


def paint_side_view(xyz: Tensor, shown: Tensor, skeleton: Skeleton, height: int) -> Tensor:
    """A pose [K, 3] in the camera frame, on a dark uint8 panel with the camera off to its left."""
    width = 2 * round(0.35 * height)
    middle = torch.tensor([width - 1, height - 1]) / 2
    panel = torch.full((3, height, width), 38, dtype=torch.uint8)
    span = HAND_VIEW if skeleton == HAND else SIDE_VIEW
    return paint_pose(panel, xyz[:, [2, 1]] * height / span + middle, shown, skeleton)
