"""The runs behind the claims about chained predictions.

A network that is cheaper than its rivals runs for longer, so that all do the same arithmetic.
"""

from dataclasses import replace
from typing import Any

from course_lib.experiments.recipes import VIDEO_RECIPES
from course_lib.experiments.runs import Run
from course_lib.models.chained import chain_config
from course_lib.models.chained_video import video_chain_config


def _chain(name: str, length: float = 1.0, **changes: Any) -> Run:
    return Run(name, chain_config("quick", **changes), 3e-3, length=length)


CHAIN = _chain("chain")
UNCHAINED = _chain("chain-unchained", 1.09, feedback=False)
_EASIEST_FIRST = [CHAIN.config.skeleton.joints[row] for row in CHAIN.config.rows]
HARDEST_FIRST = _chain("chain-hardest-first", order=tuple(reversed(_EASIEST_FIRST)))
TEACHER_FORCED = _chain("chain-teacher-forced", final_truth=1.0)
ONE_KERNEL = _chain("chain-one-kernel", kernels=(6,))
LARGER = _chain("chain-80-pixels", input_size=80)

_CLIPS: Any = VIDEO_RECIPES["quick"].augmentation


def _on_frames(name: str, length: float, **changes: Any) -> Run:
    """Learning to see, from shuffled single frames, which is far quicker than from clips."""
    config = video_chain_config("quick", horizon=0, recurrent=False, **changes)
    return Run(name, config, 4e-3, 32, length, replace(_CLIPS, frames=1), learns_from="clips")


def _on_clips(name: str, length: float, start: Run, horizon: int, recurrent: bool = True) -> Run:
    config = replace(start.config, horizon=horizon, recurrent=recurrent)
    return Run(name, config, 2e-3, 8, length, _CLIPS, start, learns_from="clips")


_SEEING = _on_frames("video-single-frames", 1.08)
PER_FRAME = _on_clips("video-per-frame", 1.08, _SEEING, 0, recurrent=False)
RNN = _on_clips("video-rnn", 1.05, _SEEING, 0)
HORIZONS = {
    horizon: _on_clips(f"video-horizon-{horizon}", length, _SEEING, horizon)
    for horizon, length in ((1, 1.03), (3, 1.02), (6, 1.0))
}
#: Fourteen steps and decoders cost more than one, so these are narrower.
_NARROWER = {"over_joints": True, "channels": 32, "decoder": 8, "embedding": 2}
_SEEING_BY_JOINTS = _on_frames("video-joints-single-frames", 1.0, **_NARROWER)
TIME_AND_JOINTS = _on_clips("video-time-and-joints", 1.0, _SEEING_BY_JOINTS, 3)
