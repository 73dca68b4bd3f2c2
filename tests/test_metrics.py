import math

import pytest
import torch
from pycocotools.cocoeval import COCOeval
from torch import nan, tensor

from course_lib import metrics
from course_lib.errors import CourseError
from course_lib.skeletons import COCO, LSP
from tests.helpers import close


def all_metrics(predicted, truth, labelled):
    torso, heads = metrics.torso_size(truth, labelled, LSP), torch.full((len(truth), 4), 40.0)
    return [
        metrics.pck(predicted, truth, labelled, torso).percent(),
        metrics.pckh(predicted, truth, labelled, heads).percent(),
        metrics.pcp(predicted, truth, labelled, LSP).percent(),
        metrics.pcp(predicted, truth, labelled, LSP, strict=False).percent(),
        metrics.pdj(predicted, truth, labelled, LSP, [0.3])[0].percent(),
        100 * metrics.oks(predicted, truth, labelled, heads[:, 0] ** 2, tensor(0.1)).mean().item(),
    ]


def test_a_30_by_40_head_box_gives_a_threshold_of_15():
    predicted = tensor([[[15.0, 0], [0, 15.01]]])
    tally = metrics.pckh(
        predicted, 0 * predicted, tensor([[True, True]]), tensor([[0.0, 0, 30, 40]])
    )
    assert tally.correct.tolist() == [[True, False]]


def test_the_torso_runs_from_left_shoulder_to_right_hip():
    truth, labelled = torch.zeros(2, 14, 2), torch.ones(2, 14, dtype=torch.bool)
    truth[:, 9], truth[:, 8], labelled[1, 2] = tensor([30.0, 40]), 99, False
    size = metrics.torso_size(truth, labelled, LSP)
    assert size[0] == 50 and size[1].isnan()


def test_counts_are_pooled_and_not_averaged_by_person():
    counted = tensor([[True, True, True], [True, False, False]])
    tally = metrics.Tally(tensor([[True, True, True], [False, True, True]]), counted)
    assert tally.percent() == 75 and tally.percent([0]) == 50
    assert tally.per_column().tolist() == [50, 100, 100]


def test_truth_scores_100_and_nobody_found_scores_0():
    truth, labelled = 100 * torch.rand(5, 14, 2), torch.ones(5, 14, dtype=torch.bool)
    assert all_metrics(truth, truth, labelled) == [100] * 6
    assert all_metrics(truth * nan, truth, labelled) == [0] * 6


def test_unlabelled_joints_change_no_metric():
    truth, labelled = 100 * torch.rand(30, 14, 2), torch.rand(30, 14) < 0.8
    predicted = truth + 10 * torch.randn_like(truth)
    before = all_metrics(predicted, truth, labelled)
    assert all(0 < value < 100 for value in before)
    for junk in (0, nan):
        spoilt = (torch.where(labelled[..., None], xy, junk) for xy in (predicted, truth))
        assert all_metrics(*spoilt, labelled) == before


def test_a_collapsed_person_is_left_out():
    truth, labelled = 100 * torch.rand(2, 14, 2), torch.ones(2, 14, dtype=torch.bool)
    truth[1] = 7
    torso = metrics.torso_size(truth, labelled, LSP)
    for tally in (
        metrics.pck(truth, truth, labelled, torso),
        metrics.pcp(truth, truth, labelled, LSP),
    ):
        assert tally.counted[0].all() and not tally.counted[1].any()
    assert math.isnan(metrics.pck(truth[1:], truth[1:], labelled[1:], torso[1:]).percent())


def test_pdj_rises_with_the_threshold():
    truth, labelled = 100 * torch.rand(50, 14, 2), torch.ones(50, 14, dtype=torch.bool)
    curve = metrics.pdj(
        truth + 8 * torch.randn_like(truth), truth, labelled, LSP, [0, 0.1, 0.3, 99]
    )
    rates = [tally.percent() for tally in curve]
    assert 0 == rates[0] < rates[1] < rates[2] < rates[3] == 100


def pycocotools_oks(truth, prediction):
    evaluator = COCOeval(iouType="keypoints")
    evaluator._gts[0, 1], evaluator._dts[0, 1] = [truth], [prediction | {"score": 1}]
    return evaluator.computeOks(0, 1)[0, 0]


def our_oks(truth, prediction):
    true, guess = (tensor(p["keypoints"]).float().view(1, 17, 3) for p in (truth, prediction))
    area, sigmas = tensor([truth["area"]]), metrics.coco_sigmas(COCO)
    return metrics.oks(guess[..., :2], true[..., :2], true[..., 2] > 0, area, sigmas).item()


def test_oks_equals_pycocotools():
    for _ in range(10):
        table = torch.cat([200 * torch.rand(17, 2), torch.randint(3, (17, 1))], -1)
        truth = {"keypoints": table.flatten().tolist(), "area": 9000.0, "bbox": [0, 0, 200, 200]}
        guess = {"keypoints": (table + 8 * torch.randn(17, 3)).flatten().tolist()}
        close(our_oks(truth, guess), pycocotools_oks(truth, guess), 1e-5)


def test_mismatches_are_refused():
    with pytest.raises(CourseError, match="same skeleton"):
        metrics.errors(torch.zeros(1, 14, 2), torch.zeros(1, 17, 2))
    with pytest.raises(CourseError, match="neck, head_top"):
        metrics.coco_sigmas(LSP)
