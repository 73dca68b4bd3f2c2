"""DeepPose, its cascade, and training them in turn."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from course_lib import geometry, metrics, weights
from course_lib.errors import CourseError
from course_lib.models import cascade
from course_lib.models.backbone import Depthwise
from course_lib.models.cascade import Cascade, Refiner, cascade_config
from course_lib.models.deeppose import DeepPose, alexnet, deeppose_config
from course_lib.skeletons import BUFFY, LSP
from course_lib.training import Augmentation, Schedule, fit
from course_lib.training.fit import locate_people
from course_lib.training.stages import add_stage, as_cascade, refining
from tests.helpers import blobs, centroids, close, tiny_cascade

QUIET = {"device": "cpu", "progress": False}
STILL = Augmentation(zoom=0, rotated=0, mirrored=0, tint=0)
ALL = torch.ones(2, 14, dtype=torch.bool)


def test_the_paper_size_is_the_published_network():
    with torch.device("meta"):
        model = Cascade(cascade_config("paper"))
        assert sum(p.numel() for p in model.first.parameters()) == 58_396_060
        assert sum(p.numel() for p in model.parameters()) == 3 * 58_396_060
        assert alexnet()(torch.zeros(2, 3, 220, 220)).shape == (2, 256, 6, 6)
        assert model(torch.zeros(2, 3, 440, 440)).shape == (3, 2, 14, 2)


def test_the_cascades_input_grows_with_its_first_stage():
    assert cascade_config("quick", deeppose_config("quick", input_size=96)).input_size == 192


def test_local_response_normalisation_has_the_papers_strength():
    lrn = next(part for part in alexnet().modules() if isinstance(part, nn.LocalResponseNorm))
    close(lrn(torch.full((1, 9, 1, 1), 100.0))[0, 4], [[100 / (1 + 2e-5 * 5 * 100**2) ** 0.75]])


def test_sizes_that_cannot_work_are_refused():
    with pytest.raises(CourseError, match="8 pixels is too small"):
        DeepPose(deeppose_config("quick", input_size=8))
    with pytest.raises(CourseError, match="takes 64×64"):
        DeepPose(deeppose_config("quick")).locate(torch.zeros(1, 3, 64, 70))


class Centroids(DeepPose):
    """An ideal network, for images with one channel for each joint."""

    def forward(self, images):
        return geometry.normalize(centroids(images), geometry.whole_box(images))


def test_an_ideal_regressor_has_no_loss_and_agrees_with_its_mirror():
    xy = 12 + 40 * torch.rand(14, 2)
    model, images = Centroids(deeppose_config("quick")), blobs(xy, (64, 64))[None]
    close(model.loss(images, xy[None], ALL[:1]), 0, 1e-6)
    close(model.locate(images, flip=False)[0][0], xy)
    assert model.locate(images)[1].min() < 0.5  # it names channels, not sides, so they disagree
    answers = iter([model(images), model(images.flip(-1)[:, LSP.mirror_order])])
    model.forward = lambda _: next(answers)
    found, scores = model.locate(images)
    close(found[0], xy)
    assert scores.min() > 0.999


def test_crops_are_the_ones_that_geometry_would_cut():
    images, boxes = torch.rand(2, 3, 40, 56), 8 + 30 * torch.rand(2, 5, 4)
    crops = cascade.crop_boxes(images, boxes, 12)
    for k in range(5):
        matrix = geometry.crop_matrix(boxes[:, k], (12, 12))
        close(crops[:, k], geometry.warp(images, matrix, (12, 12)))


def test_the_diameter_uses_whichever_diagonals_are_known():
    pose, known = torch.zeros(4, 14, 2), torch.ones(4, 14, dtype=torch.bool)
    pose[:3, LSP.index("left_shoulder"), 1], pose[:3, LSP.index("right_shoulder"), 1] = 30, 50
    known[1:3, LSP.index("right_hip")] = known[2, LSP.index("left_hip")] = False
    close(cascade.diameter(pose, known, LSP, 100), [40, 50, 28, 16])
    upper = torch.zeros(1, 10, 2).index_fill(1, torch.tensor(BUFFY.index("pelvis")), 30.0)
    close(cascade.diameter(upper, known[:1, :10], BUFFY, 100), [30 * 2**0.5])


class SeesTheBlob(nn.Module):
    """An ideal refiner, which gives the one blob's place as its answer for every joint."""

    def forward(self, crops):
        self.batches = [*getattr(self, "batches", []), len(crops)]
        return Centroids.forward(self, crops[:, :1]).expand(-1, 14, -1)


def test_an_ideal_refiner_lands_on_the_joint_and_has_no_loss():
    """So the crop, the step and the training target all agree, and no centre is added twice."""
    refiner = Refiner(cascade_config("quick"))
    refiner.network = SeesTheBlob()
    spot = torch.tensor([[83.3, 41.6], [30.2, 70.9]])
    images, truth = blobs(spot, (128, 128), 1.5)[:, None], spot[:, None].expand(2, 14, 2)
    close(refiner(images, truth + 12 * torch.rand(2, 14, 2) - 6), truth, 0.05)
    assert refiner.network.batches == [28]  # every joint of everybody, in one call
    refiner.mean, refiner.deviation = torch.full((14, 2), 3.0), torch.ones(14, 2)
    assert refiner.loss(images, truth, ALL) < 1e-4
    refiner.network.forward = lambda crops: torch.zeros(len(crops), 14, 2)
    assert refiner.loss(images, truth, ALL) > 0.1


@pytest.mark.parametrize("part", ["first", "refiners.0"])
def test_an_unlabelled_joint_changes_no_loss_or_gradient(part):
    model = tiny_cascade().get_submodule(part)
    side = model.config.input_size
    images, xy, labelled = torch.rand(2, 3, side, side), side * torch.rand(2, 14, 2), ALL.clone()
    labelled[0, LSP.indices(["left_shoulder", "left_wrist"])] = False
    results = []
    for junk in (5.0, torch.nan):
        torch.manual_seed(0)
        loss = model.loss(images, xy.where(labelled[..., None], junk), labelled)
        results.append([loss, *torch.autograd.grad(loss, list(model.parameters()))])
    assert all(map(torch.equal, *results)) and results[0][1].abs().sum() > 0


def test_stages_are_trained_in_turn_and_each_lowers_the_error(people):
    few, config = people[:4].with_skeleton(LSP), tiny_cascade().config
    first = DeepPose(config.first)
    fit(first, few, Schedule(25, 4, rate=0.005), STILL, **QUIET)
    model = as_cascade(first, config)
    before = metrics.errors(*locate_people(model, few))
    kept = {key: value.clone() for key, value in first.state_dict().items()}
    add_stage(model, few)
    close(
        (model.refiners[0].mean.square() + model.refiners[0].deviation.square()).sum(-1),
        before.square().mean(0),
        0.01,
    )
    fit(model, few, Schedule(100, 4, rate=0.01), STILL, **QUIET)
    assert all(torch.equal(kept[key], value) for key, value in first.state_dict().items())
    assert metrics.errors(*locate_people(model, few)).mean() < 0.7 * before.mean()
    assert model.config.stages == 2


def test_a_refiners_batch_has_as_many_pixels_as_the_first_stages():
    schedule = refining(Schedule(100, 128), cascade_config("paper"))
    assert (schedule.steps, schedule.batch_size) == (50, 9)  # 126 crops
    assert refining(Schedule(100), cascade_config("paper", stages=2)).seed != schedule.seed


def test_fitting_a_whole_cascade_changes_only_its_last_stage(people):
    model = tiny_cascade(stages=3)
    before = {key: value.clone() for key, value in model.state_dict().items()}
    fit(model, people[:2], Schedule(2, 2, weight_decay=1), **QUIET)
    changed = [key for key, value in model.state_dict().items() if not value.equal(before[key])]
    assert changed and all(key.startswith("refiners.1.") for key in changed)


def test_a_cascade_round_trips_and_can_be_cut_short(tmp_path):
    model, images = tiny_cascade(stages=3).eval(), torch.rand(2, 3, 64, 64)
    weights.save_model(model, tmp_path / "a.safetensors")
    loaded = weights.load_model(tmp_path / "a.safetensors")
    assert loaded.config == model.config
    close(loaded(images), model(images), 0.05)
    close(cascade.first_stages(model, 2).locate(images, flip=False)[0], model(images)[1])
    assert len(model(images)) == 3 and not torch.equal(model(images)[1], model(images)[2])
    with pytest.raises(CourseError, match="1 to 3, not 4"):
        cascade.first_stages(model, 4)


def test_the_papers_optimiser_and_layers_train(people):
    config = replace(deeppose_config("paper"), input_size=64, hidden=(16, 16), dropout=0)
    schedule = Schedule(6, 2, "adagrad", 5e-4, weight_decay=0, warmup=0, final=1)
    losses = fit(DeepPose(config), people[:2], schedule, STILL, **QUIET).losses
    assert losses == sorted(set(losses), reverse=True)


def test_depthwise_layers_that_train_on_a_cpu_keep_float32_and_their_answer():
    plain = torch.nn.Conv2d(4, 4, 5, 2, 2, groups=4, bias=False)
    layer, x = Depthwise(plain), torch.rand(2, 4, 9, 11)
    with torch.autocast("cpu", torch.bfloat16):
        training = layer(x)
        frozen = layer.requires_grad_(False)(x)
    assert torch.equal(training, plain(x)) and frozen.dtype == torch.bfloat16
