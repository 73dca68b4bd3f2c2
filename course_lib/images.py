"""Reading pictures as uint8 RGB tensors [3, H, W]."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps
from torch import Tensor

from course_lib.errors import CourseError


def from_pillow(picture: Image.Image) -> Tensor:
    """A Pillow image of any mode as RGB. Whatever is transparent becomes white."""
    if picture.mode[0] in "IF":  # deep grey, which Pillow would clip instead of scaling
        values = np.asarray(picture) * (255 if picture.mode == "F" else 1 / 257)
        picture = Image.fromarray(values.round().clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return torch.from_numpy(np.array(picture.convert("RGB"))).permute(2, 0, 1)


def to_pillow(image: Tensor) -> Image.Image:
    """A uint8 image [3, H, W] as a Pillow image."""
    return Image.fromarray(image.permute(1, 2, 0).cpu().numpy())


@contextmanager
def _opened(file: str | Path | BinaryIO, heif: bool = True) -> Iterator[Image.Image]:
    if heif:
        import pillow_heif  # the format that iPhones save; training has no need of it

        pillow_heif.register_heif_opener()
    try:
        with Image.open(file) as picture:
            yield picture
    except Exception as error:  # each decoder has its own idea of what to raise
        raise CourseError(f"Cannot read the image {file}: {error}") from error


def upright_size(file: Path) -> tuple[int, int]:
    """The width and height that `read_image` would give, from the file's header alone."""
    with _opened(file) as picture:
        turned = picture.getexif().get(ExifTags.Base.Orientation, 1) > 4
        return (picture.height, picture.width) if turned else picture.size


def read_image(file: str | Path | BinaryIO, upright: bool = True) -> Tensor:
    """Read a picture, turned as its EXIF tag says, which is how a photo viewer shows it.

    Research datasets were labelled on the pixels as stored, so their loaders pass `upright=False`.
    """
    with _opened(file, upright) as picture:
        return from_pillow(ImageOps.exif_transpose(picture) if upright else picture)
