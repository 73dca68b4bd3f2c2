import math

import pytest
import torch

from course_lib import geometry
from course_lib.errors import CourseError
from course_lib.heatmaps import cross_entropy, decode, encode, squared_error
from tests.helpers import close

SIZE = (24, 16)


def everything(xy):
    return torch.ones(xy.shape[:-1], dtype=torch.bool)


def test_a_target_peaks_at_one():
    (target,) = encode(torch.tensor([[20.0, 3]]), torch.tensor([True]), SIZE)
    assert target.shape == (16, 24)
    close(target[[3, 3, 4, 5], [20, 21, 21, 20]], [math.exp(-d / 2) for d in (0, 1, 2, 4)])


@pytest.mark.parametrize(("method", "worst"), [("argmax", 0.5), ("quarter", 0.25), ("parabola", 0)])
def test_decoding_has_no_bias_through_crops_and_rotations(method, worst):
    boxes = torch.tensor([200.0, 150, 90, 60]) * (1 + torch.rand(400, 1))
    matrix = geometry.crop_matrix(boxes, (96, 64), 360 * torch.rand(400))
    xy = boxes[:, None, :2] + 30 * (torch.rand(400, 10, 2) - 0.5)
    cells = geometry.rescale(geometry.transform(xy, matrix), 1 / 4)
    found, _ = decode(encode(cells, everything(cells), SIZE), method)
    assert (found - cells).abs().max() <= worst + 1e-3
    assert (found - cells).mean((0, 1)).abs().max() < 0.02
    back = geometry.transform(geometry.rescale(found, 4), geometry.invert(matrix))
    assert (back - xy).mean((0, 1)).abs().max() < 0.1


def test_the_parabola_is_exact_at_the_border():
    xy = torch.tensor([[-0.4, 0.3], [23.3, 15.4], [0.2, 14.8]])
    close(decode(encode(xy, everything(xy), SIZE))[0], xy)


@pytest.mark.parametrize("value", [0.0, -1.0, 0.3])
def test_a_flat_map_decodes_to_a_point_on_it(value):
    xy, height = decode(torch.full((1, 16, 24), value))
    assert xy.abs().max() <= 0.5 and height == value


def test_an_unknown_decoding_is_refused():
    with pytest.raises(CourseError, match="argmax, quarter or parabola"):
        decode(torch.zeros(1, 4, 4), "soft")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_finite_and_matches_float32(dtype):
    logits = (3e4 * torch.randn(2, 3, 16, 24).clamp(-2, 2)).to(dtype)
    xy = 15 * torch.rand(2, 3, 2)
    target, mask = encode(xy, everything(xy), SIZE), everything(xy)
    for compute in (
        lambda maps: cross_entropy(maps, target, mask),
        lambda maps: squared_error(maps, target),
        lambda maps: decode(maps)[0],
    ):
        with torch.autocast("cpu", torch.bfloat16):
            result = compute(logits)
        assert result.isfinite().all() and torch.equal(result, compute(logits.float()))


def test_loss_values_by_hand():
    xy, mask = torch.tensor([[8.0, 8], [500, 8]]), torch.tensor([True, True])
    target = encode(xy, mask, (64, 64))
    close(squared_error(torch.zeros(64, 64), target[0]), math.pi / 64**2, 1e-6)
    flat = torch.zeros(2, 64, 64, requires_grad=True)
    loss = cross_entropy(flat, target, mask)
    close(loss, math.log(64 * 64))
    loss.backward()
    assert flat.grad[0, 8, 8] < -0.05
    assert flat.grad[1].abs().max() < 1e-8  # flat is the right answer for a joint outside the crop
    assert cross_entropy(flat, target, ~mask) == 0
