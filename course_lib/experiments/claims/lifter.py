"""The claims of lessons 08 and 09."""

from functools import partial

from course_lib.experiments import lifting_measures as measures
from course_lib.experiments import runs
from course_lib.experiments.claims.claim import Claim
from course_lib.experiments.lifting_measures import from_pictures, mpjpe
from course_lib.experiments.runs import ABLATED, LIFTER, Run

MPJPE = "MPJPE (mm)"
_claim = partial(Claim, dataset="mocap", lower_is_better=True)
_CLEAN = "Trained and tested on true 2D."
_on_renders = partial(
    _claim,
    method="500 studio pictures, which are synthetic, of the test subjects' real motion. The "
    "lifter is the `quick` body3d, on LSP's 14 joints. The detector is the `quick` hourglass, "
    "trained on LSP and then fine-tuned on 4,000 studio pictures of the training subjects' "
    "motion.",
    paper="45.5 from true 2D and 62.9 from a fine-tuned hourglass (MPJPE on Human3.6M).",
    also_runs=(runs.BODY_LIFTER,),
)


def _helps_with_noise(
    name: str, part: str, title: str, base: Run = LIFTER, note: str = ""
) -> Claim:
    variants = {
        label + quality: (run, mpjpe(noise, curve=not noise))
        for quality, noise in (("", 0), (", noisy", 10))
        for label, run in (("with", base), ("without", ABLATED[part]))
    }
    return _claim(
        name,
        "08",
        f"{title} lowers the lifter's error on noisy 2D",
        MPJPE,
        variants,
        [("with, noisy", "without, noisy", 0)],
        "Trained on true 2D, and tested with Gaussian noise of 10 pixels on each coordinate. The "
        "paper's noise is a real detector's, in training too." + note,
    )


CLAIMS = [
    _claim(
        "residuals",
        "08",
        "Residual connections lower the lifter's error",
        MPJPE,
        {"with": (LIFTER, mpjpe()), "without": (ABLATED["residuals"], mpjpe())},
        [("with", "without", 0)],
        _CLEAN,
    ),
    _helps_with_noise(
        "batch-norm",
        "batch norm",
        "Batch normalisation",
        ABLATED["max-norm"],
        " Neither side has max-norm: with no batch normalisation to scale the signal up again, it "
        "leaves the network unable to fit the data at all.",
    ),
    _helps_with_noise("dropout", "dropout", "Dropout"),
    _helps_with_noise("max-norm", "max-norm", "The max-norm constraint"),
    _claim(
        "depth",
        "08",
        "Two residual blocks are better than one",
        MPJPE,
        {f"depth {blocks}": (run, mpjpe()) for blocks, run in runs.BLOCKS.items()},
        [("depth 2", "depth 1", 0)],
        f"{_CLEAN} The width is the same, so the deeper networks are larger.",
    ),
    _claim(
        "camera-frame",
        "08",
        "Answering in the camera's frame is far easier than in the world's",
        MPJPE,
        {"camera frame": (LIFTER, mpjpe()), "world frame": (runs.WORLD_FRAME, mpjpe())},
        [("camera frame", "world frame", 20)],
        f"{_CLEAN} Our four cameras are exactly alike, so nothing in the 2D tells which took it. "
        "Human3.6M's differ a little, which makes the world frame less hopeless there.",
    ),
    _claim(
        "noise",
        "09",
        "A lifter that was trained on clean 2D gets worse gradually, as the 2D gets noisier",
        MPJPE,
        {f"{pixels} pixels": (LIFTER, mpjpe(pixels, not pixels)) for pixels in measures.NOISES}
        | {"mean pose": (LIFTER, measures.mean_pose)},
        [
            ("5 pixels", "0 pixels", -15),
            ("5 pixels", "20 pixels", 0),
            ("20 pixels", "mean pose", 50),
        ],
        "Gaussian noise on each coordinate. A standing person is about 380 pixels tall.",
    ),
    _on_renders(
        "mostly-visual",
        "09",
        "Most of the error from a picture is the detector's, and not the lifter's",
        MPJPE,
        {
            "with true 2D": (runs.FINE_TUNED, from_pictures("true")),
            "added by the detector": (runs.FINE_TUNED, from_pictures("added")),
        },
        [("with true 2D", "added by the detector", 0)],
    ),
    _on_renders(
        "fine-tuned-detector",
        "09",
        "Fine-tuning the detector lowers the 3D error, but not to that of true 2D",
        MPJPE,
        {
            "true 2D": (runs.FINE_TUNED, from_pictures("true")),
            "fine-tuned hourglass": (runs.FINE_TUNED, from_pictures("detected")),
            "hourglass": (runs.HOURGLASS, from_pictures("detected")),
        },
        [("fine-tuned hourglass", "hourglass", 0), ("true 2D", "fine-tuned hourglass", 0)],
    ),
    _claim(
        "odd-bodies",
        "09",
        "The lifter fails on people who are upside down, or cut off by the frame",
        MPJPE,
        {
            "upright": (LIFTER, mpjpe(curve=False)),
            "upside down": (LIFTER, measures.inverted),
            "top half, legs shown": (LIFTER, measures.upper_body(truncated=False)),
            "top half, legs cut off": (LIFTER, measures.upper_body(truncated=True)),
        },
        [("upright", "upside down", 50), ("top half, legs shown", "top half, legs cut off", 20)],
        "Bodies are turned about the pelvis. Or the joints below the top 55% are put on that edge, "
        "and only those above it are scored. The paper only shows pictures; the measure is ours.",
    ),
]
