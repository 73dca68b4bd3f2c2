"""The papers' claims that the lessons put to the test. Each is declared here, and only here."""

from dataclasses import dataclass

from course_lib.experiments import measures, runs
from course_lib.experiments.measures import Measure, pck, pcp
from course_lib.experiments.runs import SUPERVISED, UNSUPERVISED, Run


@dataclass(frozen=True)
class Claim:
    name: str
    lesson: str
    statement: str
    metric: str
    variants: dict[str, tuple[Run, Measure]]  # what is trained, and what is then measured
    #: It holds if, in each, the first variant beats the second by more than the number
    needs: list[tuple[str, str, float]]
    method: str
    paper: str = ""  # published figures, only where we have confirmed them
    dataset: str = "lsp"
    also_reads: tuple[str, ...] = ()  # other datasets that it is scored on
    seeds: tuple[int, ...] = (0, 1, 2)


PCK, PCP = "PCK@0.2, 12 limb joints (%)", "strict PCP, 8 limbs (%)"

_DEEPPOSE = [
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

_HOURGLASS = [
    Claim(
        "heatmaps-or-regression",
        "04",
        "At equal cost, heatmaps are more accurate than regression",
        PCK,
        {
            "regression, squared": (runs.DEEPPOSE, pck()),
            "regression, distance": (runs.UNSQUARED, pck()),
            "heatmaps": (runs.HOURGLASS, pck()),
        },
        [("heatmaps", "regression, squared", 0), ("heatmaps", "regression, distance", 0)],
        "The `quick` DeepPose, under either loss, against the `quick` hourglass. They have the "
        "same input, data and number of steps, and multiply-adds within 5% of each other.",
    ),
    Claim(
        "stacks-and-supervision",
        "05",
        "At equal size, stacking and intermediate supervision each help, and both are best",
        PCK,
        {
            "one hourglass": (UNSUPERVISED[1], pck()),
            "one, supervised inside": (SUPERVISED[1], pck()),
            "two stacks": (UNSUPERVISED[2], pck()),
            "two, supervised between": (SUPERVISED[2], pck()),
        },
        [
            ("two stacks", "one hourglass", 0),
            ("one, supervised inside", "one hourglass", 0),
            ("two, supervised between", "two stacks", 0),
            ("two, supervised between", "one, supervised inside", 0),
        ],
        "One hourglass with 8 residual modules at each position, or two with 4. As in the paper, "
        "the lone one is supervised at the two resolutions below its output.",
    ),
    Claim(
        "more-stacks",
        "05",
        "At equal size, eight stacks are more accurate than two",
        PCK,
        {f"{stacks} stacks": (SUPERVISED[stacks], pck()) for stacks in (2, 4, 8)},
        [("8 stacks", "2 stacks", 0)],
        "2, 4 and 8 stacks with 4, 2 and 1 residual modules at each position, all supervised. Each "
        "stack has its own head, so eight have 8% more parameters than two.",
        paper="87.4, 87.8 and 88.1 (PCKh on MPII validation, without head and torso joints).",
    ),
    Claim(
        "halfway",
        "05",
        "The second half of a stacked network improves on the first half's answer",
        PCK,
        {
            f"{stacks} stacks, {place}": (SUPERVISED[stacks], pck(stack - 1))
            for stacks in (2, 4, 8)
            for place, stack in (("halfway", stacks // 2), ("end", stacks))
        },
        [(f"{stacks} stacks, end", f"{stacks} stacks, halfway", 0) for stacks in (2, 4, 8)],
        "The same networks, read after half of their stacks and after all.",
        paper="84.6, 86.5 and 87.1 halfway, against 87.4, 87.8 and 88.1 at the end (PCKh on MPII "
        "validation, without head and torso joints).",
    ),
    Claim(
        "occlusion",
        "05",
        "Hidden joints are found less often than visible ones",
        PCK,
        {
            "visible": (SUPERVISED[8], pck(seen=True)),
            "all": (SUPERVISED[8], pck()),
            "hidden": (SUPERVISED[8], pck(seen=False)),
        },
        [("visible", "hidden", 0)],
        "By LSP's own flags. LSP's extension, which is most of the training data, gives no "
        "position for hidden joints, so the network has also had less practice on them.",
    ),
    Claim(
        "presence",
        "05",
        "A heatmap's mean, or its maximum, tells whether the joint is in the picture at all",
        "average precision (%)",
        {
            f"{part}, {label}": (runs.PRESENCE, measures.presence_of(part, statistic))
            for part in ("knee", "ankle")
            for label, statistic in (("mean",) * 2, ("maximum",) * 2, ("always yes", "nothing"))
        },
        [
            (f"{part}, {statistic}", f"{part}, always yes", 0)
            for part in ("knee", "ankle")
            for statistic in ("mean", "maximum")
        ],
        "The `quick` hourglass with the paper's squared error and all-zero targets, trained on "
        "crops that often lose the legs. Test crops keep the top 45% to 100% of each picture.",
    ),
    Claim(
        "centring",
        "05",
        "Of two people, the network follows the one at the centre, nearly as well as if alone",
        PCK,
        {
            "alone": (runs.HOURGLASS, measures.centring(0, alone=True)),
            "the centred person": (runs.HOURGLASS, measures.centring(0)),
            "the other person": (runs.HOURGLASS, measures.centring(1)),
            "the mean pose": (runs.HOURGLASS, measures.centring(0, mean_pose=True)),
        },
        [
            ("the centred person", "the other person", 0),
            ("the centred person", "the mean pose", 0),
            ("the centred person", "alone", -10),
        ],
        "400 pairs of test photographs, joined at a seam with their centres 0.4 of a crop apart. "
        "Joints that the seam or the frame cuts off are not scored. The people never overlap, "
        "and the seam is a clue that a real crowd would not give.",
    ),
]

CLAIMS = {claim.name: claim for claim in (*_DEEPPOSE, *_HOURGLASS)}
