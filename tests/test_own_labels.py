"""A skeleton of the user's own, from its label file to a model's predictions."""

import json

import pytest
import torch
from PIL import Image

from course_lib import datasets, geometry, weights
from course_lib.datasets.own import read_labels
from course_lib.datasets.own.labels import opposites_by_name
from course_lib.errors import CourseError
from course_lib.images import to_pillow
from course_lib.models.retarget import retarget
from course_lib.skeletons import LSP, Skeleton
from course_lib.training import Augmentation
from course_lib.training.augment import augment
from tests.helpers import blobs, centroids, close, tiny_model

NAMES, SIZE = ["Nose", "LeftEar", "RightEar"], (96, 64)
XY = torch.tensor([[48.5, 46], [30, 16.25], [66, 20]])
WIDE = "image,Nose_x,Nose_y,LeftEar_x,LeftEar_y,RightEar_x,RightEar_y\n"
ROW = "0.png,48.5,46,30,16.25,66,20\n"


def paint(path, xy=XY):
    """Each joint is a spot in one colour channel."""
    path.parent.mkdir(parents=True, exist_ok=True)
    to_pillow((255 * blobs(xy, SIZE)).byte()).save(path)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return str(path)


def coco(**changes):
    points = torch.cat([XY, torch.full((3, 1), 2)], 1).flatten().tolist()
    kind = {"id": 1, "keypoints": NAMES, "skeleton": [[1, 2], [1, 3]]}
    content = {"categories": [{"id": 0}, kind], "images": [{"id": 7, "file_name": "0.png"}]}
    return json.dumps(content | {"annotations": [{"image_id": 7, "keypoints": points}]} | changes)


def only_sample(name):
    return datasets.load(name, datasets.catalog.describe(name).splits[0])[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("annotations/mice.json", "\ufeff" + coco()),
        ("data.yaml", f"kpt_shape: [3, 2]\nflip_idx: [0, 1, 2]\nkpt_names: {{0: {NAMES}}}"),
        ("points.csv", f"bbox_x,bbox_y,{WIDE}3,4,{ROW}"),
        ("points.CSV", "\ufeffMy mice\r\n\r\n" + (WIDE + ",,\n" + ROW).replace("\n", "\r\n")),
        (
            "points.csv",
            (WIDE + ROW).replace(",", ";").replace(".5", ",5").replace("image", "Image"),
        ),
        ("points.csv", WIDE + ROW.replace("0.png", r"C:\old\place\0.png")),
        (
            "points.tsv",
            "File\tJoint\tX\tY\n"
            + "".join(f"0.png\t{n}\t{x}\t{y}\n" for n, (x, y) in zip(NAMES, XY, strict=True)),
        ),
    ],
)
def test_every_format_puts_the_joints_on_their_spots(name, text, tmp_path):
    paint(tmp_path / "images/0.png")
    shares = ((XY + 0.5) / torch.tensor(SIZE)).flatten().tolist()
    write(tmp_path / "labels/0.txt", " ".join(map(str, [0, 0.5, 0.5, 0.5, 0.5, *shares])))
    sample = only_sample(write(tmp_path / name, text))
    assert list(sample.skeleton.joints) == NAMES and sample.skeleton.mirror_order == [0, 2, 1]
    close(centroids(sample.image), sample.xy, 0.05)
    close(geometry.transform(sample.xy, sample.to_source), XY)


def test_labels_follow_a_phones_rotation_and_an_edit_is_noticed(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = (255 * blobs(XY, SIZE)).byte().rot90(1, (1, 2))
    to_pillow(turned).save(tmp_path / "0.png", exif=exif)
    sample = only_sample(write(tmp_path / "a [1].csv", WIDE + ROW))
    close(centroids(sample.image), sample.xy, 0.05)
    for missing in (",", "NA,NA", "0,0", "-1,-1"):
        edited = only_sample(write(tmp_path / "a [1].csv", WIDE + ROW.replace("48.5,46", missing)))
        assert edited.labelled.tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", WIDE + "\n" + ROW.replace("46", "4b"), r"a\.csv: line 3: '4b' is not a number"),
        ("a.csv", WIDE + ROW.replace(".5", ",5"), "line 2.*decimal comma"),
        ("a.csv", WIDE + ROW.replace("0.png", "1.png"), "line 2.*no picture called '1.png'"),
        ("a.csv", WIDE.replace("Nose_y", "Nase_y") + ROW, "'Nose_x' has no partner"),
        ("a.csv", WIDE + "0.png,.5,.7,.3,.2,.7,.3\n", "Are they in pixels"),
        ("a.csv", WIDE + "0.png,485,460,300,162,660,200\n", "Was it resized"),
        ("a.csv", WIDE + f"a/{ROW}b/{ROW}", "line 3.*cannot both be"),
        ("a.json", coco(images=[{"id": 7, "file_name": "0.png", "width": 9, "height": 6}]), "size"),
        ("a.json", "[]", "COCO's keypoint format"),
        ("a.csv", ROW, "needs a header"),
        ("a.csv", "image,joint,x,y\n" + "0.png,nose,1,2\n" * 2, "line 3.*`subject` column"),
        ("a.json", coco()[:50], r"a\.json.*line 1"),
        ("a.json", coco(categories=[]), "one list of `keypoints`"),
        (
            "a.json",
            coco(annotations=[{"image_id": 7, "keypoints": [1]}]),
            "annotation 1.*9 numbers",
        ),
        ("a.yaml", "names: [mouse]", "no 'kpt_shape'"),
        ("a.yaml", "kpt_shape: [3, 3]\nflip_idx: [1, 2, 0]", "in pairs"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, text, message, tmp_path):
    paint(tmp_path / "0.png")
    with pytest.raises(CourseError, match=message):
        read_labels(write(tmp_path / name, text))


@pytest.mark.parametrize(
    ("names", "opposites"),
    [
        ("nose FL_paw FR_paw ear_left ear_right", "nose FR_paw FL_paw ear_right ear_left"),
        ("nose oreja_izq oreja_der", ""),
        ("left_eye right_eye paw1 paw2", ""),
        ("left_eye right_eye left_paw", ""),
        ("l_eye r_eye l_paw", ""),
    ],
)
def test_joints_are_paired_only_when_every_name_is_clear(names, opposites):
    assert opposites_by_name(names.split()) == tuple(opposites.split())


def test_a_skeleton_without_sides_is_never_mirrored():
    skeleton = Skeleton("custom", tuple(NAMES), (), ())
    tiles, box = (255 * blobs(XY, SIZE)).byte()[None], geometry.image_box(SIZE)[None]
    how, labelled = Augmentation(mirrored=1, rotated=0), torch.ones(1, 3, dtype=torch.bool)
    xy = augment(tiles, XY[None], labelled, box, skeleton, 32, how)[1][0]
    assert xy[1, 0] < xy[2, 0]
    model, images = tiny_model(skeleton=skeleton).eval(), torch.rand(2, 3, 32, 32)
    assert torch.equal(model.locate(images)[0], model.locate(images, flip=False)[0])


def test_a_picture_keeps_its_split_unless_the_file_gives_one(tmp_path):
    rows = [ROW.replace("0.png", f"{n}.png") for n in range(40)]
    for n in range(40):
        paint(tmp_path / f"{n}.png")
    few, many = (
        read_labels(write(tmp_path / "a.csv", WIDE + "".join(r))) for r in (rows[:20], rows)
    )
    assert few.splits.items() < many.splits.items() and len(set(many.splits.values())) == 3
    held_out = read_labels(write(tmp_path / "mice_val.csv", WIDE + "".join(rows)))
    assert set(held_out.splits.values()) == {"val"}


def test_yolo_splits_follow_data_yaml_and_a_spare_folder_is_left_out(tmp_path):
    for folder in ("most", "holdout", "backup"):
        paint(tmp_path / folder / "images/0.png")
        write(tmp_path / folder / "labels/0.txt", "0 .5 .5 .5 .5 .5 .7 .3 .2 .7 .3")
    about = "kpt_shape: [3, 2]\ntrain: ../most/images\nval: holdout/images"
    labels = read_labels(write(tmp_path / "data.yaml", about))
    found = {one.path.parts[-3]: labels.splits[one.path] for one in labels.subjects}
    assert found == {"most": "train", "holdout": "val"}


def test_a_new_skeleton_leaves_the_maps_of_shared_joints_as_they_were():
    model, images = tiny_model(stacks=3).eval(), torch.rand(2, 3, 32, 32)
    maps = retarget(model, Skeleton("custom", ("tail", "neck", "left_hip"), ()))(images)
    close(maps[:, :, 1:], model(images)[:, :, LSP.indices(["neck", "left_hip"])], 1e-5)
    assert not maps[:, :, 0].any()


def test_from_labels_to_predictions_on_the_command_line(command, tmp_path):
    lines = []
    for n in range(40):
        xy = XY + 6 * torch.randn(3, 2).clamp(-1.5, 1.5)
        paint(tmp_path / f"C++ mice/{n}.png", xy)
        lines.append(",".join([f"{n}.png", *map(str, xy.flatten().tolist())]) + "\n")
    labels = write(tmp_path / "C++ mice/a.csv", WIDE.replace("Left", "Near") + "".join(lines))
    status, printed = command("data", "show", labels, "--draw", "labels.png")
    assert status == 0 and "NearEar: labelled in 40" in printed and "nothing is mirrored" in printed
    assert "new .png" in command("data", "show", labels, "--draw", "labels.png")[0]
    weights.save_model(tiny_model(stacks=2), tmp_path / "start.safetensors")
    words = "--dataset", labels, "--init", "start.safetensors", "--steps", 150, "--rate", 0.01
    assert "only the hourglass" in command("train", "deeppose", *words)[0]
    assert command("train", "hourglass", *words, "--out", "mice")[0] == 0
    report = json.loads(command("evaluate", "mice", "--dataset", labels, "--json")[1])
    assert report["scores"]["PCK@0.1 of the box (3 joints)"] > 90
    (record,) = json.loads(command("predict", "C++ mice/39.png", "--model", "mice")[1])
    assert record["names"] == ["Nose", "NearEar", "RightEar"]
    assert (torch.tensor(record["xy"]) - xy).norm(dim=-1).mean() < 4
