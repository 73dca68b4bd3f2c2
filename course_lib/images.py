"""Reading pictures as uint8 RGB tensors [3, H, W]."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from course_lib.errors import CourseError

SUFFIXES = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png"}
SUFFIXES |= {".ppm", ".tif", ".tiff", ".webp"}
MOST_MEGAPIXELS = 120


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


def _read_header(file: str | Path | BinaryIO) -> Image.Image:
    try:
        return Image.open(file)
    except UnidentifiedImageError:
        import pillow_heif  # the format that iPhones save; training has no need of it

        pillow_heif.register_heif_opener()
        return Image.open(file)


@contextmanager
def _opened(file: str | Path | BinaryIO) -> Iterator[Image.Image]:
    """A picture that is not yet decoded. Whatever goes wrong with it is a `CourseError`."""
    try:
        with (  # Pillow warns of large pictures that are within our limit
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            _read_header(file) as picture,
        ):
            if picture.width * picture.height > MOST_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            yield picture
    except Image.DecompressionBombError as error:
        raise CourseError(f"{file} has over {MOST_MEGAPIXELS} megapixels. Shrink it.") from error
    except Exception as error:  # each decoder has its own idea of what to raise
        raise CourseError(f"Cannot read the image {file}: {error}") from error


def upright_size(file: Path) -> tuple[int, int]:
    """The width and height that `read_image` would give. Only a PNG is decoded to find out."""
    with _opened(file) as picture:
        sideways = picture.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        swap = sideways and picture.format != "TIFF"  # whose sides Pillow has swapped already
        return (picture.height, picture.width) if swap else picture.size


def read_image(file: str | Path | BinaryIO, upright: bool = True) -> Tensor:
    """Read a picture, turned as its EXIF tag says, which is how a photo viewer shows it.

    Research datasets were labelled on the pixels as stored, so their loaders pass `upright=False`.
    """
    with _opened(file) as picture:
        if upright:
            ImageOps.exif_transpose(picture, in_place=True)
        return from_pillow(picture)
