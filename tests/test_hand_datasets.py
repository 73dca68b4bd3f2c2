"""Each hand loader, on files written to its published layout. Every joint has a white dot."""

import json
import os
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import savemat

from course_lib import cameras, datasets, geometry
from course_lib.datasets import dexter, yolo_pose
from course_lib.errors import CourseError
from course_lib.skeletons import HAND
from tests.helpers import close
from tests.layouts import picture

XY = np.array([(10.0 + 4 * k, 6 + (13 * k) % 47) for k in range(21)])
LENS = np.array([[200.0, 0, 50], [0, 220, 30], [0, 0, 1]])
XYZ = np.c_[XY, np.ones(21)] @ np.linalg.inv(LENS).T * np.arange(400, 505, 5)[:, None]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def yolo_line(flags=(2,) * 21):
    shares = (XY + 0.5) / (100, 60)
    table = shares if flags is None else np.c_[shares * (np.array(flags) > 0)[:, None], flags]
    return " ".join(map(str, [0, 0.5, 0.5, 0.9, 0.8, *table.flatten()]))


def hand_keypoints(folder, ids=(1, 650, 1450), text=None):
    for number in ids:
        picture(folder / f"images/val/IMG_{number:08}.jpg", XY)
        write(folder / f"labels/val/IMG_{number:08}.txt", text or yolo_line())


def ge2019(folder):
    root, (left, top, side) = folder / "real_world_testset", (300, 100, 512)
    picture(root / "images/00000.jpg", XY, (256, 256))
    lens = [[2 * LENS[0, 0], 2 * LENS[1, 1], 2 * LENS[0, 2] + left, 2 * LENS[1, 2] + top]]
    savemat(root / "pose_gt.mat", {"pose_gt": XYZ[None] / 10})
    params = {"image_path": ["images/00000.jpg"], "bbox": [[left, top, side, side]]}
    savemat(root / "params.mat", params | {"cam_param": lens})


def rhd(folder):
    order = [0, 4, 3, 2, 1, 8, 7, 6, 5, 12, 11, 10, 9, 16, 15, 14, 13, 20, 19, 18, 17]
    picture(folder / "evaluation/color/00007.png", XY)
    out_of_view, right = np.c_[XY - 500, np.zeros(21)], np.c_[XY[order], np.ones(21)]
    labels = {"uv_vis": np.r_[out_of_view, right], "xyz": np.r_[XYZ, XYZ[order]] / 1000, "K": LENS}
    write(folder / "evaluation/anno_evaluation.pickle", pickle.dumps({7: labels}, 2))


def cmu_hands(folder):
    table = np.c_[XY, np.ones(21)].tolist()
    picture(folder / "hand_labels/manual_train/a_l.jpg", XY)
    write(folder / "hand_labels/manual_train/a_l.json", json.dumps({"hand_pts": table}))
    picture(folder / "hand143_panopticdb/imgs/00000000.jpg", XY)
    labels = json.dumps({"root": [{"joint_self": table}]})
    write(folder / "hand143_panopticdb/hands_v143_14817.json", labels)


def ganerated(folder):
    for part in ("noObject", "withObject"):
        stem = folder / f"data/{part}/0001"
        picture(stem / "0001_color_composed.png", XY)
        for name, values in (("joint2D", XY), ("joint_pos_global", XYZ)):
            write(stem / f"0001_{name}.txt", ",".join(map(str, values.flatten())) + "\n")


def freihand(folder):
    for index in (0, 2):  # the second rendering of pose 0
        picture(folder / f"training/rgb/{index:08}.jpg", XY)
    write(folder / "training_xyz.json", json.dumps([(XYZ / 1000).tolist(), (XYZ + 9).tolist()]))
    write(folder / "training_K.json", json.dumps([LENS.tolist()] * 2))


@pytest.mark.parametrize(
    ("name", "make", "split", "count", "in_space"),
    [
        ("hand-keypoints", hand_keypoints, "test", 1, False),
        ("ge2019", ge2019, "test", 1, True),
        ("rhd", rhd, "test", 1, True),
        ("cmu-hands", cmu_hands, "train", 2, False),
        ("ganerated", ganerated, "train", 2, True),
        ("freihand", freihand, "train", 2, True),
    ],
)
def test_every_layout_gives_the_same_hand(home, name, make, split, count, in_space):
    make(home / name)
    data = datasets.load(name, split)
    assert len(data) == count and ("xyz" in data.labels) == in_space
    for sample in data:
        close(geometry.transform(sample.xy, sample.to_source), XY, 0.01)
        assert geometry.sample_at(sample.image[None], sample.xy[None]).min() > 250
        if in_space:
            close(sample.xyz, XYZ, 0.01)
        if sample.intrinsics is not None:
            close(cameras.project(sample.xyz, sample.intrinsics), sample.xy, 0.01)


@pytest.mark.parametrize(
    ("name", "labels", "missing", "signs", "pixel"),
    [
        ("dexter-object", "annotations/A3D.txt", "0, 0, 32001", (-1, -1, 1), (422.63, 302.03)),
        ("egodexter", "annotation.txt_3D.txt", "0.0, 0.0, 0.0", (1, 1, 1), (402.81, 320.24)),
    ],
)
def test_fingertips_are_moved_to_the_colour_camera(home, name, labels, missing, signs, pixel):
    folder, tip = (
        home / name / "data/A",
        ", ".join(str(s * v) for s, v in zip(signs, (40, 40, 400), strict=True)),
    )
    for frame in range(2):
        picture(folder / f"color/image_{frame:05}_color.png", XY, (640, 480))
    lines = [
        ";".join([missing] * 4 + [tip]) + ";",
        ";".join([tip, missing, tip, missing, missing, "1,2,3"]),
    ]
    write(folder / labels, "\r\n".join(lines) + "\r\n")
    (sample,) = datasets.load(name, "test")
    assert sample.name == "image_00001_color.png"
    assert sample.labelled.nonzero()[:, 0].tolist() == dexter.TIPS[:3:2] == [4, 12]
    close(sample.xy[4], pixel, 0.1)
    write(folder / labels, lines[1])
    with pytest.raises(CourseError, match="1 lines, for 2 pictures"):
        datasets.load(name, "test")
    write(folder / labels, f"{lines[1]}\n1, 2; 3")
    with pytest.raises(CourseError, match="Line 2 of"):
        datasets.load(name, "test")


def test_yolo_text_as_people_save_it(tmp_path):
    flags = (0, 1, *(2,) * 19)
    text = f"\ufeff{yolo_line(flags)} \r\n\r\n{yolo_line(None).replace(' ', chr(9))}"
    hand_keypoints(tmp_path, [1], text)
    picture(tmp_path / "images/val/no hands here.PNG", XY)
    first, second = yolo_pose.read_yolo_pose(tmp_path, HAND)
    assert (first.labelled[:3].tolist(), first.visible[:3].tolist()) == ([0, 1, 1], [0, 0, 1])
    close(second.xy, XY)
    close(first.person_box, [49.5, 29.5, 90, 48])


@pytest.mark.parametrize(("tag", "undo"), [(3, "ROTATE_180"), (6, "ROTATE_90"), (5, "TRANSPOSE")])
def test_yolo_labels_follow_a_phones_rotation(home, tag, undo):
    hand_keypoints(home / "hand-keypoints", [1])
    path, exif = next(home.rglob("*.jpg")), Image.Exif()
    exif[0x0112] = tag
    with Image.open(path) as upright:
        upright.transpose(Image.Transpose[undo]).save(path, "png", exif=exif)
    (sample,) = datasets.load("hand-keypoints")
    assert geometry.sample_at(sample.image[None], sample.xy[None]).min() > 250


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 0.1 0.1", "5 numbers, not 68 or 47"),
        (yolo_line().replace("0.9 0.8", "90 48"), "shares of the picture"),
        (yolo_line().replace("0.9", "wide"), "wide"),
    ],
)
def test_a_bad_line_is_named(home, line, cause):
    hand_keypoints(home / "hand-keypoints", [1], f"{yolo_line()}\n{line}")
    with pytest.raises(CourseError, match=f"line 2 of .*IMG_00000001.txt: .*{cause}"):
        datasets.load("hand-keypoints")


def test_no_training_frame_is_near_a_held_out_one():
    splits = np.array([yolo_pose.split_of(number) for number in range(6000)])
    train, held_out = (np.flatnonzero(np.isin(splits, s)) for s in (["train"], ["val", "test"]))
    assert np.abs(train[:, None] - held_out).min() > 30 and len(held_out) == 1200 < len(train)


def test_rhds_pickle_runs_nothing(home, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    write(home / "rhd/evaluation/anno_evaluation.pickle", pickle.dumps({0: Trap()}))
    with pytest.raises(CourseError, match="not plain data"):
        datasets.load("rhd", "test")
    assert not (tmp_path / "ran").exists()


def test_pasting_moves_the_labels_with_the_picture(home):
    hand_keypoints(home / "hand-keypoints", range(1400, 1406))
    with pytest.raises(datasets.MissingDataset, match="no-people"):
        datasets.load("hands-pasted", "test")
    for number in range(4):
        picture(home / f"no-people/{number}.jpg", XY[:0], (380, 300))
    data = datasets.load("hands-pasted", "test")
    for sample in data:
        assert sample.image.shape == (3, 300, 380)
        assert geometry.sample_at(sample.image[None], sample.xy[None]).min() > 60
    widths = data.labels["person_box"][:, 2] / 0.9
    assert widths.min() >= 104 and widths.max() <= 301 and len(torch.unique(widths)) == 6
