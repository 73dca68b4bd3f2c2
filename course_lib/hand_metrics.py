"""How good is a hand? 3D PCK, the area under its curve, and 2D scores that need no torso.

Predictions and truth are [N, 21, D], and `labelled` is [N, 21]. 3D is in millimetres. As in
`metrics`, counts are pooled over all hands, and a NaN prediction is a miss.
"""

import torch
from torch import Tensor

from course_lib import geometry, metrics
from course_lib.boxes import area
from course_lib.hands import MIDDLE_TIP, ROOT, WRIST, in_palms, palm_length
from course_lib.metrics import Tally, errors

#: The hand paper's sigmas are not published. COCO's for the eyes stands in, at every joint.
SIGMAS = torch.full((21,), 0.025)


def match_root_and_palm(predicted: Tensor, truth: Tensor) -> Tensor:
    """Each prediction with the truth's root and length of palm, which no picture gives away."""
    return in_palms(predicted) * palm_length(truth) + truth[..., ROOT, None, :]


def match_centre_and_radius(predicted: Tensor, truth: Tensor, labelled: Tensor) -> Tensor:
    """The same for truth that has only fingertips. With fewer than two, the result is NaN."""

    def mean(values: Tensor) -> Tensor:
        total = torch.where(labelled[..., None], values, 0.0).sum(-2, keepdim=True)
        return total / labelled.sum(-1)[..., None, None]

    p, g = predicted - mean(predicted), truth - mean(truth)
    return p * mean(g.norm(dim=-1, keepdim=True)) / mean(p.norm(dim=-1, keepdim=True)) + mean(truth)


def pck_3d(predicted: Tensor, truth: Tensor, labelled: Tensor, millimetres: float) -> Tally:
    """Absolute 3D PCK: the joints that are within so many `millimetres`."""
    return Tally(errors(predicted, truth) <= millimetres, labelled)


def relative_pck_3d(
    predicted: Tensor, truth: Tensor, labelled: Tensor, alpha: float = 0.1
) -> Tally:
    """Those within `alpha` times the distance from the palm's centre to the middle fingertip.

    The palm's centre is halfway from the wrist to the middle finger's knuckle.
    """
    reach = errors((truth[:, WRIST] + truth[:, ROOT]) / 2, truth[:, MIDDLE_TIP])
    known = labelled[:, [WRIST, ROOT, MIDDLE_TIP]].all(-1)
    return metrics.pck(predicted, truth, labelled, torch.where(known, reach, torch.nan), alpha)


def auc(
    predicted: Tensor,
    truth: Tensor,
    labelled: Tensor,
    low: float = 20.0,
    high: float = 50.0,
    steps: int = 10,
) -> float:
    """The mean height, in percent, of the 3D PCK curve from `low` to `high` mm, by trapezoids."""
    thresholds = torch.linspace(low, high, steps + 1)
    curve = [pck_3d(predicted, truth, labelled, t).percent() for t in thresholds.tolist()]
    return float(torch.trapezoid(torch.tensor(curve), thresholds) / (high - low))


def pck_2d(predicted: Tensor, truth: Tensor, labelled: Tensor, alpha: float = 0.1) -> Tally:
    """PCK with the longer side of the tight box round the true joints as the yardstick."""
    side = geometry.box_around(truth, labelled)[:, 2:].amax(-1)
    return metrics.pck(predicted, truth, labelled, side, alpha)


def hand_oks(predicted: Tensor, truth: Tensor, labelled: Tensor, sigmas: Tensor) -> Tensor:
    """OKS [N] as the hand paper takes it, with the tight box's area as the scale."""
    tight = geometry.box_around(truth, labelled)
    return metrics.oks(predicted, truth, labelled, area(tight), sigmas)
