"""A skeleton as a graph, and the matrices that spread a signal along its bones."""

import torch
from torch import Tensor

from course_lib.skeletons import Skeleton


def adjacency(skeleton: Skeleton) -> Tensor:
    """The matrix A [K, K] that is 1 where a bone joins two joints. Its diagonal is 0."""
    matrix = torch.zeros(len(skeleton), len(skeleton))
    for a, b in map(skeleton.indices, skeleton.bones):
        matrix[a, b] = matrix[b, a] = 1
    return matrix


def normalized_adjacency(matrix: Tensor) -> Tensor:
    """Give each joint of A [K, K] a loop, and divide by the roots of both ends' new degrees."""
    looped = matrix + torch.eye(len(matrix))
    scale = looped.sum(-1).rsqrt()
    return scale[:, None] * looped * scale[None, :]


def laplacian(matrix: Tensor) -> Tensor:
    """I - D^(-1/2) A D^(-1/2) [K, K]. Its eigenvalues, from 0 to 2, are the graph's frequencies."""
    scale = matrix.sum(-1).rsqrt()
    return torch.eye(len(matrix)) - scale[:, None] * matrix * scale[None, :]


def chebyshev(matrix: Tensor, order: int) -> Tensor:
    """The polynomials T_0 ... T_order [order + 1, K, K] of L - I. T_n reaches n bones away."""
    identity = torch.eye(len(matrix))
    terms = [identity, laplacian(matrix) - identity]
    while len(terms) <= order:
        terms.append(2 * terms[1] @ terms[-1] - terms[-2])
    return torch.stack(terms[: order + 1])
