"""Human3.6M's loaders, on files that are written here in its layouts."""

import json
import os
import pickle
import zipfile

import cdflib.cdfwrite
import h5py
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from course_lib.datasets import h36m, load_views
from course_lib.datasets.pickled import read_npz_dictionary
from course_lib.errors import CourseError
from course_lib.inference import evaluate
from course_lib.models.lifter import LifterConfig
from course_lib.skeletons import H36M
from course_lib.training.lifting import pairs_of
from tests.helpers import close

SUBJECTS = (1, 5, 6, 7, 8, 9, 11)
TAKES = {"Directions": 3, "Photo 1": 5, "WalkDog": 4}
FOCAL, CENTRE, RADIAL, TANGENTIAL = [1145, 1143], [512, 515], [-0.2, 0.25, -0.003], [-0.001, 0.002]


def camera(subject, index):
    """Angles, rotation and position of a camera that looks at the middle of a room with z up."""
    turn = index * 1.5 + subject / 20
    rotation = Rotation.from_euler("x", 100, degrees=True) * Rotation.from_euler("z", turn)
    position = rotation.inv().apply([0, 0, -5000]) + np.array([0, 0, 900])
    return rotation.as_euler("XYZ"), rotation.as_matrix(), position


def poses(subject, take):
    random = np.random.default_rng([subject, TAKES[take]])
    return random.normal([0, 0, 900], 300, (TAKES[take], 32, 3))


def spelt(subject, take):
    return (
        take.replace("Photo", "TakingPhoto").replace("WalkDog", "WalkingDog")
        if subject == 1
        else take
    )


def pixels(subject, take, index):
    """The projection as it is published, written out again."""
    _, rotation, position = camera(subject, index)
    seen = (poses(subject, take)[:, h36m.KEPT] - position) @ rotation.T
    u = seen[..., :2] / seen[..., 2:]
    rho = (u**2).sum(-1, keepdims=True)
    gain = 1 + sum(k * rho**n for n, k in enumerate(RADIAL, 1)) + u[..., ::-1] @ np.c_[TANGENTIAL]
    return FOCAL * (u * gain + rho * TANGENTIAL[::-1]) + CENTRE


def write_official(folder):
    outer = [[*camera(s, i)[0], *camera(s, i)[2]] for i in range(4) for s in range(1, 12)]
    numbers = [*np.ravel(outer), *[*FOCAL, *CENTRE, *RADIAL, *TANGENTIAL] * 4]
    (folder / "metadata.xml").write_text(f"<root><w0>[{' '.join(map(str, numbers))}]</w0></root>")
    for subject in SUBJECTS:
        (inner := folder / f"S{subject}/MyPoseFeatures/D3_Positions").mkdir(parents=True)
        for take, frames in TAKES.items():
            with cdflib.cdfwrite.CDF(inner / f"{spelt(subject, take)}.cdf") as file:
                spec = {"Variable": "Pose", "Data_Type": 45, "Num_Elements": 1, "Rec_Vary": True}
                data = poses(subject, take).reshape(1, frames, 96)
                file.write_var(spec | {"Dim_Sizes": [frames, 96]}, var_data=data)


def write_hdf5(folder):
    with h5py.File(folder / "cameras.h5", "w") as file:
        for subject in SUBJECTS:
            for index in range(4):
                _, rotation, position = camera(subject, index)
                group = file.create_group(f"subject{subject}/camera{index + 1}")
                group["R"] = rotation.T
                for key, value in zip(
                    "Tfckp", (position, FOCAL, CENTRE, RADIAL, TANGENTIAL), strict=True
                ):
                    group[key] = np.c_[value]
    for subject in SUBJECTS:
        (inner := folder / f"S{subject}/MyPoses/3D_positions").mkdir(parents=True)
        for take in TAKES:
            with h5py.File(inner / f"{spelt(subject, take)}.h5", "w") as file:
                file["3D_positions"] = poses(subject, take).reshape(-1, 96).T


def write_npz(folder):
    (fx, fy), (cx, cy), (k1, k2, k3) = FOCAL, CENTRE, RADIAL
    lens = {
        "calibration_matrix": [[fx, 0, cx], [0, fy, cy], [0, 0, 1]],
        "distortion": [k1, k2, *TANGENTIAL, k3],
    }

    def outer(subject, index):
        _, rotation, position = camera(subject, index)
        return {"R": rotation.tolist(), "t": np.c_[-rotation @ position].tolist()}

    table = {"intrinsics": dict.fromkeys(h36m.CAMERAS, lens)}
    table["extrinsics"] = {
        f"S{s}": {c: outer(s, i) for i, c in enumerate(h36m.CAMERAS)} for s in SUBJECTS
    }
    (folder / "camera-parameters.json").write_text(json.dumps(table))
    metres = {f"S{s}": {take: poses(s, take) / 1000 for take in TAKES} for s in SUBJECTS}
    np.savez_compressed(folder / "data_3d_h36m.npz", positions_3d=metres)


def given(views):
    return pairs_of(LifterConfig(inputs=H36M), views)[0]


@pytest.fixture
def folder(home):
    (home / "h36m").mkdir(parents=True)
    return home / "h36m"


@pytest.mark.parametrize("write", [write_official, write_hdf5, write_npz])
def test_every_layout_gives_the_published_projection(folder, write):
    write(folder)
    train, test = load_views("h36m", "train"), load_views("h36m", "test")
    assert train.actions == ("Directions", "Photo", "WalkDog") and len(train) == 5 * 4 * 12
    expected = [pixels(s, take, i) for s in (9, 11) for take in TAKES for i in range(4)]
    close(given(test), np.concatenate(expected), 0.02)
    close(test.world[:3, :, 1], poses(9, "Directions")[:, h36m.KEPT, 2], 0.01)  # y is now up


def write_detections(path, joints, **metadata):
    found = {
        f"S{s}": {t: [pixels(s, t, i)[:, joints] + 1 for i in range(4)] for t in TAKES}
        for s in SUBJECTS
    }
    found["S11"]["Directions"][0] = None  # the corrupt video
    found["S9"]["Directions"][0] = np.tile(found["S9"]["Directions"][0], (2, 1, 1))  # too long
    found["S9"]["WalkDog"][3] = found["S9"]["WalkDog"][3][:2]  # too short
    np.savez_compressed(path, positions_2d=found, metadata={"num_joints": len(joints)} | metadata)


@pytest.mark.parametrize(
    "joints", [range(17), [3, 2, 1, 4, 5, 6, 0, 7, 8, 10, 16, 15, 14, 11, 12, 13]]
)
def test_irregular_detections_line_up_with_their_poses(folder, tmp_path, joints):
    write_npz(folder)
    write_detections(tmp_path / "found.npz", list(joints))
    with pytest.warns(UserWarning, match="S11 Directions.54138969$"):
        views = load_views("h36m", "test", detections=tmp_path / "found.npz")
    assert len(views) == 2 * 4 * 12 - 3 - 2
    gap = given(views) - views.rig[views.camera].see(views.world)[0]
    close(gap[:, sorted(joints)], torch.ones(len(views), len(joints), 2), 0.02)
    assert gap[:, H36M.index("nose")].isnan().all() == (len(joints) == 16)


@pytest.mark.filterwarnings("ignore:Skipped")
def test_both_protocols_average_over_actions(folder, command, tmp_path):
    write_hdf5(folder)
    write_detections("found.npz", list(range(17)))
    words = ["--dataset", "h36m", "--detections", "found.npz"]
    assert (
        command("train", "lifter", *words, "--steps", 2, "--batch-size", 4, "--out", "run")[0] == 0
    )
    scores = json.loads(command("evaluate", "run", *words, "--json")[1])["scores"]
    for metric in ("MPJPE", "PA-MPJPE"):
        close(scores[metric], np.mean([scores[f"{metric} {take.split()[0]}"] for take in TAKES]))
    assert evaluate("run", "h36m").scores["MPJPE"] != scores["MPJPE"]


def test_a_pickle_is_never_run(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    write_npz(folder)
    np.savez(folder / "data_3d_h36m.npz", positions_3d={"S9": Trap()})
    with pytest.raises(CourseError, match=r"data_3d_h36m.npz.*mkdir, which is not plain data"):
        load_views("h36m", "test")
    assert not (tmp_path / "sprung").exists()


def test_what_is_missing_or_wrong_is_named(folder, tmp_path):
    (folder / "notes.txt").touch()
    with pytest.raises(CourseError, match=r"needs the cameras, as metadata\.xml"):
        load_views("h36m", "test")
    write_npz(folder)
    write_detections(tmp_path / "coco.npz", list(range(17)), layout_name="coco")
    with pytest.raises(CourseError, match="coco's joints"):
        load_views("h36m", "test", detections=tmp_path / "coco.npz")
    write_detections(tmp_path / "few.npz", list(range(14)))
    with pytest.raises(CourseError, match=r"few\.npz, S1 Directions needs 4 arrays"):
        load_views("h36m", "test", detections=tmp_path / "few.npz")
    with pytest.raises(CourseError, match=r"absent\.npz"):
        load_views("h36m", "test", detections=tmp_path / "absent.npz")
    (folder / "data_3d_h36m.npz").unlink()
    with pytest.raises(CourseError, match="no poses of S9"):
        load_views("h36m", "test")
    (folder / "metadata.xml").write_text("<root>")
    with pytest.raises(CourseError, match="Cannot read Human3"):
        load_views("h36m", "test")


def test_an_archive_from_an_older_numpy_reads_the_same(tmp_path):
    wrapped = np.array({"S1": np.arange(3.0) / 7})
    with zipfile.ZipFile(tmp_path / "old.npz", "w") as archive, archive.open("x.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, np.lib.format.header_data_from_array_1_0(wrapped)
        )
        file.write(pickle.dumps(wrapped, 2).replace(b"numpy._core", b"numpy.core"))
    close(read_npz_dictionary(tmp_path / "old.npz", "x")["S1"], np.arange(3.0) / 7)
