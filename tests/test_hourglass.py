from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F

from course_lib import geometry
from course_lib.errors import CourseError
from course_lib.heatmaps import encode
from course_lib.models import hourglass
from course_lib.models.hourglass import StackedHourglass, hourglass_config
from course_lib.skeletons import Skeleton
from tests.helpers import blobs, centroids, close, tiny_model

LOSSES = ["squared_error", "cross_entropy"]


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_parameter_counts_are_the_papers():
    with torch.device("meta"):
        assert count(hourglass.Residual(256, 256)) == 214_528
        assert count(hourglass.paper_stem(256)) == 352_640
        counts = [
            count(StackedHourglass(hourglass_config("paper", stacks=n))) for n in (1, 2, 4, 8)
        ]
        assert count(StackedHourglass(hourglass_config("paper"))) == 25_434_112
    assert counts == [3_426_448, 6_570_400, 12_858_304, 25_434_112]


@pytest.mark.parametrize("size", ["quick", "course", "paper"])
def test_every_size_maps_a_non_square_image_and_trains_every_layer(size):
    model = StackedHourglass(hourglass_config(size))
    joints, images = len(model.config.skeleton), torch.rand(2, 3, 64, 128)
    outputs = model(images)
    assert outputs.shape == (model.config.stacks, 2, joints, 16, 32)
    xy, labelled = 60 * torch.rand(2, joints, 2), torch.ones(2, joints, dtype=torch.bool)
    hourglass.stacked_loss(outputs, xy, labelled, model.config).backward()
    assert all(p.grad is not None for p in model.parameters())


def test_a_size_that_pooling_would_round_is_refused_with_ones_that_work():
    with pytest.raises(CourseError, match="such as 64 or 128, not 96"):
        StackedHourglass(hourglass_config("paper", input_size=96))
    with pytest.raises(CourseError, match="not 36"):
        tiny_model()(torch.zeros(1, 3, 32, 36))


def test_the_flip_test_needs_no_shift():
    """An ideal network sees the same joints plain, mirrored and averaged."""
    skeleton = Skeleton("three", ("left_hand", "right_hand", "nose"), ())

    class Ideal(SimpleNamespace):
        def __call__(self, images):
            xy = centroids(images)
            if xy[0, 0, 0] > xy[0, 1, 0]:  # in the mirror, the red hand is the right one
                xy = geometry.swap_sides(xy, skeleton, -2)
            return encode(geometry.rescale(xy, 1 / 4), torch.ones(1, 3) > 0, (24, 16))[None]

    model = Ideal(config=hourglass_config("paper", skeleton=skeleton, decoding="parabola"))
    xy = torch.tensor([[20.3, 41.7], [70.9, 22.2], [50.5, 15.1]])
    for flip in (False, True):
        found, score = hourglass.locate_joints(model, blobs(xy, (96, 64))[None], flip)
        close(found[0], xy, 0.05)
        assert score.min() > 0.75


@pytest.mark.parametrize("loss", LOSSES)
def test_an_unlabelled_joint_changes_no_loss_or_gradient(loss):
    model, images = tiny_model(loss=loss), torch.rand(2, 3, 32, 32)
    xy, labelled = 30 * torch.rand(2, 14, 2), torch.rand(2, 14) < 0.7

    def result(joints):
        value = model.loss(images, joints, labelled)
        return value, *torch.autograd.grad(value, model.heads[0].weight)

    for junk in (0, torch.nan):
        spoilt = result(torch.where(labelled[..., None], xy, junk))
        assert all(map(torch.equal, spoilt, result(xy)))
    assert result(xy + 3)[0] != result(xy)[0]


def test_the_papers_loss_trains_unlabelled_maps_to_zero_and_sums_stacks():
    outputs, nothing = torch.rand(3, 1, 16, 8, 8), torch.zeros(1, 16, dtype=torch.bool)
    loss = hourglass.stacked_loss(
        outputs, torch.zeros(1, 16, 2), nothing, hourglass_config("paper")
    )
    close(loss, 3 * F.mse_loss(outputs, 0 * outputs))


def test_a_later_stack_sees_the_earlier_heatmaps():
    model, images = tiny_model(stacks=2).eval(), torch.rand(1, 3, 32, 32)
    (gradient,) = torch.autograd.grad(model(images)[1].sum(), model.heads[0].weight)
    assert gradient.abs().sum() > 0


def test_the_frozen_layers_stay_frozen_in_training_mode():
    stem = hourglass.MobileStem(hourglass.hourglass_config("fast", channels=16), pretrained=False)
    stem.freeze()
    stem.train()
    before = {key: value.clone() for key, value in stem.early.state_dict().items()}
    stem(torch.rand(2, 3, 32, 32))
    assert all(torch.equal(before[key], value) for key, value in stem.early.state_dict().items())
