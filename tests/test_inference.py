"""The shipped hourglass, from Python and from the command line."""

import json

import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from skimage import data as photos

from course_lib import geometry, metrics, studio
from course_lib.errors import CourseError
from course_lib.images import read_image, to_pillow
from course_lib.inference import Predictor, evaluate, predict
from course_lib.inference.evaluation import score
from course_lib.inference.paths import find_files
from course_lib.skeletons import COCO, LSP, MPII, convert
from course_lib.videos import read_video, write_video
from tests import layouts
from tests.helpers import close, tiny_model

CLEAR = {"occluders": 0, "second_person": 0, "blur": 0}


@pytest.fixture(scope="module")
def person():
    *_, sample = studio.photograph(22, 7, studio.Shoot((176, 224), **CLEAR))
    return sample.with_skeleton(LSP)


@pytest.fixture(scope="module")
def predictor():
    return Predictor(device="cpu")


@pytest.fixture
def photo(person, tmp_path):
    to_pillow(person.image).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def hits(xy, truth):
    """How many of 14 joints are within a fifth of the torso."""
    truth, labelled = truth[None], torch.ones(1, 14, dtype=torch.bool)
    torso = metrics.torso_size(truth, labelled, LSP)
    return int(metrics.pck(torch.as_tensor(xy)[None], truth, labelled, torso).correct.sum())


def test_the_shipped_weights_work_in_the_studio():
    assert evaluate(limit=24, progress=False).scores["PCK@0.2 (12 joints)"] > 75


def test_the_fast_hourglass_asks_the_finder_only_when_in_doubt(predictor, person):
    fast, looks = Predictor("hourglass-fast", "cpu"), []
    fast._finder = lambda *crops: looks.append(crops) or predictor._finder(*crops)
    assert hits(fast(person.image).xy, person.xy) >= 11 and not looks
    bricks = torch.from_numpy(photos.brick()).expand(3, -1, -1)
    assert not fast(bricks).found and looks


def test_a_real_photograph_gets_the_right_sides(predictor):
    pose = predictor(torch.from_numpy(photos.astronaut()).permute(2, 0, 1))
    left, right = pose.xy[LSP.indices(["left_shoulder", "right_shoulder"])]
    assert pose.found and right[0] < 170 and left[0] > 230 and 190 < left[1] < 330


def test_a_large_picture_gives_pixels_of_the_original(predictor, person):
    large, matrix = geometry.resize(person.image, 9)
    assert hits(predictor(large).xy, geometry.transform(person.xy, matrix)) >= 12


def test_a_small_person_off_centre_is_found(predictor, person):
    scene = torch.from_numpy(photos.grass()).expand(3, -1, -1).repeat(1, 1, 2)[..., :800].clone()
    scene[:, 250:474, 560:736] = person.image
    pose = predictor(scene)
    assert pose.found and hits(pose.xy, person.xy + torch.tensor([560, 250])) >= 11


def test_a_picture_predicts_the_same_alone_as_in_a_batch(predictor, person, people):
    close(predictor.batch([people[0].image, person.image])[1].xy, predictor(person.image).xy, 0.05)


def test_a_box_chooses_between_two_people(person, tmp_path):
    to_pillow(torch.cat([person.image, person.image], -1)).save(tmp_path / "two.png")
    for left in (0, 176):
        (record,) = predict(tmp_path / "two.png", box=(left + 20, 20, 130, 195)).records
        assert hits(record["xy"], person.xy + torch.tensor([left, 0])) >= 12


@pytest.mark.parametrize("size", [(1, 1), (90, 60), (2000, 3)])
def test_nobody_gives_null(tmp_path, size):
    Image.new("RGB", size, "grey").save(tmp_path / "wall.png")
    (record,) = predict(tmp_path / "wall.png", draw=tmp_path / "out").records
    assert record["xy"] is None and record["score"] is None


def test_the_command_prints_json_in_upright_pixels(command, person, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    to_pillow(person.image.rot90(1, (1, 2))).save(tmp_path / "ma photo é.JPG", exif=exif)
    status, printed = command("predict", "ma photo é.JPG")
    (record,) = json.loads(printed)
    assert status == 0 and list(record) == ["image", "names", "xy", "score"]
    assert record["image"] == "ma photo é.JPG" and record["names"] == list(LSP.joints)
    assert hits(record["xy"], person.xy) >= 12 and len(record["score"]) == 14


def test_drawing_paints_the_right_side_orange_and_the_left_blue(command, photo, person):
    assert command("predict", photo, "--draw", "out")[0] == 0
    drawn = read_image(photo.parent / "out/photo_pose.png").float()
    (record,) = predict(photo).records
    joint = dict(zip(record["names"], torch.tensor(record["xy"]), strict=True))
    for side, colour in (("right", [255, 140, 26]), ("left", [30, 155, 255])):
        x, y = ((joint[f"{side}_knee"] + joint[f"{side}_ankle"]) / 2).round().long()
        close(drawn[:, y, x], colour, 60)


def test_one_bad_file_loses_nothing_and_no_drawing_replaces_another(command, photo, tmp_path):
    for name in ("album/a/x.png", "album/b/x.png", "album/.hidden/x.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(photo.read_bytes())
    (tmp_path / "album/broken.jpg").write_text("oops")
    (tmp_path / "album/notes.txt").write_text("not a picture")
    for _ in range(2):  # the second run must not take the first one's drawings for input
        status, _ = command("predict", "album", "--json", "poses.json", "--draw", "album")
        assert "broken.jpg" in status
        assert len(json.loads((tmp_path / "poses.json").read_text())) == 2
    assert sorted(p.name for p in tmp_path.glob("album/*.png")) == ["x-2_pose.png", "x_pose.png"]


def test_a_photo_that_is_named_like_a_drawing_is_not_replaced(photo):
    yoga = photo.with_name("photo_pose.png")
    yoga.write_bytes(photo.read_bytes())
    predict(photo, draw=photo.parent)
    assert yoga.read_bytes() == photo.read_bytes() and photo.with_name("photo-2_pose.png").exists()
    assert len(predict(photo.parent).records) == 2


def test_an_interrupted_run_keeps_the_poses_so_far(photo, monkeypatch):
    def frames(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("course_lib.videos.read_video", frames)
    photo.with_name("z.mp4").touch()
    with pytest.raises(KeyboardInterrupt):
        predict(photo.parent, json_file=photo.with_name("poses.json"))
    assert len(json.loads(photo.with_name("poses.partial.json").read_text())) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.jpg"], "no file or folder absent.jpg"),
        (["photo.png", "--box", "1,2,3"], "four numbers"),
        (["photo.png", "--box", "1,2,0,9"], "positive width"),
        (["photo.png", "--box", "900,2,30,90"], "outside photo.png, which is 176×224"),
        (["photo.png", "--draw", "photo.png"], "is a file"),
        (["photo.png", "--model", "nope"], "no model 'nope'"),
        (["photo.png", "--device", "tpu"], "no device 'tpu'"),
        (["photo.png", "--json", "photo.png"], "not a name for a JSON file"),
    ],
)
def test_bad_input_is_explained_and_harms_nothing(command, photo, words, message):
    before, kept = photo.read_bytes(), photo.with_name("kept.json")
    kept.write_text("[1]")
    assert message in command("predict", "--json", kept, *words)[0]
    assert photo.read_bytes() == before and kept.read_text() == "[1]"


def test_a_float_image_is_refused(predictor):
    with pytest.raises(CourseError, match="uint8"):
        predictor(torch.rand(3, 64, 64))


def test_a_video_is_followed_and_drawn(tmp_path):
    frames = [s.with_skeleton(LSP) for s in studio.film(10, 4, studio.Shoot((160, 160), **CLEAR))]
    with write_video(tmp_path / "clip.mp4") as append:
        for frame in frames:
            append(F.pad(frame.image, (60, 0, 0, 0), "replicate"))
    records = predict(tmp_path / "clip.mp4", draw=tmp_path / "out").records
    assert [record["frame"] for record in records] == list(range(10))
    truth = (frame.xy + torch.tensor([60, 0]) for frame in frames)
    assert sum(hits(r["xy"], xy) for r, xy in zip(records, truth, strict=True)) > 100
    assert len(list(read_video(tmp_path / "out/clip_pose.mp4"))) == 10
    assert find_files([tmp_path]) == [tmp_path / "clip.mp4"]


def test_scores_cover_only_shared_joints(people):
    perfect = score(convert(people.labels["xy"], MPII, COCO), COCO, people)
    assert set(perfect.values()) == {100} and "PCK@0.2 neck" not in perfect
    wrong = people.labels["xy"].clone()
    wrong[:, MPII.index("left_wrist")] += 99
    scores = score(wrong, MPII, people)
    assert scores["PCK@0.2 (12 joints)"] == pytest.approx(100 * 11 / 12)
    assert (scores["PCK@0.2 wrist"], scores["PCP strict (8 limbs)"]) == (50, 87.5)
    assert scores["PCP strict (10 sticks)"] == 90


@pytest.mark.parametrize(
    ("name", "headline"),
    [
        ("mpii", "PCKh@0.5 (14"),
        ("coco", "Mean OKS (12"),
        ("flic", "PCK@0.2 (8"),
        ("buffy", "PCK@0.2 (6"),
    ],
)
def test_each_dataset_is_scored_by_its_own_metric(home, name, headline):
    getattr(layouts, name)(home / name)
    first, value = next(iter(evaluate(tiny_model(), name, "train").scores.items()))
    assert first.startswith(headline) and 0 <= value <= 100


def test_deeppose_serves_predict(command, photo, person):
    (record,) = json.loads(command("predict", photo, "--model", "deeppose")[1])
    error = metrics.errors(torch.tensor(record["xy"]), person.xy)
    assert record["names"] == list(LSP.joints) and error.median() < 8
    assert 0 <= min(record["score"]) < max(record["score"]) <= 1
    assert "Only a DeepPose" in command("evaluate", "hourglass", "--stages", 1)[0]
