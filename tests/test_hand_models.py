"""The detector, the maps and the graph network, and the metrics that score them."""

from dataclasses import replace

import pytest
import torch

from course_lib import geometry, graphs, hand_metrics, hands, heatmaps
from course_lib.errors import CourseError
from course_lib.models import hand_detector as yolo
from course_lib.models.hand_gcn import HandGCN, features_at, hand_gcn_config, without_graph
from course_lib.models.hand_looks import detect
from course_lib.models.hand_maps import (
    HandMaps,
    Maps,
    Truth,
    estimate,
    hand_maps_config,
    maps_loss,
    projection_error,
)
from course_lib.skeletons import HAND
from tests.helpers import close, tiny_detector, tiny_hand

ANCHORS = torch.linspace(10, 90, 9)[:, None] * torch.tensor([1, 1.3])


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_the_paper_sizes_are_the_published_networks():
    with torch.device("meta"):
        maps, detector = (
            HandMaps(hand_maps_config("paper")),
            yolo.HandDetector(yolo.DetectorConfig()),
        )
        assert maps.features(torch.zeros(2, 3, 256, 256))[0].shape == (2, 256, 32, 32)
        assert detector(torch.zeros(2, 3, 416, 416)).shape == (2, 10_647, 5)
    assert (count(maps.features), count(maps) - count(maps.features)) == (10_903_104, 2_064_531)
    assert [head[0][0].in_channels for head in (maps.heat, maps.delta, maps.location)] == [
        258,
        279,
        342,
    ]
    class_scores = 3 * 80 * (1025 + 513 + 257)  # which YOLOv3 has for COCO, and we do not
    assert count(detector) + class_scores == 61_949_149


def test_the_chosen_offer_can_give_the_box_exactly_and_then_costs_nothing():
    size, boxes = (160, 96), torch.tensor([[[101.3, 15.4, 11, 12], [31.5, 70, 75, 100]]])
    cell, stride, anchor = yolo.offers(size)
    chosen = yolo.assign(boxes, ANCHORS, size)[0]
    assert chosen.sum(-1).tolist() == [1, 1] and stride[chosen.float().argmax(-1), 0].tolist() == [
        8,
        32,
    ]
    raw = torch.zeros(1, len(cell), 5) - torch.tensor([0, 0, 0, 0, 30])
    for box, row in zip(boxes[0], chosen.float().argmax(-1), strict=True):
        raw[0, row, :2] = ((box[:2] + 0.5) / stride[row] - cell[row]).logit(1e-7)
        raw[0, row, 2:] = torch.cat([(box[2:] / ANCHORS[anchor[row]]).log(), torch.tensor([30])])
    decoded = yolo.decode_boxes(raw[..., :4], cell, stride, ANCHORS[anchor])
    close(decoded[0, raw[0, :, 4] > 0], boxes[0])
    present = torch.tensor([[True, True]])
    close(yolo.yolo_loss(raw, boxes, present, ANCHORS, size), 0)
    boxes[0, 1], present[0, 1] = torch.nan, False
    close(yolo.yolo_loss(raw, boxes, present, ANCHORS, size), 30)  # now a false alarm


def test_a_good_neighbour_is_ignored_and_shares_the_lesson_if_asked():
    box, there = torch.tensor([[[47.5, 47.5, 80, 104]]]), torch.tensor([[True]])
    raw = torch.zeros(1, 567, 5, requires_grad=True)
    yolo.yolo_loss(raw, box, there, ANCHORS, (96, 96)).backward()
    push = raw.grad[0, :, 4]
    assert (push < 0).sum() == 1 and 2 <= (push == 0).sum() < 200
    assert yolo.assign(box, ANCHORS, (96, 96), sharing=0.5).sum() == 4


def test_outputs_come_in_the_order_of_the_offers():
    model = tiny_detector()
    for level, head in enumerate(model.heads):

        def positions(_, __, output, level=level):
            grid = geometry.pixel_grid(geometry.size_of(output)).permute(2, 0, 1)
            parts = [
                torch.cat([grid, torch.full_like(output[0, :3], 3 * level + a)]) for a in range(3)
            ]
            return torch.cat(parts)[None]

        head.register_forward_hook(positions)
    raw, (cell, _, anchor) = model(torch.rand(1, 3, 64, 96))[0], yolo.offers((96, 64))
    assert torch.equal(raw[:, :2], cell) and torch.equal(raw[:, 2], anchor.float())


def test_detect_answers_in_the_pixels_of_a_picture_of_any_shape(monkeypatch):
    def bright_patch(_, images):
        box = geometry.box_around(
            geometry.pixel_grid(geometry.size_of(images)).flatten(0, 1),
            images[0, 0].flatten() > 0.5,
        )
        return (box + torch.tensor([0, 0, 1, 1]))[None, None], torch.ones(1, 1)

    monkeypatch.setattr("course_lib.models.hand_looks.all_offers", bright_patch)
    image = torch.zeros(3, 150, 640, dtype=torch.uint8)
    image[:, 50:120, 400:500] = 255
    close(detect(tiny_detector(), image)[0], [[449.5, 84.5, 100, 70]], 4)  # a pixel is now 5


def test_sizes_that_the_grids_do_not_cover_are_refused():
    with pytest.raises(CourseError, match="multiples of 32"):
        tiny_detector()(torch.rand(1, 3, 64, 80))
    with pytest.raises(CourseError, match="multiple of 32"):
        hand_gcn_config("quick", input_size=100)


def test_soft_argmax_has_its_trap_and_survives_half_precision():
    peak = heatmaps.encode(torch.tensor([[5.0, 5]]), torch.tensor([True]), (32, 32))[0]
    close([heatmaps.soft_argmax(peak, beta)[0] for beta in (1, 10, 20)], [15.42, 5.43, 5.0], 0.01)
    close(heatmaps.soft_argmax(peak.logit(1e-6)), [5, 5], 0.1)
    for dtype in (torch.float16, torch.bfloat16):
        close(heatmaps.soft_argmax((6e4 * (2 * peak - 1)).to(dtype), 20), [5, 5])


def labels(count=2, side=32):
    known = torch.ones(count, 21, dtype=torch.bool)
    xyz = hands.in_palms(torch.randn(count, 21, 3))
    return Truth(8 + (side - 16) * torch.rand(count, 21, 2), known, xyz, known)


def test_perfect_maps_cost_nothing_and_decode_to_the_truth():
    truth, config = labels(side=256), hand_maps_config("paper")
    heat = heatmaps.encode(geometry.rescale(truth.xy, 1 / 8), truth.labelled, (32, 32))

    def near_the_joint(values):
        return torch.where(heat[:, :, None] > 1e-6, values[..., None, None], 7.0)

    maps = Maps(
        heat.log(), heat, *map(near_the_joint, (hands.bone_directions(truth.xyz), truth.xyz)), []
    )
    close([*maps_loss(maps, truth, config).values()], [0, 0, 0])
    close(HandMaps.poses(None, maps)[0], truth.xyz)
    wrong = maps_loss(replace(maps, location=maps.location + 1), truth, config)
    close(wrong["location"], 3 * torch.pi, 0.2)


@pytest.mark.parametrize("squared", [True, False])
def test_what_is_not_known_changes_no_loss_and_no_gradient(squared):
    model, images, truth = tiny_hand(squared=squared), torch.rand(2, 3, 32, 32), labels()
    labelled = truth.labelled & (torch.arange(21) != 4)
    truth = replace(truth, labelled=labelled, in_space=labelled & torch.tensor([[True], [False]]))
    spoilt = replace(
        truth,
        xy=truth.xy.where(truth.labelled[..., None], torch.nan),
        xyz=truth.xyz.where(truth.in_space[..., None], torch.nan),
    )
    gradients = [
        torch.autograd.grad(model.loss(images, t), [*model.parameters()]) for t in (truth, spoilt)
    ]
    assert all(map(torch.equal, *gradients))


def test_the_four_parts_with_2d_labels_only():
    images, truth = torch.rand(2, 3, 32, 32), labels()
    flat = replace(truth, in_space=~truth.in_space)
    parts = tiny_hand(projection=0).loss_parts(images, flat)
    assert list(parts) == ["heat", "delta", "location", "graph"]
    assert [bool(value) for value in parts.values()] == [True, False, False, False]
    assert tiny_hand().loss_parts(images, flat)["graph"] > 0
    close(projection_error(truth.xyz, 40 * truth.xyz[..., :2] + 9, truth.labelled).max(), 0)
    assert projection_error(truth.xyz, -40 * truth.xyz[..., :2], truth.labelled).mean() > 0.5


def test_the_hand_graph():
    matrix = graphs.adjacency(HAND)
    spread = graphs.normalized_adjacency(matrix)
    close(1 / spread.diagonal(), [6, *[3, 3, 3, 2] * 5])
    close(spread, spread.T)
    close(torch.linalg.eigvalsh(spread).max(), 1)
    frequencies, waves = torch.linalg.eigh(graphs.laplacian(matrix).double())
    gains = torch.cos(torch.arange(5)[:, None] * (frequencies - 1).clamp(-1, 1).acos())
    close(graphs.chebyshev(matrix, 4), (waves * gains[:, None]) @ waves.T)


def test_features_are_read_where_the_joint_is_corners_included():
    centres = geometry.rescale(geometry.pixel_grid((8, 8)), 4).permute(2, 0, 1)[None]
    xy = torch.tensor([[[1.5, 1.5], [29.5, 1.5], [29.5, 29.5], [7.2, 20.9]]])
    close(features_at(centres, xy, 32), xy)


def test_a_new_graph_changes_nothing_and_a_trained_one_looks_at_each_level():
    images = torch.rand(2, 3, 32, 32)
    poses = HandGCN(tiny_hand().config).eval()(images)[2]
    assert poses.shape == (4, 2, 21, 3) and (poses == poses[0]).all()
    model = tiny_hand()
    close(without_graph(model)(images)[2][0], model(images)[2][0])
    maps = model.cascade(images)
    for level in range(3):
        changed = replace(maps, levels=[x + (i == level) for i, x in enumerate(maps.levels)])
        moved = (model.poses(changed) != model.poses(maps)).flatten(1).any(1)
        assert moved.tolist() == [n > level for n in range(4)]


@torch.no_grad()
def test_with_the_flip_test_a_mirrored_picture_gives_the_mirrored_hand():
    model, images = tiny_hand(), torch.rand(2, 3, 32, 32)
    (xy, _, poses), (other_xy, _, other) = (estimate(model, x) for x in (images, images.flip(-1)))
    close(other_xy, xy * torch.tensor([-1, 1]) + torch.tensor([31, 0]))
    close(other, poses * torch.tensor([-1, 1, 1]), 0.01)
    close(hands.palm_length(poses), torch.full((4, 2, 1, 1), 90))


def test_metrics_by_hand():
    truth, known = torch.zeros(1, 21, 3), torch.ones(1, 21, dtype=torch.bool)
    truth[0, 0, 1], truth[0, 12, 1] = -80, 100  # so the palm's centre is 140 from the fingertip
    predicted = truth + torch.arange(21.0)[:, None] * torch.tensor([2, 0, 0])
    close(hand_metrics.pck_3d(predicted, truth, known, 20).percent(), 100 * 11 / 21)
    close(hand_metrics.relative_pck_3d(predicted, truth, known).percent(), 100 * 8 / 21)
    assert hand_metrics.auc(truth + torch.tensor([36, 0, 0]), truth, known) == pytest.approx(45)
    assert hand_metrics.auc(truth * torch.nan, truth, known) == 0
    xy = torch.zeros(1, 21, 2)
    xy[0, 1] = torch.tensor([50, 200])
    off, sigmas = xy + torch.tensor([3, 4]), hand_metrics.SIGMAS
    close(hand_metrics.hand_oks(off, xy, known, sigmas), [torch.e**-0.5])
    assert [hand_metrics.pck_2d(off, xy, known, a).percent() for a in (0.026, 0.024)] == [100, 0]


def test_alignments_forgive_place_and_size_but_not_a_turn():
    truth, tips = 50 * torch.randn(3, 21, 3), (torch.arange(21) % 4 == 0).expand(3, 21)
    moved, unknown = 0.3 * truth + 7, truth.where(tips[..., None], torch.nan)
    close(hand_metrics.match_root_and_palm(moved, truth), truth)
    close(hand_metrics.match_centre_and_radius(moved, unknown, tips), truth)
    assert (hand_metrics.match_root_and_palm(truth.roll(1, -1), truth) - truth).abs().mean() > 20
