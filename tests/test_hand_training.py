"""Batches of hands, and training on them from Python and from the command line."""

from dataclasses import replace

import pytest
import torch

from course_lib import datasets, geometry, hands, weights
from course_lib.analysis.detections import detection_ap
from course_lib.boxes import iou
from course_lib.hand_metrics import match_root_and_palm, pck_2d
from course_lib.models.hand_looks import detect
from course_lib.models.hand_maps import projection_error
from course_lib.training import Augmentation, Schedule, loop
from course_lib.training.collages import collage
from course_lib.training.detection import PASTING, fit_detector, true_boxes
from course_lib.training.hands import (
    TURNED,
    HandTiles,
    estimate_in_true_boxes,
    fit_hands,
    prepare_hands,
)
from tests.helpers import close, tiny_detector, tiny_hand

STILL = Augmentation(zoom=0, rotated=0, mirrored=0, tint=0)
QUIET = {"device": "cpu", "progress": False}


def flattened(data):
    return replace(data, labels={k: v for k, v in data.labels.items() if k != "xyz"})


def test_3d_labels_turn_and_mirror_with_the_picture(some_hands):
    batch = HandTiles([some_hands, flattened(some_hands)], 80)[range(2 * len(some_hands))]
    assert batch["in_space"].all(-1).tolist() == [True] * len(some_hands) + [False] * len(
        some_hands
    )
    batch = {key: value[: len(some_hands)] for key, value in batch.items()}
    _, truth = prepare_hands(batch, 64, TURNED)
    assert projection_error(truth.xyz, truth.xy, truth.labelled).mean() < 0.05
    assert projection_error(batch["xyz"], truth.xy, truth.labelled).mean() > 0.3
    close(truth.xyz[..., 2], batch["xyz"][..., 2])
    close(truth.xyz.norm(dim=-1), batch["xyz"].norm(dim=-1))


def test_a_collages_boxes_are_on_its_hands_and_on_all_of_them():
    tiles, xy = torch.full((300, 64, 64, 3), 60, dtype=torch.uint8), torch.zeros(300, 21, 2)
    xy[:] = torch.tensor([[17.5, 13.5], [41.5, 13.5], [17.5, 33.5], *[[41.5, 33.5]] * 18])
    has_hand = torch.arange(300) % 5 > 0
    tiles[has_hand, 14:34, 18:42] = 255
    batch = {"tiles": tiles, "xy": xy, "labelled": has_hand[:, None].expand(-1, 21)}
    batch["box"] = geometry.image_box((64, 48)).expand(300, 4)
    images, boxes, present = collage(batch, 128, replace(PASTING, tint=0, lighting=0))
    assert set(present.sum(-1).tolist()) >= {0, 1, 2}
    pixels = geometry.pixel_grid((128, 128)).flatten(0, 1)
    inside = (geometry.normalize(pixels, boxes).abs() <= 0.5).all(-1) & present[..., None]
    white = images[:, 0].flatten(1) > 0.6
    assert (white & inside.any(1)).sum() > 0.98 * white.sum()
    assert ((white[:, None] & inside).sum(-1) / inside.sum(-1))[present].min() > 0.15


def test_the_pose_network_can_learn_four_hands(some_hands):
    model, few = tiny_hand(channels=24, width=24), some_hands[:4]
    fit_hands(model, few, Schedule(150, 4, rate=1e-2), STILL, **QUIET)
    xy, _, poses = estimate_in_true_boxes(model, few, flip=False)
    truth = few.labels["xyz"]
    assert pck_2d(xy, few.labels["xy"], few.labels["labelled"]).percent() > 90
    assert (match_root_and_palm(poses[-1], truth) - truth).norm(dim=-1).mean() < 10


def test_the_detector_can_learn_two_scenes(some_hands):
    model, few = tiny_detector(), some_hands[:2]
    before = model.anchors.clone()
    fit_detector(model, few, Schedule(150, 4, rate=8e-3), STILL, **QUIET)
    assert not torch.equal(before, model.anchors)
    found = [detect(model, sample.image) for sample in few]
    assert detection_ap(found, true_boxes(few)) == 100
    assert iou(found[0][0][0], hands.hand_box(few[0].xy, few[0].labelled)) > 0.5


@pytest.mark.parametrize("kind", ["hand", "hand-maps", "hand-detector"])
def test_train_resume_evaluate_and_start_again(command, kind, monkeypatch):
    monkeypatch.setattr(loop, "ROUND", 1)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    words = "train", kind, "--steps", 2, "--batch-size", 2, "--limit", 24, "--out", "run"
    assert command(*words[:-1], "unbroken")[0] == 0
    first, steps, step = weights.read("unbroken"), [], loop.Step.__call__

    def counted(self, batch):
        steps.append(1)
        if len(steps) == 2:
            raise KeyboardInterrupt
        return step(self, batch)

    monkeypatch.setattr(loop.Step, "__call__", counted)
    assert command(*words)[0] != 0
    assert command(*words)[0] == 0 and len(steps) == 3
    assert all(torch.equal(v, first.tensors[k]) for k, v in weights.read("run").tensors.items())
    status, printed = command("evaluate", "run", "--limit", 24)
    assert status == 0 and ("AP@0.5" if "detector" in kind else "PA-MPJPE") in printed
    other = {"hand": "hand-maps", "hand-maps": "hand"}.get(kind, kind)
    assert (
        command(
            "train",
            other,
            *words[2:-1],
            "next",
            "--init",
            "run",
            "--rate",
            1e-9,
            "--input-size",
            192,
        )[0]
        == 0
    )
    name, factor = ("model.anchors", 2) if "detector" in kind else ("model.heat.1.weight", 1)
    close(weights.read("next").tensors[name], factor * first.tensors[name])


def test_what_does_not_fit_is_refused_before_any_work(command, tmp_path):
    for words, message in [
        ("train hand --dataset studio", "not a dataset of hands"),
        ("train hourglass --dataset studio-hands", "is a dataset of hands"),
        ("train hand-detector --dataset rhd", "hands that are not labelled"),
        ("train hand --init hourglass", "another kind of model"),
        ("train deeppose --init hand", "a model of hands"),
        ("train hand --input-size 0", "multiple of 32"),
        ("train hand --stages 2", "does not apply"),
        ("train hand --dataset ge2019", "no split 'train'"),
        ("evaluate hand --dataset studio --limit 2", "not a dataset of hands"),
        ("evaluate hourglass --dataset studio-hands", "model of bodies"),
        ("evaluate hand-detector --dataset studio-hands --limit 2", "cannot test a detector"),
    ]:
        assert message in command(*words.split())[0], words
    assert not (tmp_path / "runs").exists()


def test_empty_scenes_are_left_out_of_a_pose_networks_data():
    scenes = datasets.load("studio-hand-scenes", "train", 24)
    assert not scenes.labels["labelled"].all()
    history = fit_hands(tiny_hand(), scenes, Schedule(3, 8), validation=scenes, **QUIET)
    assert history.metric.startswith("PCK@0.1") and len(history.losses) == 3
