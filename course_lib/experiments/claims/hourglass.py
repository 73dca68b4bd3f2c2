"""The claims of lessons 04 and 05."""

from course_lib.experiments import measures, runs
from course_lib.experiments.claims.claim import Claim
from course_lib.experiments.measures import pck
from course_lib.experiments.runs import SUPERVISED, UNSUPERVISED

PCK = "PCK@0.2, 12 limb joints (%)"

CLAIMS = [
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
