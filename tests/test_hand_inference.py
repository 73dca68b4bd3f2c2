"""The shipped hand pipeline, on studio pictures."""

import json

import pytest
import torch
from skimage import data as photos

from course_lib import geometry, hands, weights
from course_lib.errors import CourseError
from course_lib.hand_metrics import match_root_and_palm
from course_lib.images import read_image, to_pillow
from course_lib.inference import HandPredictor, Predictor, evaluate, predict
from course_lib.studio.hands import HandShoot, photograph_hands
from course_lib.videos import read_video, write_video
from tests.helpers import close, tiny_detector


@pytest.fixture(scope="module")
def pipeline():
    return HandPredictor(device="cpu")


@pytest.fixture(scope="module")
def some_hands():
    """Plain ones: sharp, alone, and holding nothing."""
    return list(photograph_hands(3, 2, HandShoot(holding=0, second_hand=0, blur=0)))


def scene(samples, size=(640, 320)):
    """Hands side by side on grey, enlarged, and their joints."""
    image, joints = torch.full((3, size[1], size[0]), 128, dtype=torch.uint8), []
    for i, sample in enumerate(samples):
        picture, matrix = geometry.resize(sample.image, 1.25)
        image[:, 40:240, 210 * i : 210 * i + 200] = picture
        joints.append(geometry.transform(sample.xy, matrix) + torch.tensor([210 * i, 40]))
    return image, joints


@pytest.mark.parametrize("count", [0, 1, 3])
def test_any_number_of_hands(pipeline, some_hands, count):
    image, truth = scene(some_hands[:count])
    poses = sorted(pipeline(image), key=lambda pose: float(pose.box[0]))
    assert len(poses) == count
    for pose, xy, sample in zip(poses, truth, some_hands, strict=False):
        assert (pose.xy - xy).norm(dim=-1).median() < 10
        assert (match_root_and_palm(pose.xyz, sample.xyz) - sample.xyz).norm(dim=-1).mean() < 35
        close(pose.xyz[hands.ROOT], [0, 0, 0])


def test_either_hand_and_any_resolution(pipeline, some_hands):
    image = some_hands[0].image
    (pose,), (mirrored,), (large,) = map(
        pipeline, (image, image.flip(-1), geometry.resize(image, 8)[0])
    )
    assert (mirrored.xyz * torch.tensor([-1, 1, 1]) - pose.xyz).norm(dim=-1).mean() < 6
    assert (geometry.rescale(large.xy, 1 / 8) - pose.xy).norm(dim=-1).mean() < 2


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea"])
def test_a_face_a_cup_and_a_cat_are_not_hands(pipeline, name):
    assert not pipeline(torch.from_numpy(getattr(photos, name)()).permute(2, 0, 1))


def test_predict_gives_a_record_for_each_hand_in_pictures_and_videos(command, some_hands, tmp_path):
    two, none = (scene(some_hands[:count])[0] for count in (2, 0))
    to_pillow(two).save("a.png")
    to_pillow(none).save("b.png")
    with write_video(tmp_path / "c.mp4") as append:
        for frame in (none, two):
            append(frame)
    files = "a.png", "b.png", "c.mp4"
    status, printed = command(
        "predict", *files, "--model", "hand", "--json", "p.json", "--draw", "o"
    )
    records = json.loads((tmp_path / "p.json").read_text())
    assert status == 0 and "Found a hand in 2 of 4" in printed
    assert [(r["image"][0], r.get("frame"), r["xyz"] is not None) for r in records] == [
        *[("a", None, True)] * 2,
        ("b", None, False),
        ("c", 0, False),
        *[("c", 1, True)] * 2,
    ]
    changed = (read_image("o/a_pose.png")[..., :640] != two).any(0)
    assert changed[:, :200].any() and changed[:, 210:410].any() and not changed[:, 420:].any()
    assert len(list(read_video(tmp_path / "o/c_pose.mp4"))) == 2
    (boxed,) = predict("a.png", model="hand", box=(230, 60, 160, 160)).records
    assert min(x for x, _ in boxed["xy"]) > 210


def test_each_half_can_be_replaced_and_the_wrong_kind_is_named():
    detector = tiny_detector()
    assert HandPredictor(detector).detector is detector is HandPredictor("hand", detector).detector
    for make, message in [
        (lambda: Predictor("hand"), "HandPredictor"),
        (lambda: HandPredictor("hourglass"), "not a model of hands"),
        (lambda: HandPredictor("hand", "hand"), "another kind"),
    ]:
        with pytest.raises(CourseError, match=message):
            make()


def test_the_shipped_pair_is_small_good_and_says_what_it_learned_from():
    assert sum(weights.find(n).stat().st_size for n in ("hand", "hand-detector")) < 10_700_000
    for name in ("hand", "hand-detector"):
        terms = weights.read(name).card.terms
        assert "CC BY-NC-SA" in terms["hand-keypoints"] and "ge2019" not in terms
    assert evaluate("hand", limit=24).scores["PA-MPJPE (mm)"] < 12
    assert evaluate("hand-detector", limit=24).scores["AP@0.5 (%)"] > 80
