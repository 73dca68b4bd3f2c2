"""How good is a 2D pose? PCK, PDJ, PCKh, PCP and OKS, and in a video, jitter.

Predictions and truth are [N, K, 2] in the same pixels, and `labelled` is [N, K]. A labelled joint
counts even if it is hidden; an unlabelled one never counts, whatever its coordinates. A NaN
prediction ("nobody found") is a miss. An error exactly on the threshold is a hit.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.geometry import box_around
from course_lib.skeletons import LIMBS, Skeleton

TORSO = ("left_shoulder", "right_hip")
BOX_PCK = "PCK@0.1 of the box"
OTHER_TORSOS = {"flic": ("right_shoulder", "left_hip"), "buffy": ("thorax", "pelvis")}
#: Which columns of `pcp`'s tally, by default, are the right and the left limb of each kind
LIMB_KINDS = {"upper arm": (0, 1), "forearm": (2, 3), "thigh": (4, 5), "shin": (6, 7)}
#: How much COCO's annotators disagree about each joint, as a fraction of the person's size.
COCO_SIGMAS = {
    "nose": 0.026,
    "eye": 0.025,
    "ear": 0.035,
    "shoulder": 0.079,
    "elbow": 0.072,
    "wrist": 0.062,
    "hip": 0.107,
    "knee": 0.087,
    "ankle": 0.089,
}


def part_name(joint: str) -> str:
    """A joint's name without its side."""
    return joint.removeprefix("left_").removeprefix("right_")


@dataclass(frozen=True)
class Tally:
    """Which joints or limbs were `correct` [N, K], out of those that are `counted` [N, K]."""

    correct: Tensor
    counted: Tensor

    def per_column(self) -> Tensor:
        """The percentage [K] correct for each joint or limb; NaN where none counted."""
        return 100 * (self.correct & self.counted).sum(0) / self.counted.sum(0)

    def percent(self, columns: Iterable[int] | None = None) -> float:
        """The percentage correct, with counts pooled over all people and the chosen columns."""
        chosen = slice(None) if columns is None else list(columns)
        hits = (self.correct & self.counted)[:, chosen].sum()
        return float(100 * hits.double() / self.counted[:, chosen].sum())


def errors(predicted: Tensor, truth: Tensor) -> Tensor:
    """The distance [..., K] from each prediction to the truth."""
    if predicted.shape != truth.shape:
        raise CourseError(
            f"Predictions of shape {tuple(predicted.shape)} do not match truth of shape "
            f"{tuple(truth.shape)}. Are they in the same skeleton?"
        )
    return (predicted - truth).norm(dim=-1)


def torso_size(truth: Tensor, labelled: Tensor, skeleton: Skeleton) -> Tensor:
    """The distance [N] from left shoulder to right hip; NaN if either is unlabelled.

    FLIC's custom is the other diagonal, and Buffy, which has no hips, uses its torso stick.
    """
    shoulder, hip = skeleton.indices(OTHER_TORSOS.get(skeleton.name, TORSO))
    size = errors(truth[:, shoulder], truth[:, hip])
    return torch.where(labelled[:, shoulder] & labelled[:, hip], size, torch.nan)


def box_pck(predicted: Tensor, truth: Tensor, labelled: Tensor) -> Tally:
    """PCK for any skeleton: within a tenth of the longer side of the box round the true joints."""
    return pck(predicted, truth, labelled, box_around(truth, labelled)[:, 2:].amax(-1), 0.1)


def head_size(head_box: Tensor) -> Tensor:
    """MPII's yardstick [...]: 0.6 of the diagonal of the annotated head box [..., 4]."""
    return 0.6 * head_box[..., 2:].norm(dim=-1)


def pck(
    predicted: Tensor, truth: Tensor, labelled: Tensor, yardstick: Tensor, alpha: float = 0.2
) -> Tally:
    """Percentage of correct keypoints: those within `alpha` times each person's yardstick [N].

    A person whose yardstick is zero or unknown (NaN) cannot be scored, and is left out.
    """
    correct = errors(predicted, truth) <= alpha * yardstick[:, None]
    return Tally(correct, labelled & (yardstick > 0)[:, None])


def pckh(
    predicted: Tensor, truth: Tensor, labelled: Tensor, head_box: Tensor, alpha: float = 0.5
) -> Tally:
    """PCK with the size of the head box [N, 4] as the yardstick."""
    return pck(predicted, truth, labelled, head_size(head_box), alpha)


def pdj(
    predicted: Tensor, truth: Tensor, labelled: Tensor, skeleton: Skeleton, alphas: Sequence[float]
) -> list[Tally]:
    """Percentage of detected joints: torso PCK at each of several thresholds, to plot a curve."""
    torso = torso_size(truth, labelled, skeleton)
    return [pck(predicted, truth, labelled, torso, alpha) for alpha in alphas]


def pcp(
    predicted: Tensor,
    truth: Tensor,
    labelled: Tensor,
    skeleton: Skeleton,
    limbs: Sequence[tuple[str, str]] = LIMBS,
    strict: bool = True,
    alpha: float = 0.5,
) -> Tally:
    """Percentage of correct parts, with one column for each of `limbs`.

    A limb is correct if the error at both ends (strict), or the mean of the two (loose), is within
    `alpha` times its true length. A limb of zero length is left out.
    """
    ends = torch.tensor([skeleton.indices(limb) for limb in limbs])  # [L, 2]
    length = errors(truth[:, ends[:, 0]], truth[:, ends[:, 1]])  # [N, L]
    at_ends = errors(predicted, truth)[:, ends]  # [N, L, 2]
    error = at_ends.amax(-1) if strict else at_ends.mean(-1)
    return Tally(error <= alpha * length, labelled[:, ends].all(-1) & (length > 0))


def jitter(
    predicted: Tensor, truth: Tensor, labelled: Tensor, yardstick: Tensor, frame: Tensor
) -> float:
    """How far a joint moves between frames, beyond its true motion, in percent of the yardstick.

    It is the mean over all joints that are labelled in two rows whose `frame` [N] follows on.
    """
    unexplained = errors(predicted.diff(dim=0), truth.diff(dim=0)) / yardstick[1:, None]
    follows = (frame.diff() == 1) & (yardstick[1:] > 0)
    return 100 * float(unexplained[labelled[1:] & labelled[:-1] & follows[:, None]].mean())


def coco_sigmas(skeleton: Skeleton) -> Tensor:
    """COCO's sigma [K] for each joint of a skeleton that has only joints which COCO labels."""
    unknown = [joint for joint in skeleton.joints if part_name(joint) not in COCO_SIGMAS]
    if unknown:
        raise CourseError(f"COCO publishes no sigma for {', '.join(unknown)}.")
    return torch.tensor([COCO_SIGMAS[part_name(joint)] for joint in skeleton.joints])


def oks(predicted: Tensor, truth: Tensor, labelled: Tensor, area: Tensor, sigmas: Tensor) -> Tensor:
    """Object keypoint similarity [N], from 0 to 1, given each person's area [N] in pixels².

    It is NaN for a person with no labelled joint or no area.
    """
    spread = 2 * area[:, None] * (2 * sigmas) ** 2
    similarity = torch.exp(-(errors(predicted, truth) ** 2) / spread).nan_to_num(0.0)
    counted = labelled & (area > 0)[:, None]
    return (similarity * counted).sum(-1) / counted.sum(-1)
