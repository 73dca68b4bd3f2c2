"""How each model is trained at each size."""

from dataclasses import dataclass, replace

from course_lib.training import Augmentation, ClipAugmentation, Schedule
from course_lib.training.detection import PASTING
from course_lib.training.hands import TURNED
from course_lib.training.lifting import Variety


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule
    augmentation: Augmentation


@dataclass(frozen=True)
class LifterRecipe:
    schedule: Schedule
    variety: Variety


_GENTLE = Augmentation(zoom=0.12, shift=0.03, degrees=12, tint=0.1)
_VARIED = Augmentation(
    margin=0.9,
    zoom=0.15,
    shift=0.03,
    degrees=25,
    rotated=0.6,
    tint=0.1,
    lighting=0.25,
    covered=0.3,
    careless=0.15,
)
#: For runs of hundreds of epochs, which would otherwise learn their pictures by heart
_WILD = replace(_VARIED, zoom=0.18, shift=0.035, degrees=35, tint=0.15, lighting=0.35, covered=0.6)
RECIPES = {
    "quick": Recipe(Schedule(steps=400, batch_size=16, rate=8e-3, weight_decay=0), _GENTLE),
    "course": Recipe(Schedule(steps=10_000, batch_size=64, weight_decay=0.05), _WILD),
    "fast": Recipe(Schedule(steps=6000, batch_size=64, rate=2e-3, weight_decay=0.05), _WILD),
    "paper": Recipe(
        Schedule(370_000, 6, "rmsprop", 2.5e-4, weight_decay=0, warmup=0, decay="drop", final=0.2),
        Augmentation(),
    ),
}
#: For a trained hourglass of any size, on a few hundred pictures of your own. Their boxes are made
#: from the labels, so the crops wander enough not to give those away.
FINE_TUNING = Recipe(Schedule(1000, 16, rate=5e-3), replace(_VARIED, margin=1, shift=0.07))
#: DeepPose's. The schedule is the first stage's, and `refining` derives the others' from it.
DEEPPOSE_RECIPES = {
    "quick": Recipe(Schedule(steps=400, batch_size=32, rate=4e-3, weight_decay=0), _GENTLE),
    "course": Recipe(
        Schedule(steps=6000, batch_size=64, rate=2e-3, weight_decay=0.05),
        replace(_VARIED, careless=0.05),
    ),
    "paper": Recipe(
        Schedule(100_000, 128, "adagrad", 5e-4, weight_decay=0, warmup=0, final=1),
        Augmentation(zoom=0, shift=0.05, rotated=0, tint=0),
    ),
}
_SGD = Schedule(100_000, 16, "sgd", 0.05, weight_decay=1e-5, decay="exponential", final=0.01)
CHAIN_RECIPES = {
    "quick": Recipe(Schedule(steps=250, batch_size=16, rate=4e-3, weight_decay=0), _GENTLE),
    "course": Recipe(
        Schedule(4000, 32, rate=3e-3, weight_decay=0.05), replace(_VARIED, covered=0.5)
    ),
    "paper": Recipe(_SGD, Augmentation()),
    "inception": Recipe(replace(_SGD, rate=0.01), Augmentation()),
}
#: The video chain's, whose batch size counts clips
VIDEO_RECIPES = {
    "quick": Recipe(Schedule(400, 4, rate=3e-3, weight_decay=0), ClipAugmentation(**vars(_GENTLE))),
    "course": Recipe(
        Schedule(1500, 8, rate=1e-3, weight_decay=0.05),
        ClipAugmentation(**vars(replace(_VARIED, margin=0.95, covered=0.15)), passing=0.6),
    ),
    "paper": Recipe(replace(_SGD, batch_size=4), ClipAugmentation(swaying=0, passing=0)),
}
#: The detector's, whose batch size counts collages
DETECTOR_RECIPES = {
    "quick": Recipe(Schedule(400, 16, rate=6e-3, weight_decay=0), PASTING),
    "course": Recipe(Schedule(4000, 16, rate=2e-3, weight_decay=0.05), PASTING),
    "paper": Recipe(Schedule(50_000, 64, "sgd", 1e-3, 5e-4, 0.02, "drop", 0.1), PASTING),
}
HAND_RECIPES = {
    "quick": Recipe(Schedule(400, 32, rate=6e-3, weight_decay=0), replace(TURNED, degrees=25)),
    "course": Recipe(Schedule(10_000, 32, rate=2e-3, weight_decay=0.05), TURNED),
    "paper": Recipe(Schedule(500_000, 32, "adamw", 1e-3, 0, 0, "drop", 0.1), TURNED),
}
#: Crops that often lose the legs, from which a model can learn that a joint may be absent
TRUNCATED = replace(_GENTLE, zoom=0.2, shift=0.04, close_ups=0.35)

_OTHER_PEOPLE = Variety(turn=True, size=0.15, build=0.1, bend=4, tilt=3, wobble=13)
_PAPER_STEPS = 200 * 24_371  # 200 epochs of Human3.6M
LIFTER_RECIPES = {
    "quick": LifterRecipe(Schedule(1000, 256, rate=4e-3), _OTHER_PEOPLE),
    "course": LifterRecipe(Schedule(7000, 1024, rate=3e-3, weight_decay=0.15), _OTHER_PEOPLE),
    "paper": LifterRecipe(
        Schedule(
            _PAPER_STEPS, 64, "adamw", 1e-3, 0, 0, "exponential", 0.96 ** (_PAPER_STEPS / 1e5)
        ),
        Variety(),
    ),
}
_PHOTOGRAPHS = Variety(turn=True, build=0.12, bend=14, tilt=8, wild=True)
BODY_RECIPES = {
    "quick": LifterRecipe(LIFTER_RECIPES["quick"].schedule, _PHOTOGRAPHS),
    "course": LifterRecipe(Schedule(7000, 1024, rate=3e-3, weight_decay=0.1), _PHOTOGRAPHS),
}
