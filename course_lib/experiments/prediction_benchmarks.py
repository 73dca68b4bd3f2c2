"""What `pose-course bench` times for prediction: from Python, and as a whole command."""

import itertools
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from course_lib import geometry
from course_lib.datasets import PoseDataset
from course_lib.experiments.timing import run_measured, seconds
from course_lib.images import to_pillow
from course_lib.inference.media import predictor_for
from course_lib.samples import Sample
from course_lib.videos import write_video

PICTURES, FRAMES = 1000, 1000


def _from_python(name: str, data: PoseDataset, device: str) -> Iterator[tuple[str, float]]:
    predictor, images = predictor_for(name, device), itertools.cycle(s.image for s in data[:20])
    box, large = data[0].box, geometry.resize(data[0].image, 3000 / data[0].image.shape[-1])[0]
    for title, work, repeats in (
        ("one small picture, given a box", lambda: predictor(next(images), box), 20),
        ("one small picture", lambda: predictor(next(images)), 20),
        ("one 9-megapixel picture", lambda: predictor(large), 5),
        ("a 9-megapixel picture of nobody", lambda: predictor(0 * large), 1),
    ):
        yield f"{title} (ms)", 1e3 * seconds(work, repeats)


def _as_a_command(
    name: str, data: PoseDataset, clip: Iterable[Sample], device: str, folder: Path
) -> Iterator[tuple[str, float]]:
    """The pictures are repeated to make up their number, and the clip plays to and fro."""
    (pictures := folder / "pictures").mkdir()
    for number, sample in zip(range(PICTURES), itertools.cycle(data)):
        to_pillow(sample.image).save(pictures / f"{number}.jpg")
    frames = [geometry.resize(frame.image, 4)[0] for frame in clip]
    with write_video(folder / "clip.mp4") as append:
        for frame in itertools.islice(itertools.cycle(frames + frames[::-1]), FRAMES):
            append(frame)
    command = [sys.executable, "-m", "course_lib", "predict", "--model", name, "--device", device]
    jobs: dict[str, list[object]] = {
        "command, 1 picture": [pictures / "0.jpg"],
        f"command, {PICTURES:,} pictures": [pictures],
        f"command, {FRAMES:,} frames of 640×480, drawn": [folder / "clip.mp4", "--draw", folder],
    }
    for title, paths in jobs.items():
        elapsed, memory = run_measured([*command, *map(str, paths)])
        yield f"{title} (s)", elapsed
        yield f"{title} (peak MB)", memory / 1e6


def prediction_speeds(
    name: str, data: PoseDataset, clip: Iterable[Sample], device: str
) -> Iterator[tuple[str, float]]:
    """A shipped model on small square pictures, and on a `clip` of 160×120 that is enlarged."""
    with tempfile.TemporaryDirectory() as folder:
        command = _as_a_command(name, data, clip, device, Path(folder))
        for work, value in itertools.chain(_from_python(name, data, device), command):
            yield f"predict {name}: {work}", value
