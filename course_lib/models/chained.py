"""Chained predictions over the joints of one picture (Gkioxari, Toshev and Jaitly, ECCV 2016).

Shapes: B images, K joints, C hidden channels, E channels for each location that is fed back. The
hidden grid is H × W, and the maps are four times as fine: h × w. Images are in 0..1.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.discs import best_place, discs, spatial_softmax
from course_lib.errors import CourseError, choose
from course_lib.geometry import rescale, size_of
from course_lib.heatmaps import cross_entropy, mirror_heatmaps
from course_lib.metrics import part_name
from course_lib.models.encoders import InceptionEncoder, MobileEncoder, six_layers
from course_lib.skeletons import LSP, MPII, Skeleton

ZOOM = 4  # cells of a map, each way, for each cell of the hidden grid
#: The body's parts, roughly from those that a heatmap model finds most often to least often
EASIEST_FIRST = (
    *("neck", "head_top", "head", "nose", "eye", "ear", "thorax", "pelvis"),
    *("shoulder", "hip", "knee", "ankle", "elbow", "wrist"),
)


@dataclass(frozen=True)
class ChainConfig:
    """The defaults are the paper's shallow model."""

    skeleton: Skeleton = MPII
    input_size: int = 256
    encoder: Literal["six-layer", "inception", "mobilenet"] = "six-layer"
    widths: tuple[int, ...] = (32, 64, 128, 128, 128)  # of the six-layer encoder, less its last
    channels: int = 64  # C
    embedding: int = 16  # E
    decoder: int = 32  # channels in the towers
    kernels: tuple[int, ...] = (2, 4, 6)  # of each tower's transposed convolutions
    radius: float = 1.5  # of the discs, in cells
    feedback: bool = True  # is a step told where the earlier joints were put?
    order: tuple[str, ...] = ()  # the joints' names; by default, easiest first
    final_truth: float = 0.5  # the chance of being fed the truth falls from 1 to this

    def __post_init__(self) -> None:
        if self.order and sorted(self.order) != sorted(self.skeleton.joints):
            raise CourseError(
                f"An order must name each joint once: {', '.join(self.skeleton.joints)}."
            )
        if not self.kernels or any(kernel < 2 or kernel % 2 for kernel in self.kernels):
            raise CourseError(f"A tower's kernels must be even, not {self.kernels}.")
        self.check_size(self.input_size)

    @property
    def rows(self) -> list[int]:
        """The skeleton's row that each step of the chain predicts."""
        rank = {part: i for i, part in enumerate(EASIEST_FIRST)}
        default = sorted(self.skeleton.joints, key=lambda j: rank.get(part_name(j), len(rank)))
        return self.skeleton.indices(self.order or default)

    def check_size(self, *sides: int) -> None:
        """Refuse a picture that is not square, or that the hidden grid would not cover evenly."""
        unit, least = {"inception": (1, 107), "mobilenet": (32, 32)}.get(self.encoder, (16, 32))
        if len(set(sides)) > 1 or sides[0] < least or sides[0] % unit:
            raise CourseError(
                f"The {self.encoder} encoder needs a square whose side is a multiple of {unit} "
                f"and at least {least}, not {' × '.join(map(str, sides))}."
            )


_NARROW = ChainConfig(LSP, embedding=4, decoder=12)
SIZES = {
    "quick": replace(_NARROW, input_size=64, widths=(16, 32, 64, 128, 128), channels=48),
    "course": replace(_NARROW, input_size=128, encoder="mobilenet", channels=48),
    "paper": ChainConfig(),
    "inception": ChainConfig(input_size=299, encoder="inception"),
}


def chain_config(size: str, **changes: Any) -> ChainConfig:
    """The configuration of size "quick", "course", "paper" or "inception", with any changes."""
    return replace(choose("size", size, SIZES), **changes)


def make_encoder(config: ChainConfig, pretrained: bool = False) -> nn.Module:
    """Images [B, 3, side, side] to the first hidden state [B, C, H, W]."""
    if config.encoder == "six-layer":
        return six_layers((*config.widths, config.channels))
    kinds = {"inception": InceptionEncoder, "mobilenet": MobileEncoder}
    return choose("encoder", config.encoder, kinds)(config.channels, pretrained)


class Tower(nn.Module):
    """Double the height and width, by the sum of transposed convolutions of several sizes."""

    def __init__(self, channels: int, kernels: tuple[int, ...]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.ConvTranspose2d(channels, channels, k, stride=2, padding=k // 2 - 1) for k in kernels
        )
        self.widest, self.norm = max(kernels), nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        # A convolution is linear in its kernel, so we add the kernels and convolve only once.
        branches: Any = self.branches
        padded = [F.pad(b.weight, [(self.widest - b.kernel_size[0]) // 2] * 4) for b in branches]
        kernel, bias = torch.stack(padded).sum(0), torch.stack([b.bias for b in branches]).sum(0)
        doubled = F.conv_transpose2d(x, kernel, bias, stride=2, padding=self.widest // 2 - 1)
        return self.norm(doubled).relu()  # [B, channels, 2H, 2W]


def deception(config: ChainConfig, maps: int = 1) -> nn.Sequential:
    """The decoder, from a hidden state [B, C, H, W] to logits [B, maps, 4H, 4W]."""
    return nn.Sequential(
        nn.Conv2d(config.channels, config.decoder, 1),
        Tower(config.decoder, config.kernels),
        Tower(config.decoder, config.kernels),
        nn.Conv2d(config.decoder, maps, 3, padding=1),
    )


class Embedding(nn.Module):
    """Draw locations [B, N, 2] as discs, and shrink them onto the hidden grid: [B, E, H, W].

    There are no biases, so a NaN location, which has no disc, adds nothing.
    """

    def __init__(self, locations: int, channels: int, radius: float) -> None:
        super().__init__()
        self.radius = radius
        self.first = nn.Conv2d(locations, channels, 4, stride=2, padding=1, bias=False)
        self.second = nn.Conv2d(channels, channels, 4, stride=2, padding=1, bias=False)
        for layer in (self.first, self.second):  # a disc is small, and must not start too faint
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, cells: Tensor, hidden: Tensor) -> Tensor:
        width, height = size_of(hidden)
        drawn = discs(cells, (ZOOM * width, ZOOM * height), self.radius)  # [B, N, h, w]
        return self.second(self.first(drawn).relu())


class ScheduledSampling(nn.Module):
    """Toss a coin for each location: is the truth fed back, or the model's own answer?"""

    chance: Tensor

    def __init__(self, final: float) -> None:
        super().__init__()
        self.final = final
        self.register_buffer("chance", torch.ones(()), persistent=False)

    def advance(self, done: float) -> None:
        """The trainer calls this before each step, with the share of the run that is over."""
        self.chance.fill_(1 + done * (self.final - 1))

    def forward(self, labelled: Tensor) -> Tensor:
        return torch.rand(labelled.shape, device=labelled.device) < self.chance


class JointChain(nn.Module):
    """One step for each joint, with weights of its own, told where the earlier joints were put."""

    def __init__(self, config: ChainConfig) -> None:
        super().__init__()
        self.config, self.rows, C = config, config.rows, config.channels
        E = config.embedding if config.feedback else 0
        self.embed = Embedding(1, E, config.radius) if E else None
        self.updates = nn.ModuleList()
        for t in range(len(self.rows)):
            self.updates.append(update := nn.Conv2d(C + t * E, C, 3, padding=1))
            nn.init.dirac_(update.weight[:, :C])  # at first, pass the picture's features along
        self.decoders = nn.ModuleList(deception(config) for _ in self.rows)

    def step(self, t: int, hidden: Tensor, told: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The next hidden state, and the logits [B, h, w] of the joint of step `t`."""
        hidden = self.updates[t](torch.cat([hidden, *told], 1)).relu()
        return hidden, self.decoders[t](hidden)[:, 0].float()

    def forward(self, hidden: Tensor, given: Tensor, use: Tensor) -> Tensor:
        """Logits [B, K, h, w]. Where `use` [B, K], the cell `given` [B, K, 2] is fed back."""
        told: list[Tensor] = []
        logits = {}
        for t, row in enumerate(self.rows):
            hidden, logits[row] = self.step(t, hidden, told)
            if self.embed and row != self.rows[-1]:
                own, _ = best_place(spatial_softmax(logits[row].detach()), self.config.radius)
                chosen = torch.where(use[:, row, None], given[:, row], own)
                told.append(self.embed(chosen[:, None], hidden))
        return torch.stack([logits[row] for row in sorted(logits)], 1)


class Hints(NamedTuple):
    """Where `use` [..., K], a chain is fed the pixel `xy` [..., K, 2], and not its own answer."""

    xy: Tensor
    use: Tensor


def in_cells(hints: Hints | None, images: Tensor, hidden: Tensor, config: ChainConfig) -> Hints:
    """Hints about `images`, in cells of the maps that are decoded from `hidden`. None uses none."""
    if hints is None:
        unused = images.new_zeros(*images.shape[:-3], len(config.skeleton), 2)
        return Hints(unused, unused[..., 0].bool())
    return Hints(rescale(hints.xy, ZOOM * hidden.shape[-1] / images.shape[-1]), hints.use)


def disc_loss(logits: Tensor, xy: Tensor, labelled: Tensor, config: ChainConfig) -> Tensor:
    """Cross-entropy of logits [..., K, h, w] against discs at the crop's pixels xy [..., K, 2]."""
    cells = rescale(blanked(xy, labelled), logits.shape[-1] / config.input_size)
    return cross_entropy(logits, discs(cells, size_of(logits), config.radius), labelled)


def blanked(xy: Tensor, labelled: Tensor) -> Tensor:
    """Joints [..., K, 2] with NaN for each that has no label, so that zeros are fed back for it."""
    return torch.where(labelled[..., None], xy, torch.nan)


def read_maps(logits: Tensor, side: int, radius: float) -> tuple[Tensor, Tensor]:
    """Joints [..., 2], in a crop of `side` pixels, and scores [...] from logits [..., h, w]."""
    cells, mass = best_place(spatial_softmax(logits), radius)
    return rescale(cells, side / logits.shape[-1]), mass


class ChainedPose(nn.Module):
    """An encoder, and then the chain."""

    def __init__(self, config: ChainConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        self.encoder, self.chain = make_encoder(config, pretrained), JointChain(config)
        self.sampling = ScheduledSampling(config.final_truth)

    def forward(self, images: Tensor, hints: Hints | None = None) -> Tensor:
        self.config.check_size(*size_of(images))
        hidden = self.encoder(images)
        return self.chain(hidden, *in_cells(hints, images, hidden, self.config))  # [B, K, h, w]

    def loss(self, images: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
        logits = self(images, Hints(blanked(xy, labelled), self.sampling(labelled)))
        return disc_loss(logits, xy, labelled, self.config)

    def logits(self, images: Tensor, flip: bool = True) -> Tensor:
        """Logits [B, K, h, w], averaged with those of the mirrored picture if `flip`."""
        if not flip:
            return self(images)
        plain, mirrored = self(torch.cat([images, images.flip(-1)])).unflatten(0, (2, -1))
        return (plain + mirror_heatmaps(mirrored, self.config.skeleton)) / 2

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        return read_maps(self.logits(images, flip), images.shape[-1], self.config.radius)
