import av
import numpy as np
import pillow_heif
import pytest
import torch
from PIL import Image

from course_lib.errors import CourseError
from course_lib.images import read_image
from course_lib.videos import frame_rate, read_video, write_video
from tests.helpers import close

T = Image.Transpose
#: How a camera stores an upright scene under each EXIF orientation
STORED = {2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 4: T.FLIP_TOP_BOTTOM, 5: T.TRANSPOSE}
STORED |= {6: T.ROTATE_90, 7: T.TRANSVERSE, 8: T.ROTATE_270}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_come_out_upright(tmp_path, orientation):
    scene, exif = Image.new("RGB", (48, 32)), Image.Exif()
    scene.paste("white", (32, 8, 40, 16))
    exif[0x0112] = orientation
    stored = scene.transpose(STORED[orientation]) if orientation > 1 else scene
    stored.save(tmp_path / "a.jpg", exif=exif)
    image = read_image(tmp_path / "a.jpg")
    assert image.shape == (3, 32, 48) and image[:, 12, 36].min() > 240
    assert read_image(tmp_path / "a.jpg", upright=False).shape[1:] == stored.size[::-1]


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("RGB", "heic"),
        ("RGB", "webp"),
        ("P", "gif"),
        ("P", "png"),
        ("RGBA", "png"),
        ("CMYK", "jpg"),
    ],
)
def test_red_lands_in_channel_zero(tmp_path, mode, suffix):
    red = Image.new("RGB", (64, 32), "red").convert(mode)
    (pillow_heif.from_pillow(red) if suffix == "heic" else red).save(tmp_path / f"a.{suffix}")
    close(read_image(tmp_path / f"a.{suffix}")[:, 3, 3], [255, 0, 0], 4)


@pytest.mark.parametrize(
    ("picture", "grey"),
    [
        (Image.new("L", (4, 4), 100), 100),
        (Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)), 100),
        (Image.new("RGBA", (4, 4), (9, 9, 9, 0)), 255),
    ],
)
def test_grey_deep_and_transparent_pictures(tmp_path, picture, grey):
    picture.save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png")[:, 0, 0].tolist() == [grey] * 3


def test_damaged_files_are_named(tmp_path):
    Image.effect_noise((99, 99), 50).save(tmp_path / "half.jpg")
    (tmp_path / "half.jpg").write_bytes((tmp_path / "half.jpg").read_bytes()[:2000])
    (tmp_path / "text.mp4").write_text("hello")
    with pytest.raises(CourseError, match=r"half\.jpg"):
        read_image(tmp_path / "half.jpg")
    with pytest.raises(CourseError, match=r"text\.mp4"):
        next(read_video(tmp_path / "text.mp4"))


def test_a_truncated_heic_is_named(tmp_path):
    pillow_heif.from_pillow(Image.effect_noise((99, 99), 50)).save(path := tmp_path / "a.heic")
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(CourseError, match=r"a\.heic"):
        read_image(path)


@pytest.mark.parametrize(("name", "white"), [("a.ppm", np.uint16(65535)), ("a.tif", np.float32(1))])
def test_deep_grey_is_scaled(tmp_path, name, white):
    Image.fromarray(np.full((4, 4), 0.4 * white, white.dtype)).save(tmp_path / name)
    assert read_image(tmp_path / name).unique().tolist() == [102]


def test_video_round_trip_with_odd_sides(tmp_path):
    with write_video(tmp_path / "a.mp4", 12) as append:
        for level in (40, 120, 200):
            append(torch.tensor([level, 0, 0], dtype=torch.uint8).view(3, 1, 1).expand(3, 33, 47))
    close([frame[0, 9, 9] for frame in read_video(tmp_path / "a.mp4")], [40, 120, 200], 6)
    assert frame_rate(tmp_path / "a.mp4") == 12


def test_a_video_whose_title_is_not_utf8_still_plays(tmp_path):
    with write_video(tmp_path / "a.mp4", comment="cafe!") as append:
        append(torch.zeros(3, 16, 16, dtype=torch.uint8))
    (tmp_path / "a.mp4").write_bytes(
        (tmp_path / "a.mp4").read_bytes().replace(b"cafe!", b"caf\xe9!")
    )
    assert len(list(read_video(tmp_path / "a.mp4"))) == 1


def test_a_phones_portrait_video_comes_out_upright(tmp_path):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:16, :16] = 255
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, width=64, height=32)
        stream.set_display_rotation(-90)  # show it turned a quarter clockwise
        container.mux(
            [*stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")), *stream.encode()]
        )
    (frame,) = read_video(tmp_path / "a.mp4")
    assert frame.shape == (3, 64, 32) and frame[:, 8, 24].min() > 200
