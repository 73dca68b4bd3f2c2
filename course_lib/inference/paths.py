"""Which files to predict on, and where their drawings go without replacing anybody's picture."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from PIL import ExifTags, Image
from torch import Tensor

from course_lib import images, videos
from course_lib.errors import CourseError
from course_lib.files import replacing

SUFFIXES = images.SUFFIXES | videos.SUFFIXES
SIGNATURE = "Drawn by pose-course"  # in the metadata of every drawing


def is_video(path: Path) -> bool:
    return path.suffix.lower() in videos.SUFFIXES


def save_drawing(image: Tensor, path: Path) -> None:
    """Save a uint8 image [3, H, W], signed so that `is_drawing` knows it."""
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = SIGNATURE
    with replacing(path) as partial:
        images.to_pillow(image).save(partial, quality=92, exif=exif)


def is_drawing(path: Path) -> bool:
    """Whether we drew this file. The name alone cannot tell: tree_pose.jpg may be a yoga photo."""
    if not path.stem.endswith("_pose"):
        return False
    try:
        if is_video(path):
            return videos.comment_of(path) == SIGNATURE
        with Image.open(path) as picture:
            return picture.getexif().get(ExifTags.Base.Software) == SIGNATURE
    except (OSError, CourseError):
        return False


def find_files(paths: Iterable[str | Path]) -> list[Path]:
    """The files named, and the images and videos under the folders named, less our own drawings."""
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise CourseError(f"There is no file or folder {path}.")
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in SUFFIXES
            and file.is_file()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
            and not is_drawing(file)
        ]
        if path.is_dir() and not inside:
            raise CourseError(f"There are no images or videos in {path}, other than drawings.")
        files += inside or [path]
    return list(dict.fromkeys(files))


def drawing_paths(files: list[Path], folder: Path) -> dict[Path, Path]:
    """photo.jpg is drawn to photo_pose.jpg or, if that is taken, to photo-2_pose.jpg."""
    taken, targets = {str(file.resolve()).casefold() for file in files}, {}
    tried: Counter[str] = Counter()  # or a thousand folders of 0001.jpg would each start from 1
    for file in files:
        suffix = ".mp4" if is_video(file) else ".png" if file.suffix.lower() == ".png" else ".jpg"
        name = f"{file.stem}{suffix}".casefold()
        while file not in targets:
            tried[name] += 1
            copy = f"-{tried[name]}" if tried[name] > 1 else ""
            target = folder / f"{file.stem}{copy}_pose{suffix}"
            key = str(target.resolve()).casefold()
            if key not in taken and (not target.exists() or is_drawing(target)):
                taken.add(key)
                targets[file] = target
    return targets
