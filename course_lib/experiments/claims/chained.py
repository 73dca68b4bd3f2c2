"""The claims of lessons 06 and 07."""

from functools import partial

from course_lib.experiments import chain_measures as measures
from course_lib.experiments import chain_runs as runs
from course_lib.experiments.chain_measures import by_frame, by_part, mistaken
from course_lib.experiments.chain_runs import CHAIN, HORIZONS, PER_FRAME, RNN, UNCHAINED
from course_lib.experiments.claims.claim import Claim
from course_lib.experiments.claims.hourglass import PCK
from course_lib.experiments.measures import pck

_RIVALS = {"unchained": UNCHAINED, "chained": CHAIN}
_CONFUSIONS = ("opposite side", "other joint", "background")
_KINDS = (
    "A wrong prediction is on the opposite side or another joint if it is within PCK's tolerance "
    "of that one, and on the background if it is on none and over twice that far from its own."
)
_OVER_TIME = {"per frame": PER_FRAME, "RNN": RNN, "chain": HORIZONS[3]}
_on_clips = partial(Claim, dataset="mocap-clips")

CLAIMS = [
    Claim(
        "chaining",
        "06",
        "Feeding each joint into the next raises accuracy, and feeding the truth raises it more",
        PCK,
        {label: (run, by_part) for label, run in _RIVALS.items()}
        | {"oracle": (CHAIN, measures.oracle)},
        [("chained", "unchained", 0), ("oracle", "chained", 0)],
        "The `quick` chain, against the same steps and decoders with nothing fed back. The oracle "
        "is the same trained chain, told the true places of the earlier joints.",
    ),
    Claim(
        "error-modes",
        "06",
        "Chaining lands less often on the opposite side, on other joints and on the background",
        "share of the limb joints (%)",
        {
            f"{kind}, {label}": (run, mistaken(kind))
            for kind in _CONFUSIONS
            for label, run in _RIVALS.items()
        },
        [(f"{kind}, chained", f"{kind}, unchained", 0) for kind in _CONFUSIONS],
        _KINDS,
        lower_is_better=True,
    ),
    Claim(
        "wrists-and-ankles",
        "06",
        "Wrong wrists land mostly on the opposite wrist, and wrong ankles on the background",
        "share of the wrists, or ankles (%)",
        {
            f"{part}, {kind}": (CHAIN, mistaken(kind, part))
            for part in ("wrist", "ankle")
            for kind in _CONFUSIONS
        },
        [
            (f"{part}, {most}", f"{part}, {kind}", 0)
            for part, most in (("wrist", "opposite side"), ("ankle", "background"))
            for kind in _CONFUSIONS
            if kind != most
        ],
        _KINDS,
    ),
    Claim(
        "doubling-up",
        "06",
        "Chaining less often puts a left and a right joint in one place",
        "pairs that are put together (%)",
        {label: (run, measures.doubled_up) for label, run in _RIVALS.items()},
        [("chained", "unchained", 0)],
        "Of the pairs that are truly over twice PCK's tolerance apart, those that are put within "
        "it. The measure is ours, and not the paper's.",
        lower_is_better=True,
    ),
    Claim(
        "joint-order",
        "06",
        "It is better to predict the easiest joints first",
        PCK,
        {"easiest first": (CHAIN, by_part), "hardest first": (runs.HARDEST_FIRST, by_part)},
        [("easiest first", "hardest first", 0)],
        "Neck, head, shoulders, hips, knees, ankles, elbows and wrists, against the reverse.",
    ),
    Claim(
        "scheduled-sampling",
        "06",
        "Scheduled sampling is better than always feeding back the truth",
        PCK,
        {"scheduled": (CHAIN, by_part), "teacher forcing": (runs.TEACHER_FORCED, by_part)},
        [("scheduled", "teacher forcing", 0)],
        "The chance of being fed the truth falls linearly from 1 to a half, or stays at 1.",
    ),
    Claim(
        "deception",
        "06",
        "A decoder with several sizes of kernel is better than one with a single size",
        PCK,
        {"2, 4 and 6": (CHAIN, by_part), "6 only": (runs.ONE_KERNEL, by_part)},
        [("2, 4 and 6", "6 only", 0)],
        "The kernels of each tower's transposed convolutions. Their sum is itself a 6×6 kernel, "
        "so the two can express the same maps at the same cost, and differ only in how they learn.",
    ),
    Claim(
        "beam-search",
        "06",
        "Beam search is more accurate than greedy decoding",
        PCK,
        {"greedy": (CHAIN, by_part), "a beam of 4": (CHAIN, measures.beam(4))},
        [("a beam of 4", "greedy", 0)],
        "The same trained chain, decoded in both ways.",
    ),
    Claim(
        "two-scales",
        "06",
        "An ensemble of two input scales is better than either of its members",
        PCK,
        {
            "64 pixels": (CHAIN, measures.member),
            "80 pixels": (runs.LARGER, measures.member),
            "both": (runs.LARGER, measures.together),
        },
        [("both", "64 pixels", 0), ("both", "80 pixels", 0)],
        "Each member sees the same number of pictures, so the larger costs 1.6 times as much, and "
        "the ensemble as much as both. It is not a comparison at equal cost.",
        also_runs=(CHAIN,),
    ),
    _on_clips(
        "chain-through-time",
        "07",
        "On video, the chain is more accurate than a per-frame network and than an RNN",
        PCK,
        {label: (run, by_frame) for label, run in _OVER_TIME.items()},
        [("chain", "per frame", 0), ("chain", "RNN", 0)],
        "One `quick` network learns from single frames. Each rival starts from it, and then learns "
        "from clips of 8 frames. The test clips have 16. The chain's horizon is 3.",
    ),
    _on_clips(
        "hidden-in-video",
        "07",
        "On video, the chain finds more hidden joints than a per-frame network",
        "PCK@0.2, hidden limb joints (%)",
        {label: (run, pck(seen=False)) for label, run in _OVER_TIME.items()},
        [("chain", "per frame", 0)],
        "Joints behind an occluder or the body itself. The claim is ours, and not the paper's.",
    ),
    _on_clips(
        "jitter",
        "07",
        "The chain jitters less than a per-frame network and than an RNN",
        "jitter (% of the torso)",
        {label: (run, measures.jitter) for label, run in _OVER_TIME.items()},
        [("chain", "per frame", 0), ("chain", "RNN", 0)],
        "The mean motion of a limb joint between frames, beyond its true motion. The claim is "
        "ours, and not the paper's.",
        lower_is_better=True,
    ),
    _on_clips(
        "arms-and-legs",
        "07",
        "Arms gain more than legs from chaining through time",
        "PCK@0.2 gained over the per-frame network",
        {
            "elbows and wrists": (HORIZONS[3], measures.gain_on("elbow", "wrist")),
            "knees and ankles": (HORIZONS[3], measures.gain_on("knee", "ankle")),
        },
        [("elbows and wrists", "knees and ankles", 0)],
        "The networks of chain-through-time.",
        also_runs=(PER_FRAME,),
    ),
    _on_clips(
        "horizon",
        "07",
        "A horizon of 3 frames is better than 1, and one of 6 adds under a point",
        PCK,
        {f"horizon {horizon}": (run, by_frame) for horizon, run in HORIZONS.items()},
        [("horizon 3", "horizon 1", 0), ("horizon 3", "horizon 6", -1)],
        "All three also carry their hidden state.",
    ),
    _on_clips(
        "time-and-joints",
        "07",
        "Chaining over joints as well as time adds under a point",
        PCK,
        {"time": (HORIZONS[3], by_frame), "time and joints": (runs.TIME_AND_JOINTS, by_frame)},
        [("time", "time and joints", -1)],
        "To cost the same, the network with a step for each joint has half the hidden channels, "
        "and narrower decoders. It chains over joints on single frames too.",
    ),
]
