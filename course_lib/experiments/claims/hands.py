"""The claims of lessons 10, 11 and 12."""

from functools import partial

from course_lib.experiments import hand_measures as measures
from course_lib.experiments.claims.claim import Claim
from course_lib.experiments.hand_measures import pa_mpjpe, refinement_gain
from course_lib.experiments.hand_runs import DETECTOR, GCN, MAPS, NO_DELTA, STUDIO_ONLY

PA_MPJPE, PCK = "PA-MPJPE (mm)", "2D PCK@0.1 (%)"
_MIXED = "Trained on 4,000 studio hands (3D) mixed with hand-keypoints (real, 2D, model-labelled)."
_in_space = partial(Claim, lower_is_better=True, floor=measures.mean_pose)
_in_picture = partial(Claim, dataset="hand-keypoints", floor=measures.mean_pose_pck)

CLAIMS = [
    Claim(
        "learned-detector",
        "10",
        "A learned detector finds hands better than a threshold on the colour of skin",
        "AP@0.5 (%)",
        {
            "learned": (DETECTOR, measures.learned_ap),
            "threshold": (DETECTOR, measures.threshold_ap),
        },
        [("learned", "threshold", 0)],
        "Whole held-out pictures of hand-keypoints, against its model-labelled boxes. The detector "
        "sees them at 96 pixels, and learned from collages of its training split and studio "
        "scenes. The threshold is Chai and Ngan's, untuned, and a patch's score is its area.",
        dataset="hand-keypoints",
        floor=measures.mean_box_ap,
    ),
    _in_picture(
        "soft-argmax",
        "11",
        "Soft-argmax places joints better than the highest cell does",
        PCK,
        {"soft-argmax": (MAPS, measures.pck), "argmax": (MAPS, measures.pck_by_argmax)},
        [("soft-argmax", "argmax", 0)],
        f"{_MIXED} One network's 12×12 maps are read in both ways. Its loss includes the "
        "soft-argmax's error, which favours that reading.",
    ),
    _in_space(
        "delta-maps",
        "11",
        "Delta maps lower the error of the coarse 3D pose",
        PA_MPJPE,
        {"with": (MAPS, pa_mpjpe()), "without": (NO_DELTA, pa_mpjpe())},
        [("with", "without", 0)],
        f"{_MIXED} The network without them has one head fewer, and so is smaller.",
        dataset="ge2019",
    ),
    _in_picture(
        "synthetic-to-real",
        "11",
        "Real pictures with only 2D labels narrow the gap from synthetic hands to real ones",
        PCK,
        {"studio and real": (MAPS, measures.pck), "studio only": (STUDIO_ONLY, measures.pck)},
        [("studio and real", "studio only", 0)],
        "Both see as many samples. The test pictures are held out by blocks of ids, but show some "
        "of the same people and rooms, and their labels come from the same model.",
    ),
    _in_space(
        "refinement",
        "12",
        "Each level of the graph network lowers the error, to below that of the maps alone",
        PA_MPJPE,
        {
            "maps alone": (MAPS, pa_mpjpe()),
            "coarse": (GCN, pa_mpjpe(0, curve=False)),
            **{f"level {n}": (GCN, pa_mpjpe(n, curve=n == 3)) for n in (1, 2, 3)},
        },
        [
            ("level 1", "coarse", 0),
            ("level 2", "level 1", 0),
            ("level 3", "level 2", 0),
            ("level 3", "maps alone", 0),
        ],
        f"{_MIXED} “Coarse” is what the graph network starts from. “Maps alone” were trained "
        "without one.",
        paper="a mean AUC of 92.9 over RHD, Dexter+Object and EgoDexter, for the whole pipeline.",
        dataset="ge2019",
    ),
    Claim(
        "self-occlusion",
        "12",
        "Refinement helps the joints that the hand itself hides more than the visible ones",
        "PA-MPJPE taken off the coarse pose (mm)",
        {"hidden": (GCN, refinement_gain(False)), "visible": (GCN, refinement_gain(True))},
        [("hidden", "visible", 0)],
        f"{_MIXED} Scored on studio hands that hold nothing, as no real set here says which joints "
        "are hidden.",
        dataset="studio-hands",
        floor=measures.mean_pose,
    ),
    _in_space(
        "grasping",
        "12",
        "A hand that holds something is harder than an empty one",
        PA_MPJPE,
        {"empty": (GCN, pa_mpjpe(holding=False)), "holding": (GCN, pa_mpjpe(holding=True))},
        [("empty", "holding", 0)],
        f"{_MIXED} The two sets have the same builds, views and light. Grips vary less than free "
        "gestures do, which works in their favour.",
        dataset="studio-hands",
    ),
]
