"""Lesson 08: lifting 2D to 3D."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, tensor

from course_lib import cameras, space
from course_lib.models import lifter
from course_lib.teaching.checks import Case, Exercise


def _any_turn(*shape: int) -> Tensor:
    a, b = 6 * torch.rand(2, *shape)
    return cameras.turn_about("x", a) @ cameras.turn_about("y", b)


def _world_to_camera() -> Iterator[Case]:
    looking_along_minus_x = tensor([[0.0, 0, -1], [0, -1, 0], [-1, 0, 0]])
    rolled = tensor([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])
    yield Case(
        "the point (0, 1500, -500), from a camera at (5000, 1000, 0) that looks along -x",
        lambda f: f(tensor([[0.0, 1500, -500]]), looking_along_minus_x, tensor([5000.0, 1000, 0])),
        [[500, -500, 5000]],
        {
            "Subtract the eye first, and then turn.": [[-4500, -2500, 0]],
            "The eye was added. It is the point minus the eye.": [[500, -2500, -5000]],
        },
    )
    yield Case(
        "the point (1, 2, 3), from the origin, when the camera's axes are the world's y, z and x",
        lambda f: f(tensor([[1.0, 2, 3]]), rolled, torch.zeros(3)),
        [[2, 3, 1]],
        {"That turns the wrong way. With points as rows, multiply by the transpose.": [[3, 1, 2]]},
    )
    seen, rotation, eye = torch.randn(4, 5, 3), _any_turn(4), torch.randn(4, 3)
    yield Case(
        "four poses, each with its own camera",
        lambda f: f(cameras.camera_to_world(seen, rotation, eye), rotation, eye),
        seen,
        hint="The eye needs a joint axis, and .mT transposes only the last two.",
    )


def _project() -> Iterator[Case]:
    intrinsics = tensor([[1000.0, 0, 500], [0, 1000, 400], [0, 0, 1]])
    point = tensor([[500.0, -250, 2500]])
    yield Case(
        "the point (500, -250, 2500), with a focal length of 1000 and the centre at (500, 400)",
        lambda f: f(point, intrinsics),
        [[700, 300]],
        {
            "Nothing was divided by its depth.": [[500_500, -249_600]],
            "Those are on the plane z = 1. Apply the intrinsics.": [[0.2, -0.1]],
            "Divide by the depth before you apply the intrinsics.": [[200.2, -99.84]],
        },
    )
    yield Case(
        "the same through a lens with k1 = -0.2",
        lambda f: f(point, intrinsics, tensor([-0.2, 0, 0, 0, 0])),
        [[698, 301]],
        {"The distortion was ignored.": [[700, 300]]},
        hint="A lens acts on the plane z = 1, before the intrinsics.",
    )
    depths = 1 + torch.rand(3, 6, 1)
    yield Case(
        "a batch of points that all lie on that one's ray",
        lambda f: f(point * depths, intrinsics),
        tensor([700, 300]).expand(3, 6, 2),
        hint="xyz[..., 2:] keeps the last axis, so that it broadcasts.",
    )


def _standardizer() -> Iterator[Case]:
    def fitted(network: Any, values: Tensor) -> Any:
        standardizer = network(values.shape[1])
        standardizer.fit(values)
        return standardizer

    values = tensor([[400.0, 10], [500, 20], [600, 30]])
    yield Case(
        "(700, 15), after learning from (400, 10), (500, 20) and (600, 30)",
        lambda network: fitted(network, values)(tensor([[700.0, 15]])),
        [[2, -0.5]],
        {
            "Nothing was stored. Write into self.mean and self.deviation.": [[700, 15]],
            "That divides by N. Use Tensor.std as it comes, with N - 1.": [[6**0.5, -(6**0.5) / 4]],
            "That divides by the variance.": [[0.02, -0.05]],
        },
        hint="Each column has its own mean and deviation. Use Tensor.std as it comes.",
    )
    flat = torch.stack([499.5 + 1e-4 * torch.randn(3), values[:, 0]], 1)
    yield Case(
        "502.5, in a column that was always about 499.5, beside one with a deviation of 100",
        lambda network: fitted(network, flat)(tensor([[502.5, 0]]))[0, 0],
        0.03,
        {"A deviation of 1 makes 3 pixels of noise look like a rare event.": 3},
        hint="Where a deviation is under a thousandth of the largest, use the largest instead.",
    )


def _limit_norm() -> Iterator[Case]:
    yield Case(
        "the rows (3, 0) and (0, 4)",
        lambda f: f(tensor([[3.0, 0], [0, 4]])),
        [[0.6, 0], [0, 0.8]],
        {
            "That limits each row. Take one norm of the whole matrix.": torch.eye(2),
            "That divides by the sum of the squares. Take its root.": [[0.12, 0], [0, 0.16]],
        },
    )
    small = 0.1 * torch.rand(3, 4) + 0.01
    yield Case(
        "a matrix whose norm is already below 1",
        lambda f: f(small.clone()),
        small,
        {"A small matrix must not be enlarged.": small / small.norm()},
    )

    def gradient(limit: Any) -> Tensor:
        weight = tensor([[3.0, 4]], requires_grad=True)
        return torch.autograd.grad(limit(weight)[0, 0], weight)[0]

    yield Case(
        "the gradient of the first entry of (3, 4)",
        gradient,
        [[0.128, -0.096]],
        {"The gradient must flow through the norm too. Keep it a tensor.": [[0.2, 0]]},
    )


def _residual_network() -> Iterator[Case]:
    def with_known_parts(network: Any, x: Tensor, residual: bool) -> Tensor:
        model = network(1, 1, lifter.Layers(width=1, residual=residual))
        for part, factor in zip(
            (model.first, *model.blocks, model.last), (2, 3, 5, 7), strict=True
        ):
            part.forward = lambda x, factor=factor: factor * x
        return model(x)

    one = torch.ones(1, 1)
    yield Case(
        "x = 1, when `first` multiplies by 2, the blocks by 3 and 5, and `last` by 7",
        lambda network: with_known_parts(network, one, True),
        [[2 * 4 * 6 * 7]],
        {
            "Each block's input must be added to its output.": [[210]],
            "That is one skip round both blocks. Each has its own.": [[224]],
            "`last` was not applied.": [[48]],
        },
    )
    x = torch.rand(3, 1)
    yield Case(
        "a batch, with residual=False",
        lambda network: with_known_parts(network, x, False),
        210 * x,
        {"self.residual was ignored.": 336 * x},
    )


def _procrustes() -> Iterator[Case]:
    star = torch.cat([torch.diag(tensor([3.0, 2, 1])), -torch.diag(tensor([3.0, 2, 1]))])
    yield Case(
        "a star of six points that is twice too large, and 5 off along each axis",
        lambda f: f(2 * star + 5, star + 1),
        star + 1,
        {"The size was not fitted.": 2 * star + 1, "Add the truth's centroid at the end.": star},
    )
    truth = torch.randn(4, 17, 3)
    moved = (0.5 + torch.rand(4, 1, 1)) * truth @ _any_turn(4) + torch.randn(4, 1, 3)
    yield Case(
        "four poses, each turned, resized and moved at random",
        lambda f: f(moved, truth),
        truth,
        hint="torch.linalg.svd gives V already transposed. Each pose has its own scale.",
    )
    mirrored = star * tensor([1, 1, -1])
    yield Case(
        "that star's mirror image",
        lambda f: f(mirrored, star),
        mirrored * 12 / 14,
        {
            "It was mirrored back, which is not allowed. Check the determinant.": star,
            "The scale needs the flipped sign too.": mirrored,
            "The scale has the flipped sign, but the rotation needs it too.": star * 12 / 14,
        },
    )
    yield Case(
        "a pose whose joints all coincide",
        lambda f: f(torch.ones(6, 3), star + 1),
        torch.ones(6, 3),
        hint="Its size is zero, so clamp the divisor.",
    )


def _on_the_ray() -> Iterator[Case]:
    yield Case(
        "a ray straight ahead, and a bone of 5 from a parent at (3, 0, 20)",
        lambda f: f(tensor([0.0, 0, 1]), tensor([3.0, 0, 20]), tensor(5.0)),
        [[0, 0, 16], [0, 0, 24]],
        {
            "The nearer point comes first.": [[0, 0, 24], [0, 0, 16]],
            "Part of the bone's length is used up in reaching the ray.": [[0, 0, 15], [0, 0, 25]],
        },
    )
    ray = torch.nn.functional.normalize(torch.rand(4, 3) + 0.1, dim=-1)
    yield Case(
        "four slanting rays, each with its parent on it, 10 from the eye",
        lambda f: f(ray, 10 * ray, torch.full((4,), 2.0)),
        torch.stack([8 * ray, 12 * ray], 1),
    )


EXERCISES = [
    Exercise("world_to_camera", _world_to_camera, cameras.world_to_camera),
    Exercise("project", _project, cameras.project),
    Exercise("Standardizer", _standardizer, lifter.Standardizer),
    Exercise("limit_norm", _limit_norm, lifter.limit_norm),
    Exercise("ResidualNetwork", _residual_network, lifter.ResidualNetwork),
    Exercise("procrustes", _procrustes, space.procrustes),
    Exercise("on_the_ray", _on_the_ray),
]
