"""Finding hands without learning: keep the pixels that have the colour of skin."""

import torch
from scipy import ndimage
from torch import Tensor

from course_lib import geometry

#: The ranges of Cb and Cr that Chai and Ngan (1999) found faces in
BLUENESS, REDNESS = (77.0, 127.0), (133.0, 173.0)
SPECK = 0.002  # of the picture. A smaller patch is noise.


def chroma(image: Tensor) -> tuple[Tensor, Tensor]:
    """Cb and Cr [H, W] of a uint8 image [3, H, W]: its colour without its brightness."""
    red, green, blue = image.float()
    brightness = 0.299 * red + 0.587 * green + 0.114 * blue
    return 128 + 0.564 * (blue - brightness), 128 + 0.713 * (red - brightness)


def skin_mask(image: Tensor, redness: tuple[float, float] = REDNESS) -> Tensor:
    """The pixels [H, W] of a uint8 image [3, H, W] whose Cb and Cr are both in range."""
    cb, cr = chroma(image)
    return (cb >= BLUENESS[0]) & (cb <= BLUENESS[1]) & (cr >= redness[0]) & (cr <= redness[1])


def patches(mask: Tensor) -> tuple[Tensor, Tensor]:
    """A box [N, 4] round each connected patch of a mask [H, W], and its share [N] of it."""
    labels, _ = ndimage.label(ndimage.binary_opening(mask.numpy()))
    shares = torch.from_numpy(labels).flatten().bincount()[1:] / mask.numel()
    spans = ndimage.find_objects(labels)
    rows = [row for row in shares.argsort(descending=True).tolist() if shares[row] >= SPECK]
    boxes = [
        geometry.box_from_corner(x.start, y.start, x.stop - x.start, y.stop - y.start)
        for y, x in (spans[row] for row in rows)
    ]
    return torch.stack(boxes) if boxes else torch.zeros(0, 4), shares[rows]


def find_skin(image: Tensor) -> tuple[Tensor, Tensor]:
    """Boxes [N, 4] and scores [N], as a detector gives them. A larger patch scores higher."""
    return patches(skin_mask(image))
