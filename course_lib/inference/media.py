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

from course_lib import geometry, videos, weights
from course_lib.drawing import paint_pose, paint_side_view
from course_lib.errors import CourseError
from course_lib.files import replacing
from course_lib.images import read_image
from course_lib.inference import runtime
from course_lib.inference.hands import HandPredictor, no_hand
from course_lib.inference.paths import (
    SIGNATURE,
    SUFFIXES,
    drawing_paths,
    find_files,
    is_video,
    save_drawing,
)
from course_lib.inference.predictor import BATCH, Pose, Predictor, check_input
from course_lib.skeletons import HAND

DRAWN_SCORE = 0.1  # a joint with a lower score is probably out of the picture, and is not drawn
BATCH_BYTES = 100_000_000  # of pixels, after which a batch of pictures takes no more


@dataclass
class Predictions:
    """A record for each subject, and a message for each file that could not be used.

    An image or frame with nobody in it has one record, whose `xy` is None.
    """

    records: list[dict[str, Any]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def summary(self) -> str:
        """How many of the images and frames had a subject."""
        seen = {(r["image"], r.get("frame")): r["xy"] is not None for r in self.records}
        what = "a hand" if self.records[0]["names"] == list(HAND.joints) else "somebody"
        return f"Found {what} in {sum(seen.values())} of {len(seen)}."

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


def draw_prediction(image: Tensor, pose: Pose, *others: Pose) -> Tensor:
    """A copy of a uint8 image [3, H, W] with the joints that were found in it.

    If the first pose is in 3D, it is also drawn from the side, in a panel on the right.
    """
    whole = geometry.image_box(geometry.size_of(image))
    for one in (*others, pose):
        inside = geometry.normalize(one.xy, whole).abs() < 0.55
        shown = (one.score >= DRAWN_SCORE) & inside.all(-1) & one.found
        image = paint_pose(image, one.xy, shown, one.skeleton)
    if pose.xyz is None:
        return image
    return torch.cat([image, paint_side_view(pose.xyz, shown, pose.skeleton, image.shape[-2])], -1)


def _batches(pictures: Iterable[tuple[Path, Tensor]]) -> Iterator[list[tuple[Path, Tensor]]]:
    """Lists of `BATCH` pictures, or of fewer if they are large."""
    batch = []
    for picture in pictures:
        batch.append(picture)
        if len(batch) == BATCH or sum(image.nbytes for _, image in batch) > BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


@dataclass
class _Job:
    predictor: Predictor | HandPredictor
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

    def subjects(self, images: list[Tensor]) -> list[list[Pose]]:
        """At least one pose for each image."""
        if isinstance(self.predictor, HandPredictor):
            return [self.predictor(image, self.box) or [no_hand()] for image in images]
        return [[pose] for pose in self.predictor.batch(images, self.box)]

    def follow(self, frames: Iterable[Tensor]) -> Iterator[tuple[Tensor, list[Pose]]]:
        """Each frame with its poses. A person is followed, and hands are found afresh."""
        if isinstance(self.predictor, HandPredictor):
            return ((frame, self.subjects([frame])[0]) for frame in frames)
        return ((frame, [pose]) for frame, pose in self.predictor.follow(frames, self.box))

    def images(self, files: Iterable[Path]) -> Iterator[dict[str, Any]]:
        for batch in _batches(self.readable(files)):
            found = self.subjects([image for _, image in batch])
            for (path, image), poses in zip(batch, found, strict=True):
                if path in self.drawings:
                    save_drawing(draw_prediction(image, *poses), self.drawings[path])
                yield from (_record(path, pose) for pose in poses)

    def videos(self, files: Iterable[Path]) -> Iterator[dict[str, Any]]:
        for path in files:
            try:
                with ExitStack() as stack:
                    if path in self.drawings:
                        rate = videos.frame_rate(path)
                        writer = videos.write_video(self.drawings[path], rate, SIGNATURE)
                        append = stack.enter_context(writer)
                    for index, (frame, poses) in enumerate(self.follow(videos.read_video(path))):
                        if path in self.drawings:
                            append(draw_prediction(frame, *poses))
                        yield from (_record(path, pose, index) for pose in poses)
            except CourseError as error:
                named = str(path) in str(error)
                self.result.failures.append(str(error) if named else f"{path}: {error}")


def predictor_for(model: str | Path | nn.Module, device: str) -> Predictor | HandPredictor:
    """Whichever of the two suits the model."""
    if isinstance(model, nn.Module):
        config: Any = model.config
    else:
        exported = Path(model).suffix.lower() == runtime.SUFFIX  # which is never of hands
        config = None if exported else weights.config_of(weights.read(model))
    hands = getattr(config, "skeleton", None) == HAND
    return HandPredictor(model, device=device) if hands else Predictor(model, device)


def predict(
    *paths: str | Path,
    model: str | Path | nn.Module = "hourglass",
    box: tuple[float, float, float, float] | None = None,
    json_file: str | Path | None = None,
    draw: str | Path | None = None,
    device: str = "auto",
    progress: bool = True,
) -> Predictions:
    """The main person's pose, or every hand's, in each image and video frame.

    `box` is (left, top, width, height). A file that cannot be used is listed in `failures`,
    and does not stop the others.
    """
    folder, json_path = Path(draw) if draw else None, Path(json_file) if json_file else None
    if folder and folder.exists() and not folder.is_dir():
        raise CourseError(f"Drawings need a folder, but {folder} is a file.")
    if json_path and (json_path.is_dir() or json_path.suffix.lower() in SUFFIXES):
        raise CourseError(f"{json_path} is not a name for a JSON file.")
    files = find_files(paths)
    job = _Job(
        predictor_for(model, device),
        None if box is None else geometry.box_from_corner(*box),
        drawing_paths(files, folder) if folder else {},
        Predictions(),
    )
    records = (
        record
        for video, group in groupby(files, is_video)
        for record in (job.videos if video else job.images)(group)
    )
    result, total = (
        job.result,
        None
        if any(map(is_video, files)) or isinstance(job.predictor, HandPredictor)
        else len(files),
    )
    hidden = None if progress else True  # None hides it unless there is a terminal
    with replacing(json_path) if json_path else nullcontext() as output:
        try:
            for record in tqdm(records, "Predicting", total, False, disable=hidden, delay=1):
                result.records.append(record)
        except (KeyboardInterrupt, OSError):
            if json_path and result.records:
                rescued = json_path.with_suffix(".partial.json")
                with replacing(rescued) as partial:
                    partial.write_text(result.to_json(), encoding="utf-8")
                print(f"Stopped early. The poses so far are in {rescued}", file=sys.stderr)
            raise
        if not result.records:  # and so an earlier JSON file is left as it was
            raise CourseError("\n".join(result.failures) or "There was nothing to predict on.")
        if output:
            output.write_text(result.to_json(), encoding="utf-8")
    return result
