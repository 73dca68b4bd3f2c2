"""Reading and writing video, one frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.files import replacing

SUFFIXES = {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"}
SUFFIXES |= {".mts", ".ogv", ".webm", ".wmv"}


@contextmanager
def _video_stream(path: Path) -> Iterator[av.VideoStream]:
    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise CourseError(f"{path} holds no video.")
            yield container.streams.video[0]
    except (OSError, av.FFmpegError) as error:
        raise CourseError(f"Cannot read the video {path}: {error}") from error


def frame_rate(path: Path) -> Fraction:
    """The average number of frames a second."""
    with _video_stream(path) as stream:
        rate = stream.average_rate or stream.guessed_rate or Fraction(30)
        return Fraction(rate.numerator, rate.denominator).limit_denominator(1001)


def comment_of(path: Path) -> str:
    """The comment in a video's metadata."""
    with _video_stream(path) as stream:
        return stream.container.metadata.get("comment", "")


def _is_mirrored(frame: av.VideoFrame) -> bool:
    """Whether it is to be shown flipped, as some selfie cameras and video editors ask."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False
    return bool(np.linalg.det(np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)) < 0)


def read_video(path: str | Path) -> Iterator[Tensor]:
    """Each frame as uint8 RGB [3, H, W], upright and unsqueezed, as a player would show it."""
    with _video_stream(Path(path)) as stream:
        for frame in stream.container.decode(stream):  # type: ignore[attr-defined]
            width = round(frame.width * (stream.sample_aspect_ratio or 1))
            pixels = torch.from_numpy(frame.to_ndarray(width=width, format="rgb24"))
            pixels = pixels.flip(0) if _is_mirrored(frame) else pixels  # the turn does the rest
            yield pixels.rot90(round(frame.rotation / 90)).permute(2, 0, 1)


@contextmanager
def write_video(
    path: Path, rate: Fraction | int = 30, comment: str = ""
) -> Iterator[Callable[[Tensor], None]]:
    """Give a function that appends a uint8 frame [3, H, W] to an H.264 video."""
    with replacing(path) as partial, av.open(str(partial), "w") as container:
        container.metadata["comment"] = comment
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20"})

        def append(image: Tensor) -> None:
            even = F.pad(image, (0, image.shape[2] % 2, 0, image.shape[1] % 2))  # H.264 needs it
            if not stream.codec_context.is_open:
                stream.codec_context.height, stream.codec_context.width = even.shape[1:]
            frame = av.VideoFrame.from_ndarray(even.permute(1, 2, 0).contiguous().numpy(), "rgb24")
            container.mux(stream.encode(frame))

        yield append
        container.mux(stream.encode())
