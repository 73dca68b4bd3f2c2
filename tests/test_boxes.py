"""Overlap, anchors, suppression, AP and the threshold on skin."""

import pytest
import torch
from torchvision import ops

from course_lib import boxes
from course_lib.analysis import skin
from course_lib.analysis.detections import detection_ap, match
from course_lib.errors import CourseError
from tests.helpers import close


def some_boxes(count):
    return torch.cat([60 * torch.rand(count, 2), 10 + 30 * torch.rand(count, 2)], 1)


def test_overlap_and_suppression_equal_torchvisions():
    given, scores = some_boxes(80), torch.rand(80)
    corners = ops.box_convert(given, "cxcywh", "xyxy")
    close(boxes.iou(given[:, None], given), ops.box_iou(corners, corners))
    for overlap in (0.1, 0.4, 0.7):
        assert torch.equal(
            boxes.suppress(given, scores, overlap), ops.nms(corners, scores, overlap)
        )


def test_anchors_find_the_clusters_and_survive_having_too_few():
    kinds = torch.tensor([[10.0, 14], [40, 20], [30, 60]])
    sizes = kinds.repeat(200, 1) * (1 + 0.05 * torch.randn(600, 2))
    close(boxes.cluster_anchors(sizes, 3), kinds, 0.6)
    close(boxes.cluster_anchors(kinds[:1].repeat(9, 1)), kinds[:1].repeat(9, 1))
    with pytest.raises(CourseError, match="at least 9 boxes, not 3"):
        boxes.cluster_anchors(kinds)


def test_ap_by_hand():
    hand, elsewhere = torch.tensor([[9.0, 9, 8, 8]]), torch.tensor([[50.0, 9, 8, 8]])
    assert match(hand.repeat(2, 1), hand).tolist() == [True, False]  # a double is a miss
    truth, nothing = [hand] * 4, (hand[:0], torch.zeros(0))

    def ap(*ranked):
        found = [(box, torch.tensor([1 - i / 9])) for i, box in enumerate(ranked)]
        return detection_ap(found + [nothing] * (4 - len(found)), truth)

    close(ap(hand, elsewhere, hand), 100 * (1 / 4 + 1 / 4 * 2 / 3))
    close(ap(elsewhere, hand, hand), 100 * 2 / 4 * 2 / 3)  # the first hit's half is raised
    assert (ap(hand, hand, hand, hand), ap(elsewhere), ap()) == (100, 0, 0)
    in_empty_picture = [(hand, torch.tensor([0.9])), (hand, torch.tensor([0.5]))]
    assert detection_ap(in_empty_picture, [hand[:0], hand]) == 50


def test_the_threshold_boxes_each_patch_of_skin_exactly():
    image = torch.tensor([40, 90, 200], dtype=torch.uint8)[:, None, None].repeat(1, 40, 70)
    assert not len(skin.find_skin(image)[0])
    image[:, 5:15, 10:16] = torch.tensor([110, 70, 50])[:, None, None]
    image[:, 20:36, 40:60] = torch.tensor([230, 180, 150])[:, None, None]
    close(skin.find_skin(image)[0], [[49.5, 27.5, 20, 16], [12.5, 9.5, 6, 10]])
