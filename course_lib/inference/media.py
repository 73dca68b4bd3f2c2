"""Predict on files: images, folders and videos in; JSON and drawings out."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from tqdm.auto import tqdm

from course_lib import geometry, videos
from course_lib.drawing import paint_pose
from course_lib.errors import CourseError
from course_lib.files import replacing
from course_lib.images import read_image, to_pillow
from course_lib.inference.predictor import Pose, Predictor, check_input, in_batches

IMAGE_SUFFIXES = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png"}
IMAGE_SUFFIXES |= {".ppm", ".tif", ".tiff", ".webp"}
SUFFIXES = IMAGE_SUFFIXES | videos.SUFFIXES
DRAWN_SCORE = 0.03  # a joint with a lower score is probably out of the picture, and is not drawn


@dataclass
class Predictions:
    """One record for each image or frame, and a message for each file that could not be used."""

    records: list[dict[str, Any]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        """A JSON list with one record on each line."""
        return "[\n" + ",\n".join(map(json.dumps, self.records)) + "\n]\n"


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in videos.SUFFIXES


def find_files(paths: Iterable[str | Path], drawings: Path | None = None) -> list[Path]:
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
            and not (drawings and file.stem.endswith("_pose") and file.parent.samefile(drawings))
        ]
        if path.is_dir() and not inside:
            raise CourseError(f"There are no images or videos in {path}.")
        files += inside or [path]
    return list(dict.fromkeys(files))


def _drawing_paths(files: list[Path], folder: Path) -> dict[Path, Path]:
    """photo.jpg is drawn to photo_pose.jpg, and a second photo.jpg to photo-2_pose.jpg."""
    taken, targets = {str(file.resolve()).casefold() for file in files}, {}
    for file in files:
        suffix = ".mp4" if _is_video(file) else ".png" if file.suffix.lower() == ".png" else ".jpg"
        target, copy = folder / f"{file.stem}_pose{suffix}", 1
        while (key := str(target.resolve()).casefold()) in taken:
            copy += 1
            target = folder / f"{file.stem}-{copy}_pose{suffix}"
        taken.add(key)
        targets[file] = target
    return targets


def _record(path: Path, pose: Pose, frame: int | None = None) -> dict[str, Any]:
    return {
        "image": str(path),
        **({} if frame is None else {"frame": frame}),
        "names": list(pose.skeleton.joints),
        "xy": pose.xy.double().round(decimals=2).tolist() if pose.found else None,
        "score": pose.score.double().round(decimals=3).tolist() if pose.found else None,
    }


def draw_prediction(image: Tensor, pose: Pose) -> Tensor:
    """A copy of a uint8 image [3, H, W] with the joints that were found in it."""
    inside = geometry.normalize(pose.xy, geometry.image_box(geometry.size_of(image))).abs() < 0.55
    shown = (pose.score >= DRAWN_SCORE) & inside.all(-1) & pose.found
    return paint_pose(image, pose.xy, shown, pose.skeleton)


@dataclass
class _Job:
    predictor: Predictor
    box: Tensor | None
    drawings: dict[Path, Path]
    result: Predictions

    def readable(self, files: Iterable[Path]) -> Iterator[tuple[Path, Tensor]]:
        for path in files:
            try:
                image = read_image(path)
                check_input(image, self.box, str(path))
                yield path, image
            except CourseError as error:
                self.result.failures.append(str(error))

    def images(self, files: Iterable[Path]) -> Iterator[dict[str, Any]]:
        for batch in in_batches(self.readable(files)):
            poses = self.predictor.batch([image for _, image in batch], self.box)
            for (path, image), pose in zip(batch, poses, strict=True):
                if path in self.drawings:
                    with replacing(self.drawings[path]) as partial:
                        to_pillow(draw_prediction(image, pose)).save(partial, quality=92)
                yield _record(path, pose)

    def videos(self, files: Iterable[Path]) -> Iterator[dict[str, Any]]:
        for path in files:
            try:
                with ExitStack() as stack:
                    if path in self.drawings:
                        writer = videos.write_video(self.drawings[path], videos.frame_rate(path))
                        append = stack.enter_context(writer)
                    frames = self.predictor.follow(videos.read_video(path), self.box)
                    for index, (frame, pose) in enumerate(frames):
                        if path in self.drawings:
                            append(draw_prediction(frame, pose))
                        yield _record(path, pose, index)
            except CourseError as error:
                named = str(path) in str(error)
                self.result.failures.append(str(error) if named else f"{path}: {error}")


def predict(
    *paths: str | Path,
    model: str | Path | nn.Module = "hourglass",
    box: tuple[float, float, float, float] | None = None,
    json_file: str | Path | None = None,
    draw: str | Path | None = None,
    device: str = "auto",
    progress: bool = True,
) -> Predictions:
    """The main person's pose in each image and video frame. `box` is (left, top, width, height).

    A file that cannot be used is listed in `failures`, and does not stop the others.
    """
    folder, json_path = Path(draw) if draw else None, Path(json_file) if json_file else None
    if folder and folder.exists() and not folder.is_dir():
        raise CourseError(f"Drawings need a folder, but {folder} is a file.")
    if json_path and (json_path.is_dir() or json_path.suffix.lower() in SUFFIXES):
        raise CourseError(f"{json_path} is not a name for a JSON file.")
    files = find_files(paths, folder if folder and folder.exists() else None)
    job = _Job(
        Predictor(model, device),
        None if box is None else geometry.box_from_corner(*box),
        _drawing_paths(files, folder) if folder else {},
        Predictions(),
    )
    with ExitStack() as stack:
        # Claim the output now, so that a folder we cannot write to is found before the work.
        partial = stack.enter_context(replacing(json_path)) if json_path else None
        if partial:
            partial.touch()
        records = (
            record
            for video, group in groupby(files, _is_video)
            for record in (job.videos if video else job.images)(group)
        )
        total = None if any(map(_is_video, files)) else len(files)
        hidden = None if progress else True  # None hides it unless there is a terminal
        job.result.records += tqdm(records, "Predicting", total, False, disable=hidden, delay=1)
        if not job.result.records:  # and so an earlier JSON file is left as it was
            raise CourseError("\n".join(job.result.failures) or "There was nothing to predict on.")
        if partial:
            partial.write_text(job.result.to_json(), encoding="utf-8")
    return job.result
