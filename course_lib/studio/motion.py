"""How the studio's people move: a small model of one second of human motion.

A second of motion is a few cosine coefficients for each bone's rotation. The model is a mixture of
flat Gaussians over those coefficients, one for each kind of movement that k-means finds in motion
capture. It ships with the course, so the studio needs no download.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import save_file
from scipy.cluster.vq import kmeans2
from scipy.spatial.transform import Rotation
from torch import Tensor

from course_lib import mocap
from course_lib.errors import CourseError
from course_lib.files import data_home
from course_lib.mocap import Motion
from course_lib.studio.dice import Dice

MODEL_FILE = Path(__file__).with_name("motion.safetensors")
WINDOW, COSINES = 32, 7  # frames at 30 a second, and the coefficients that describe them
KINDS, RANK = 64, 5
#: CMU's subjects less those that the lifting lessons test on, and six clips with tracking glitches
TRAINING_SUBJECTS = ("01", "03", "05", "07", "09", "14", "16", "17", "29", "131", "135")
GLITCHY = ("03_02", "07_12", "09_10", "16_15", "16_23", "16_28")
_PAIRED = "hipjoint femur tibia foot clavicle humerus radius wrist hand"
BONES = (
    *("root", "lowerback", "upperback", "thorax", "lowerneck", "upperneck", "head"),
    *(side + bone for bone in _PAIRED.split() for side in "lr"),
)
_MIRROR = [*range(7), *(7 + (i ^ 1) for i in range(len(BONES) - 7))]


@dataclass(frozen=True, eq=False)
class MotionModel:
    parents: tuple[int, ...]
    offsets: Tensor  # [J, 3] mm, the average rig at rest
    means: Tensor  # [KINDS, COSINES, J + 1, 3] rotation vectors, then the root's path in metres
    modes: Tensor  # [KINDS, RANK, COSINES, J + 1, 3] one standard deviation along each direction


@cache
def motion_model() -> MotionModel:
    """The model that ships with the course."""
    with safe_open(MODEL_FILE, "pt") as file:
        parents, *rest = (file.get_tensor(key) for key in ("parents", "offsets", "means", "modes"))
    return MotionModel(tuple(parents.tolist()), *(tensor.float() for tensor in rest))


def _cosines() -> Tensor:
    """An orthonormal basis [WINDOW, COSINES] of slow waves."""
    time = (torch.arange(WINDOW) + 0.5) / WINDOW
    return F.normalize(torch.cos(torch.pi * time[:, None] * torch.arange(COSINES)), dim=0)


def rotation_matrices(vectors: Tensor) -> Tensor:
    """Rotation vectors [..., 3] (axis times radians) as matrices [..., 3, 3]."""
    matrices = Rotation.from_rotvec(vectors.reshape(-1, 3).double().numpy()).as_matrix()
    return torch.from_numpy(matrices).float().view(*vectors.shape, 3)


def _draw_seconds(dice: Dice) -> Tensor:
    """One second [count, WINDOW, J + 1, 3] for each row of the dice, mirrored half the time."""
    model, kind = motion_model(), dice.index(KINDS)
    amounts = dice.normal(RANK).clamp(-2, 2)
    coefficients = model.means[kind] + torch.einsum("br,brcjx->bcjx", amounts, model.modes[kind])
    seconds = torch.einsum("tc,bcjx->btjx", _cosines(), coefficients)
    turns = seconds[:, :, _MIRROR] * torch.tensor([1, -1, -1])
    mirrored = torch.cat([turns, seconds[:, :, -1:] * torch.tensor([-1, 1, 1])], 2)
    return torch.where(dice.chance(0.5, 1, 1, 1), mirrored, seconds)


def draw_poses(dice: Dice, each: int = 1) -> Motion:
    """An unrelated pose for each row of the dice, or several that are spread over one second."""
    seconds = _draw_seconds(dice)
    times = (dice.index(WINDOW)[:, None] + torch.arange(each) * WINDOW // each) % WINDOW
    frames = seconds[torch.arange(dice.count)[:, None], times].flatten(0, 1)
    return Motion(torch.zeros(len(frames), 3), rotation_matrices(frames[:, :-1]))


def draw_clip(frames: int, seed: Sequence[int]) -> Motion:
    """Continuous motion at 30 frames a second: random seconds, each fading into the next."""
    hop = WINDOW * 5 // 8
    seconds = _draw_seconds(Dice(frames // hop + 1, seed))
    seconds[:, :, -1] = torch.gradient(seconds[:, :, -1], dim=1)[0]  # fade speeds, not places
    fade = torch.hann_window(WINDOW + 2, periodic=False)[1:-1, None, None]
    length = len(seconds) * hop + WINDOW
    total, weight = torch.zeros(length, *seconds.shape[2:]), torch.zeros(length, 1, 1)
    for i, second in enumerate(seconds):
        total[i * hop : i * hop + WINDOW] += fade * second
        weight[i * hop : i * hop + WINDOW] += fade
    blend = total[:frames] / weight[:frames]
    path = 1000 * blend[:, -1].cumsum(0) * torch.tensor([1, 0, 1])
    return Motion(path, rotation_matrices(blend[:, :-1]))


def actor_of(clip: str) -> str:
    """Whose clip this is: "02" for "02_01", and "HDM_tr" for "HDM_tr_squat1Reps_001_120"."""
    return "_".join(clip.split("_")[: 2 if clip.startswith("HDM_") else 1])


def find_clip(name: str) -> tuple[Path, Path]:
    """The ASF and AMC file of a CMU clip such as "02_01", or an HDM05 clip by its file's stem."""
    folder = data_home() / ("hdm05" if name.startswith("HDM_") else "cmu")
    clip = next(folder.rglob(f"{name}.amc"), None)
    actor = actor_of(name)
    rig = next(folder.rglob(f"{actor}.asf"), None)
    if clip is None or rig is None:
        raise CourseError(
            f"{folder} does not hold both {name}.amc and {actor}.asf. "
            "data/README.md says where to get motion capture."
        )
    return rig, clip


def recorded(name: str) -> Motion:
    """A clip of real motion capture, for the studio's bones, at 30 frames a second."""
    rig_file, clip_file = find_clip(name)
    rig = mocap.read_asf(rig_file)
    motion = mocap.read_amc(clip_file, rig, every=4)
    return Motion(motion.root, motion.rotations[:, [rig.names.index(bone) for bone in BONES]])


def _windows(motion: Motion) -> Tensor:
    """Overlapping seconds [N, WINDOW, J + 1, 3], each turned to face +z at its middle."""
    starts = torch.arange(0, len(motion.root) - WINDOW + 1, 4)
    frames = starts[:, None] + torch.arange(WINDOW)
    root, rotations = motion.root[frames], motion.rotations[frames]
    left = rotations[:, WINDOW // 2, 0, :, 0]
    heading = torch.atan2(left[:, 2], left[:, 0])
    unturn = rotation_matrices(heading[:, None] * torch.tensor([0, 1, 0]))
    rotations[:, :, 0] = unturn[:, None] @ rotations[:, :, 0]
    path = (root - root[:, WINDOW // 2, None]) @ unturn.mT / 1000
    vectors = Rotation.from_matrix(rotations.flatten(0, 2).numpy()).as_rotvec()
    turns = torch.from_numpy(vectors).float().view(*rotations.shape[:-1])
    smooth = turns.diff(dim=1).abs().amax((1, 2, 3)) < 1  # no wrap past half a turn
    return torch.cat([turns, path[:, :, None]], 2)[smooth]


def fit(path: Path = MODEL_FILE) -> None:
    """Fit the model to the training subjects of the `cmu` dataset, and save it."""
    files = sorted((data_home() / "cmu").rglob("*.amc"))
    names = [f.stem for f in files if f.stem.split("_")[0] in TRAINING_SUBJECTS]
    clips = [recorded(name) for name in names if name not in GLITCHY]
    windows = torch.cat([_windows(clip) for clip in clips if len(clip.root) >= WINDOW])
    data = torch.einsum("tc,ntjx->ncjx", _cosines(), windows)
    _, kinds = kmeans2(data.flatten(1).numpy(), KINDS, iter=20, minit="++", seed=0)
    means, modes = [], []
    for kind in range(KINDS):
        members = data[kinds == kind]
        means.append(members.mean(0))
        _, spread, directions = torch.linalg.svd((members - means[-1]).flatten(1), False)
        scaled = (spread[:, None] * directions)[:RANK] / len(members) ** 0.5
        modes.append(F.pad(scaled, (0, 0, 0, RANK - len(scaled))).view(RANK, *data.shape[1:]))

    rigs = [mocap.read_asf(file) for file in sorted({find_clip(name)[0] for name in names})]
    rows = [rigs[0].names.index(bone) for bone in BONES]
    offsets = torch.stack([rig.offsets[rows] for rig in rigs]).median(0).values
    tensors = {
        "parents": torch.tensor([-1, *(rows.index(rigs[0].parents[row]) for row in rows[1:])]),
        "offsets": (offsets + offsets[_MIRROR] * torch.tensor([-1, 1, 1])) / 2,
        "means": torch.stack(means).half(),
        "modes": torch.stack(modes).half(),
    }
    save_file(tensors, path, {"credit": "Fitted to data from mocap.cs.cmu.edu (NSF EIA-0196217)."})
