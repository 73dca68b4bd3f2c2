"""Predict on files: images, folders and videos in; JSON and drawings out."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from course_lib import geometry, videos
from course_lib.drawing import paint_pose, paint_side_view
from course_lib.errors import CourseError
from course_lib.files import replacing
from course_lib.images import read_image
from course_lib.inference.paths import (
    SIGNATURE,
    SUFFIXES,
    drawing_paths,
    find_files,
    is_video,
    save_drawing,
)
from course_lib.inference.predictor import Pose, Predictor, check_input, in_batches

DRAWN_SCORE = 0.1  # a joint with a lower score is probably out of the picture, and is not drawn


@dataclass
class Predictions:
    """One record for each image or frame, and a message for each file that could not be used."""

    records: list[dict[str, Any]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        """A JSON list with one record on each line."""
        return "[\n" + ",\n".join(map(json.dumps, self.records)) + "\n]\n"


def _record(path: Path, pose: Pose, frame: int | None = None) -> dict[str, Any]:
    def rounded(values: Tensor, decimals: int) -> list[Any] | None:
        return values.double().round(decimals=decimals).tolist() if pose.found else None

    return {
        "image": str(path),
        **({} if frame is None else {"frame": frame}),
        "names": list(pose.skeleton.joints),
        "xy": rounded(pose.xy, 2),
        "score": rounded(pose.score, 3),
        **({} if pose.xyz is None else {"xyz": rounded(pose.xyz, 1)}),
    }


def draw_prediction(image: Tensor, pose: Pose) -> Tensor:
    """A copy of a uint8 image [3, H, W] with the joints that were found in it.

    A 3D pose is also drawn from the side, in a panel that is added on the right.
    """
    inside = geometry.normalize(pose.xy, geometry.image_box(geometry.size_of(image))).abs() < 0.55
    shown = (pose.score >= DRAWN_SCORE) & inside.all(-1) & pose.found
    painted = paint_pose(image, pose.xy, shown, pose.skeleton)
    if pose.xyz is None:
        return painted
    side = paint_side_view(pose.xyz, shown, pose.skeleton, image.shape[-2])
    return torch.cat([painted, side], -1)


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
                    save_drawing(draw_prediction(image, pose), self.drawings[path])
                yield _record(path, pose)

    def videos(self, files: Iterable[Path]) -> Iterator[dict[str, Any]]:
        for path in files:
            try:
                with ExitStack() as stack:
                    if path in self.drawings:
                        rate = videos.frame_rate(path)
                        writer = videos.write_video(self.drawings[path], rate, SIGNATURE)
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
    files = find_files(paths)
    job = _Job(
        Predictor(model, device),
        None if box is None else geometry.box_from_corner(*box),
        drawing_paths(files, folder) if folder else {},
        Predictions(),
    )
    records = (
        record
        for video, group in groupby(files, is_video)
        for record in (job.videos if video else job.images)(group)
    )
    result, total = job.result, None if any(map(is_video, files)) else len(files)
    hidden = None if progress else True  # None hides it unless there is a terminal
    with replacing(json_path) if json_path else nullcontext() as output:
        try:
            for record in tqdm(records, "Predicting", total, False, disable=hidden, delay=1):
                result.records.append(record)
        except (KeyboardInterrupt, OSError):
            if json_path and result.records:
                rescued = json_path.with_suffix(".partial.json")
                rescued.write_text(result.to_json(), encoding="utf-8")
                print(f"Stopped early. The poses so far are in {rescued}", file=sys.stderr)
            raise
        if not result.records:  # and so an earlier JSON file is left as it was
            raise CourseError("\n".join(result.failures) or "There was nothing to predict on.")
        if output:
            output.write_text(result.to_json(), encoding="utf-8")
    return result
