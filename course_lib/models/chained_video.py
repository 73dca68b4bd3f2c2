"""Chained predictions over the frames of a video (Gkioxari, Toshev and Jaitly, ECCV 2016).

Shapes are as in `chained`, with T frames. One set of weights serves every frame.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.discs import best_place, spatial_softmax
from course_lib.errors import CourseError, choose
from course_lib.geometry import size_of
from course_lib.heatmaps import mirror_heatmaps
from course_lib.models import chained
from course_lib.models.chained import (
    ChainConfig,
    Embedding,
    Hints,
    JointChain,
    ScheduledSampling,
    blanked,
    deception,
    disc_loss,
    in_cells,
    make_encoder,
    read_maps,
)
from course_lib.skeletons import PENN_ACTION


@dataclass(frozen=True)
class VideoChainConfig(ChainConfig):
    """A horizon of 0 makes an RNN, and if it is not `recurrent` either, a per-frame network."""

    horizon: int = 3  # T_H: how many earlier frames' poses are fed back
    recurrent: bool = True  # is the hidden state carried from frame to frame?
    pose_embedding: int = 32  # channels for each pose that is fed back
    over_joints: bool = False  # decode each frame by a chain over its joints, and not all at once

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.horizon < 0:
            raise CourseError(f"The horizon is a number of frames, so it cannot be {self.horizon}.")


def _like(size: str, **changes: Any) -> VideoChainConfig:
    return replace(VideoChainConfig(**vars(chained.SIZES[size])), **changes)


SIZES = {
    "quick": _like("quick", channels=64, decoder=32, pose_embedding=16, final_truth=0.0),
    "course": _like("course", channels=128, decoder=40, final_truth=0.0),
    "paper": _like("paper", skeleton=PENN_ACTION),
}


def video_chain_config(size: str, **changes: Any) -> VideoChainConfig:
    """The configuration of size "quick", "course" or "paper", with any fields changed."""
    return replace(choose("size", size, SIZES), **changes)


class Memory(NamedTuple):
    """All that one frame leaves for the next. Its size does not depend on the video's length."""

    hidden: Tensor  # [B, C, H, W]
    poses: tuple[Tensor, ...]  # T_H embeddings [B, E, H, W], the latest first


class Recurrence(nn.Module):
    """Add the past to a frame's features: the last hidden state, and the last T_H poses."""

    def __init__(self, config: VideoChainConfig) -> None:
        super().__init__()
        self.config, C = config, config.channels
        inputs = C * config.recurrent + config.horizon * config.pose_embedding
        self.past = nn.Conv2d(inputs, C, 3, padding=1, bias=False)
        nn.init.zeros_(self.past.weight)  # start as a per-frame network

    def forward(self, features: Tensor, memory: Memory) -> Tensor:
        # Scaled to unit size, the state cannot grow without limit in a long video.
        carried = F.rms_norm(memory.hidden.float(), memory.hidden.shape[1:], eps=1e-6)
        inputs = [carried, *memory.poses] if self.config.recurrent else list(memory.poses)
        return (features + self.past(torch.cat(inputs, 1))).relu()  # [B, C, H, W]


class TimeChain(nn.Module):
    """The one step that every frame takes: remember, decode, and leave a memory for the next."""

    def __init__(self, config: VideoChainConfig) -> None:
        super().__init__()
        self.config, K = config, len(config.skeleton)
        self.decoder = JointChain(config) if config.over_joints else deception(config, K)
        self.recur = Recurrence(config) if config.recurrent or config.horizon else None
        self.embed = Embedding(K, config.pose_embedding, config.radius) if config.horizon else None

    def blank(self, features: Tensor) -> Memory:
        """The memory before the first frame, whose features are [B, C, H, W]: all zeros."""
        B, _, H, W = features.shape
        pose = features.new_zeros(B, self.config.pose_embedding, H, W)
        return Memory(torch.zeros_like(features), (pose,) * self.config.horizon)

    def decode(self, hidden: Tensor, given: Tensor, use: Tensor) -> Tensor:
        """Logits [B, K, h, w]. Only a chain over the joints has any use for what is `given`."""
        extra = (given, use) if self.config.over_joints else ()
        return self.decoder(hidden, *extra).float()

    def forward(
        self, features: Tensor, memory: Memory, given: Tensor, use: Tensor
    ) -> tuple[Tensor, Memory]:
        """Logits, and the next memory. Where `use` [B, K], cells `given` [B, K, 2] are fed back."""
        hidden = self.recur(features, memory) if self.recur else features
        logits, poses = self.decode(hidden, given, use), memory.poses
        if self.embed:
            own, _ = best_place(spatial_softmax(logits.detach()), self.config.radius)
            poses = (self.embed(torch.where(use[..., None], given, own), hidden), *poses[:-1])
        return logits, Memory(hidden, poses)


class VideoChain(nn.Module):
    """Each frame's pose, given that frame and what was made of the frames before it."""

    def __init__(self, config: VideoChainConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        self.encoder, self.chain = make_encoder(config, pretrained), TimeChain(config)
        self.sampling = ScheduledSampling(config.final_truth)

    def forward(
        self, clips: Tensor, memory: Memory | None = None, hints: Hints | None = None
    ) -> tuple[Tensor, Memory]:
        """Logits [B, T, K, h, w] for clips [B, T, 3, side, side], and the memory after them."""
        self.config.check_size(*size_of(clips))
        frames = clips.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        features = self.encoder(frames).unflatten(0, clips.shape[:2])  # all frames at once
        cells, use = in_cells(hints, clips, features, self.config)
        memory, outputs = memory or self.chain.blank(features[:, 0]), []
        for t, current in enumerate(features.unbind(1)):
            logits, memory = self.chain(current, memory, cells[:, t], use[:, t])
            outputs.append(logits)
        return torch.stack(outputs, 1), memory

    def loss(self, clips: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
        logits, _ = self(clips, hints=Hints(blanked(xy, labelled), self.sampling(labelled)))
        return disc_loss(logits, xy, labelled, self.config)

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        """Unrelated pictures, each taken as the first frame of a video."""
        xy, scores, _ = track(self, images[:, None], None, flip)
        return xy[:, 0], scores[:, 0]


def track(
    model: Any, clips: Tensor, memory: Memory | None = None, flip: bool = True
) -> tuple[Tensor, Tensor, Memory]:
    """Joints [B, T, K, 2] and scores [B, T, K] in clips, and the memory to go on with.

    With `flip`, the mirrored clips are followed too, each with a memory of its own.
    """
    clips = torch.cat([clips, clips.flip(-1)]) if flip else clips
    if memory and memory.hidden.shape[0] != clips.shape[0]:
        raise CourseError("This memory is of another number of clips, or another `flip`.")
    logits, after = model(clips, memory)
    if flip:
        plain, mirrored = logits.unflatten(0, (2, -1))
        logits = (plain + mirror_heatmaps(mirrored, model.config.skeleton)) / 2
    return *read_maps(logits, clips.shape[-1], model.config.radius), after


class Stream(nn.Module):
    """A video chain, part way through one video. `locate` takes its next frames, in order."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        if not isinstance(model.config, VideoChainConfig):
            raise CourseError("Only a video chain has a memory. `for_one_video` takes any model.")
        self.model, self.config = model, model.config
        self.memory: Memory | None = None

    @torch.no_grad()  # or each memory would keep the graph of all the frames before it
    def locate(self, frames: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        xy, scores, self.memory = track(self.model, frames[None], self.memory, flip)
        return xy[0], scores[0]


def for_one_video(model: Any) -> Any:
    """A fresh `Stream` if the model is a video chain. Any other has nothing to remember."""
    return Stream(model) if isinstance(model.config, VideoChainConfig) else model
