"""Two ways to get more from trained image chains: beam search, and an ensemble of two scales."""

from dataclasses import dataclass
from typing import Any, NoReturn

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.discs import best_places, spatial_softmax
from course_lib.errors import CourseError
from course_lib.geometry import mirror_joints, rescale
from course_lib.models.chained import ChainConfig, ChainedPose, read_maps
from course_lib.skeletons import Skeleton


@torch.no_grad()
def beam_search(model: Any, images: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The likeliest pose [B, K, 2] that a beam finds, and each joint's chance [B, K] on the way.

    Each of the `width` best partial poses offers its `width` best places for the next joint.
    """
    chain, B = model.chain, len(images)
    hidden = model.encoder(images)  # one row for each picture and partial pose
    told: list[Tensor] = []
    cells, chances = images.new_zeros(B, 0, 2), images.new_zeros(B, 0)
    for t in range(len(chain.rows)):
        hidden, logits = chain.step(t, hidden, told)
        places, masses = best_places(spatial_softmax(logits), width, model.config.radius)
        totals = (chances.log().sum(-1, keepdim=True) + masses.log()).view(B, -1)
        offers = totals.shape[1] * torch.arange(B, device=images.device)[:, None]
        kept = (offers + totals.topk(width).indices).flatten()  # best first, for each picture
        parent, place = kept // width, places.flatten(0, 1)[kept, None]
        hidden, told = hidden[parent], [earlier[parent] for earlier in told]
        cells = torch.cat([cells[parent], place], 1)
        chances = torch.cat([chances[parent], masses.flatten()[kept, None]], 1)
        told += [chain.embed(place, hidden)] if chain.embed else []
    steps = [chain.rows.index(row) for row in range(len(chain.rows))]  # back to skeleton order
    zoom = images.shape[-1] / logits.shape[-1]
    return rescale(cells[::width, steps], zoom), chances[::width, steps]


class Beam(nn.Module):
    """A chain that is decoded by beam search, for `evaluate` and `predict`."""

    def __init__(self, model: Any, width: int) -> None:
        super().__init__()
        if type(model.config) is not ChainConfig or width < 1:
            raise CourseError("Beam search needs an image chain, and a width of at least 1.")
        self.model, self.config, self.width = model, model.config, width

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        """With `flip`, the mirrored picture is searched too, and the likelier pose is kept."""
        xy, chances = beam_search(self.model, images, self.width)
        if flip:
            mirrored, other = beam_search(self.model, images.flip(-1), self.width)
            mirrored, other = mirror_joints(mirrored, other, images.shape[-1], self.config.skeleton)
            better = other.log().sum(-1, keepdim=True) > chances.log().sum(-1, keepdim=True)
            xy, chances = mirrored.where(better[..., None], xy), other.where(better, chances)
        return xy, chances


@dataclass(frozen=True)
class EnsembleConfig:
    fine: ChainConfig
    coarse: ChainConfig

    @property
    def skeleton(self) -> Skeleton:
        return self.fine.skeleton

    @property
    def input_size(self) -> int:
        return self.fine.input_size


class Ensemble(nn.Module):
    """Two chains see one crop at two sizes. Their logits are averaged on the finer one's grid."""

    def __init__(self, config: EnsembleConfig) -> None:
        super().__init__()
        self.config = config
        self.fine, self.coarse = ChainedPose(config.fine), ChainedPose(config.coarse)

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        side = self.config.coarse.input_size
        small = F.interpolate(images, (side, side), mode="bilinear", antialias=True)
        fine, coarse = self.fine.logits(images, flip), self.coarse.logits(small, flip)
        logits = (fine + F.interpolate(coarse, fine.shape[-2:], mode="bilinear")) / 2
        return read_maps(logits, images.shape[-1], self.config.fine.radius)

    def loss(self, *batch: Tensor) -> NoReturn:
        raise CourseError("An ensemble is not trained. Fit each chain, and then call `ensemble`.")


def ensemble(one: Any, other: Any) -> Ensemble:
    """Two trained image chains, in either order, as one model that can be saved and scored."""
    kinds = {type(model.config) for model in (one, other)}
    if kinds != {ChainConfig} or one.config.skeleton != other.config.skeleton:
        raise CourseError("An ensemble needs two image chains with the same skeleton.")
    coarse, fine = sorted([one, other], key=lambda model: model.config.input_size)
    with torch.device("meta"):  # these members are replaced at once, so give them no weights
        both = Ensemble(EnsembleConfig(fine.config, coarse.config))
    both.fine, both.coarse = fine, coarse
    return both.eval()
