"""Known answers and headline figures, on real files. See docs/testing.md for what they need."""

import json
import pickle
import shutil

import h5py
import pytest
import torch
from scipy.io import loadmat

from course_lib import datasets, geometry, hands, metrics, mocap, weights
from course_lib.datasets import buffy, captured, h36m, hand_sets, penn_action
from course_lib.experiments.reproduce import reproduce
from course_lib.experiments.shipping import STEADINESS
from course_lib.inference import evaluate, predict
from course_lib.inference.lifting import steadiness
from course_lib.skeletons import BUFFY, FLIC, LSP, MPII, PENN_ACTION
from course_lib.studio import Shoot, film, motion, photograph
from course_lib.videos import read_video
from tests.helpers import close
from tests.test_metrics import our_oks, pycocotools_oks

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("hg_s2_b1", [95.80, 94.57, 88.12, 83.31, 86.24, 80.88, 77.44, 86.76]),
        ("hg_s8_b1", [96.79, 95.19, 90.08, 85.32, 87.48, 84.26, 80.73, 88.64]),
    ],
)
def test_pckh_reproduces_the_published_figures(real, name, published):
    file = loadmat(real("samples/mpii/eval/detections_our_format.mat"))
    truth, heads = (torch.tensor(file[k]).permute(2, 0, 1) for k in ("pos_gt_src", "headboxes_src"))
    predicted = torch.tensor(loadmat(real(f"samples/mpii/preds/bearpaw-{name}.mat"))["preds"])
    head_box = geometry.box_around(heads, torch.ones(len(heads), 2, dtype=torch.bool))
    labelled = torch.tensor(file["jnt_missing"].T == 0)
    rates = metrics.pckh(predicted, truth, labelled, head_box).per_column()
    parts = ["head_top", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"]
    names = [metrics.part_name(joint) for joint in MPII.joints]
    groups = [[part] for part in parts] + [[*parts, "neck"]]
    close([rates[[n in group for n in names]].mean() for group in groups], published, 0.0051)


def test_oks_equals_pycocotools(real):
    people = json.loads(real("samples/coco_oks/example_coco_val.json").read_text())["annotations"]
    guesses = json.loads(real("samples/coco_oks/example_coco_preds.json").read_text())
    pairs = [(p, g) for p in people for g in guesses if p["image_id"] == g["image_id"]]
    pairs = [pair for pair in pairs if pair[0]["num_keypoints"]]
    ours = [our_oks(*pair) for pair in pairs]
    assert max(ours) > 0.8
    close(ours, [pycocotools_oks(*pair) for pair in pairs], 1e-5)


def test_forward_kinematics_gives_the_known_answer(real):
    rig = mocap.read_asf(real("cmu/all_asfamc/subjects/02/02.asf"))
    clip = mocap.read_amc(real("samples/cmu_120fps/02_01.amc"), rig)
    ends, _ = mocap.forward_kinematics(clip.root, clip.rotations, rig.offsets, rig.parents)
    known = {
        "root": (533.3, 966.4, -733.5),
        "ltibia": (578.3, 229.4, -935.4),
        "head": (520.6, 1578.0, -777.3),
        "rradius": (330.2, 879.9, -744.1),
    }
    close(ends[100, [rig.names.index(bone) for bone in known]], list(known.values()), 0.06)


@pytest.mark.parametrize(
    ("folder", "clip"), [("cmu", "07_01"), ("hdm05", "HDM_mm_depositFloorR_019_120")]
)
def test_the_studio_is_driven_by_real_motion(real, folder, clip):
    real(folder)
    shoot = Shoot(size=(48, 48), mocap=(clip,))
    xyz = torch.stack([sample.xyz for sample in film(40, 0, shoot)])
    assert 3 < metrics.errors(xyz[1:], xyz[:-1]).mean() < 80
    assert not torch.equal(next(photograph(1, 0, shoot)).xyz, next(photograph(1, 0)).xyz)


def test_the_motion_model_can_be_fitted_again(real, tmp_path, monkeypatch):
    real("cmu")
    monkeypatch.setattr(motion, "TRAINING_SUBJECTS", ("07", "09"))
    monkeypatch.setattr(motion, "KINDS", 4)
    shipped = motion.motion_model()
    motion.fit(tmp_path / "motion.safetensors")
    monkeypatch.setattr(motion, "MODEL_FILE", tmp_path / "motion.safetensors")
    refitted = motion.motion_model.__wrapped__()
    assert refitted.parents == shipped.parents and refitted.means.shape[0] == 4
    close(refitted.offsets, shipped.offsets, 60)


@pytest.mark.parametrize(
    ("name", "split", "count"),
    [
        ("lsp", "train", 900),
        ("lsp", "test", 1000),
        ("lspet", "train", 10_000),
        ("parse", "test", 205),
    ],
)
def test_real_datasets_load_with_their_joints_in_their_pictures(real, name, split, count):
    real(name)
    data = datasets.load(name, split)
    xy, labelled = data.labels["xy"], data.labels["labelled"]
    inside = ((xy > -2) & (xy < data.spans[:, None, [2, 1]] + 1)).all(-1)
    assert len(data) == count and inside[labelled].float().mean() > 0.99
    assert data.labels["visible"].float().mean() > 0.8


def test_real_coco_files_load_and_the_model_finds_their_people(real, home, monkeypatch):
    shutil.copytree(real("samples/coco"), home / "coco/val2017")
    (home / "coco/annotations").mkdir()
    shutil.copy(
        real("samples/coco/test_coco.json"), home / "coco/annotations/person_keypoints_val2017.json"
    )
    monkeypatch.setenv("COURSE_DATA", str(home))
    assert evaluate(dataset="coco").scores["Mean OKS (12 joints)"] > 50


def test_real_buffy_sticks_become_connected_arms(real):
    numbers = torch.tensor(
        [*map(float, real("samples/buffy/data/buffy_s5e2_sticks.txt").read_text().split())]
    )
    poses = torch.stack(
        [buffy.joints_from_sticks(r[1:].view(6, 2, 2)) for r in numbers.view(-1, 25)]
    )
    joint = dict(zip(BUFFY.joints, poses.unbind(1), strict=True))
    assert (joint["right_shoulder"][:, 0] < joint["left_shoulder"][:, 0]).float().mean() > 0.95
    assert (joint["head_top"][:, 1] < joint["pelvis"][:, 1]).all()


def test_flic_is_observer_centric_in_our_joint_order(real):
    with h5py.File(real("samples/flic/annot/valid.h5")) as file:
        xy, torso = torch.tensor(file["part"][:]), file["normalize"][:]
    assert (geometry.as_seen_by_observer(xy, FLIC) == xy).all(-1).float().mean() > 0.99
    # The file's own torso is the other diagonal for 48 people, as if renamed after measuring.
    labelled, both = (
        torch.ones(xy.shape[:2], dtype=torch.bool),
        (xy, geometry.swap_sides(xy, FLIC, -2)),
    )
    ours, other = (
        (metrics.torso_size(p, labelled, FLIC) - torch.tensor(torso)).abs() < 0.01 for p in both
    )
    assert (ours | other).all() and (~ours).sum() == 48


@pytest.mark.parametrize(
    ("name", "metric", "target"),
    [
        ("hourglass", "PCK@0.2 (12 joints)", 78),
        ("hourglass-fast", "PCK@0.2 (12 joints)", 78),
        ("deeppose", "PCP strict (8 limbs)", 61),
        ("chained", "PCK@0.2 (12 joints)", 70),
    ],
)
def test_a_shipped_model_meets_its_target_and_its_card(real, name, metric, target):
    real("lsp")
    measured = evaluate(name, "lsp").scores[metric]
    assert measured >= target
    close(measured, weights.read(name).card.scores[f"lsp test {metric}"], 0.2)


def test_the_video_chain_meets_its_targets_and_its_card(real):
    real("lsp")
    both = {name: evaluate(name, "lsp-moving").scores for name in ("chained", "chained-video")}
    for name, scores in both.items():
        card = weights.read(name).card.scores
        close(list(scores.values()), [card[f"lsp-moving test {metric}"] for metric in scores], 0.3)
    per_frame, video = both.values()
    assert video["PCK@0.2 (12 joints)"] >= 70
    assert video["Jitter, of the torso"] < per_frame["Jitter, of the torso"]


def test_clips_of_real_motion_move_and_keep_their_people_in_frame(real):
    real("cmu")
    data = datasets.load("mocap-clips", "test", 6)
    xy = data.labels["xy"].view(6, 16, -1, 2)
    assert ((xy > 0) & (xy < 128)).float().mean() > 0.99 and 0.3 < xy.diff(dim=1).abs().mean() < 5


def test_penn_actions_sides_splits_and_boxes(real):
    files, facing = sorted(real("samples/penn_action/labels").glob("*.mat")), 0
    assert {penn_action.split_of(path) for path in files} == {"train", "test"}
    pair = PENN_ACTION.indices(["right_shoulder", "left_shoulder"])
    for path in files:
        frames, labels = penn_action.read_clip(path), loadmat(path)
        assert len(frames) == labels["nframes"].item()
        xy, known = (torch.stack([getattr(f, k) for f in frames]) for k in ("xy", "labelled"))
        assert (geometry.normalize(xy, frames[0].box)[known].abs() < 0.5).all()
        if labels["pose"].item() == "front" and "tennis" not in labels["action"].item():
            facing += 1  # and not turning, so the right shoulder is on the picture's left
            assert (xy[known[:, pair].all(1)][:, pair, 0].diff() > 0).all()
    assert facing >= 10


def test_a_claim_runs_on_real_photographs(real, tmp_path):
    for name in ("lsp", "lspet", "parse"):
        real(name)
    ((result, _),) = reproduce(["transfer"], tmp_path, samples=64, limit=32, progress=False)
    assert result.real and all(len(series.values) == 3 for series in result.variants.values())
    assert result.variants["Parse, mean pose"].mean > 5


def test_most_pictures_without_people_give_nobody(real):
    real("no-people")
    assert evaluate(dataset="no-people").scores["Somebody found"] < 25


def test_somebody_is_followed_through_a_real_video(real):
    records = predict(real("samples/videos/golf.avi")).records
    assert len(records) > 10 and all(record["xy"] for record in records)


def test_the_video_chain_draws_real_videos_and_agrees_with_the_hourglass(real, tmp_path):
    for video in real("samples/videos").glob("*.avi"):
        ours = predict(video, model="chained-video", draw=tmp_path).records
        assert len(list(read_video(tmp_path / f"{video.stem}_pose.mp4"))) == len(ours)
        pairs = [(a["xy"], b["xy"]) for a, b in zip(ours, predict(video).records, strict=True)]
        xy, theirs = torch.tensor([pair for pair in pairs if pair[0]]).unbind(1)
        assert (xy - theirs).norm(dim=-1).median() < 12, video.name  # 5% of the height


def test_parse_names_its_limbs_by_their_place_in_the_picture(real):
    real("parse")
    xy = datasets.load("parse", "train").labels["xy"]
    assert (geometry.limbs_by_position(xy, LSP) == xy).all(-1).float().mean() > 0.95


def test_the_mocap_protocol_and_the_lifters_cards(real):
    real("cmu"), real("hdm05")
    train, test = (datasets.load_views("mocap", split) for split in ("train", "test"))
    assert (len(train), len(test)) == (4 * 89_524, 4 * 17_723)
    assert not set(captured.SUBJECTS["train"]) & set(captured.SUBJECTS["test"])
    for name in ("body3d", "lifter"):
        scores, card = evaluate(name, "mocap").scores, weights.read(name).card.scores
        close(list(scores.values()), [card[f"mocap test {metric}"] for metric in scores], 0.05)
    assert scores["MPJPE"] <= 44


def test_body3d_is_steady_on_photographs(real):
    real("lsp")
    measured = steadiness()
    close(measured, weights.read("body3d").card.scores[f"lsp test {STEADINESS}"], 1)
    assert measured <= 60


def test_the_real_cameras_of_h36m_stand_upright_and_face_the_room(real):
    rig = h36m.read_cameras(real("samples/h36m_cameras"), (1, 9, 11))
    xy, xyz = rig.see(torch.tensor([[0.0, 0, 0], [0, 1700, 0]]))
    assert ((rig.eye[:, 1] > 1300) & (rig.eye[:, 1] < 1700)).all() and (xyz[..., 2] > 3500).all()
    assert (abs(xy[..., 0] - 500) < 250).all() and (xy[:, 0, 1] - xy[:, 1, 1] > 300).all()
    close(rig.distortion[0], [-0.2071, 0.2478, -0.0031, -0.0014, -0.001], 1e-4)


@pytest.mark.parametrize(
    ("name", "dataset", "bounds"),
    [
        ("hand", "ge2019", {"PA-MPJPE (mm)": (0, 15), "2D error (pixels)": (0, 17)}),
        ("hand", "hand-keypoints", {"2D PCK@0.1 (%)": (75, 100)}),
        ("hand-detector", "hands-pasted", {"AP@0.5 (%)": (85, 100)}),
        ("hand-detector", "no-people", {"A hand found where there is none (%)": (0, 10)}),
    ],
)
def test_the_hand_pipeline_scores_what_its_cards_say(real, name, dataset, bounds):
    for folder in ("ge2019", "hand-keypoints", "no-people"):
        real(folder)
    scores, card = evaluate(name, dataset).scores, weights.read(name).card.scores
    for metric, (least, most) in bounds.items():
        assert least <= scores[metric] <= most
        assert scores[metric] == pytest.approx(card[f"{dataset} test {metric}"], abs=0.5)


def test_rhds_real_labels_come_out_in_our_order(real, home):
    """The excerpt has RHD's own numbers, in another container. They go back into a pickle."""
    excerpt = json.loads(real("samples/hands_coco/rhd/test_rhd.json").read_text())
    labels = {}
    for hand in excerpt["annotations"]:
        xyz = torch.tensor(hand["joint_cam"]).repeat(2, 1) / 1000
        both = {"uv_vis": hand["keypoints"] * 2, "xyz": xyz.tolist(), "K": torch.eye(3).tolist()}
        labels[hand["id"]] = both
    (home / "training").mkdir(parents=True)
    (home / "training/anno_training.pickle").write_bytes(pickle.dumps(labels))
    xyz = torch.stack([hand.xyz for hand in hand_sets.read_rhd(home, "train")])
    bones = (xyz - xyz[:, hands.PARENTS]).norm(dim=-1)[:, 5:].view(-1, 4, 4)
    assert (bones[..., 0] > 60).all() and (bones[..., 1:] < 55).all()
