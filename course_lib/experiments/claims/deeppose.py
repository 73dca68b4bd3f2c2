"""The claims of lessons 02 and 03."""

from course_lib.experiments import measures, runs
from course_lib.experiments.claims.claim import Claim
from course_lib.experiments.measures import pcp

PCP = "strict PCP, 8 limbs (%)"

CLAIMS = [
    Claim(
        "plausible-shape",
        "02",
        "When regression is wrong, its pose is more often shaped like a body than a heatmap's is",
        "wrong poses with plausible limbs (%)",
        {
            "regression": (runs.DEEPPOSE, measures.plausible_when_wrong),
            "heatmaps": (runs.HOURGLASS, measures.plausible_when_wrong),
        },
        [("regression", "heatmaps", 0)],
        "A pose is wrong if it misses 3 or more of its 12 limb joints. It is plausible if each of "
        "its 8 limbs, relative to the pose's size, is within the middle 99% of that limb in the "
        "training labels. The paper shows this in pictures; the measure is ours.",
    ),
    Claim(
        "transfer",
        "02",
        "Trained on LSP, DeepPose does about as well on Image Parse, with no retraining",
        PCP,
        {
            "LSP": (runs.DEEPPOSE, measures.pcp_by_position()),
            "Parse": (runs.DEEPPOSE, measures.pcp_by_position("parse")),
            "Parse, mean pose": (runs.DEEPPOSE, measures.pcp_by_position("parse", mean_pose=True)),
        },
        [("Parse", "LSP", -5), ("Parse", "Parse, mean pose", 0)],
        "The first stage alone. Parse names each arm and leg by its place in the picture, so "
        "predictions and labels on both sets are renamed that way. That forgives confusing left "
        "with right, and lifts LSP's score above its usual one. Parse test has 205 pictures.",
        also_reads=("parse",),
    ),
    Claim(
        "cascade-stages",
        "03",
        "Each stage of the cascade improves on the one before",
        PCP,
        {f"stage {stage + 1}": (runs.STAGE_3, pcp(stage)) for stage in range(3)},
        [("stage 2", "stage 1", 0), ("stage 3", "stage 2", 0)],
        "Refiners see 32-pixel crops of 1.5 torso diameters, cut from a 128-pixel picture. "
        "Stage 3 starts from stage 2's weights.",
    ),
    Claim(
        "cascade-thresholds",
        "03",
        "The cascade gains more at PDJ thresholds of 0.15 to 0.2 than at strict or loose ones",
        "PDJ of stage 3 minus stage 1 (points)",
        {
            "at 0.05": (runs.STAGE_3, measures.cascade_gain([0.05])),
            "at 0.15 to 0.2": (runs.STAGE_3, measures.cascade_gain([0.15, 0.175, 0.2])),
            "at 0.4 to 0.5": (runs.STAGE_3, measures.cascade_gain([0.4, 0.45, 0.5])),
        },
        [("at 0.15 to 0.2", "at 0.05", 0), ("at 0.15 to 0.2", "at 0.4 to 0.5", 0)],
        "The same cascades, on the 12 limb joints. This does not test where the gain peaks.",
    ),
]
