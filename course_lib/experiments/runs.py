"""The training runs behind the course's claims. Several claims may share one run."""

import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import torch

from course_lib import datasets, weights
from course_lib.datasets.renders import load_renders
from course_lib.devices import describe_hardware, pick_device
from course_lib.errors import choose
from course_lib.experiments.recipes import BODY_RECIPES, RECIPES, TRUNCATED
from course_lib.models.backbone import freeze_early_layers
from course_lib.models.body_lifter import body_lifter_config
from course_lib.models.cascade import CascadeConfig, cascade_config
from course_lib.models.deeppose import deeppose_config
from course_lib.models.hourglass import hourglass_config
from course_lib.models.lifter import lifter_config
from course_lib.models.tapped import TappedConfig
from course_lib.training import History, Schedule, fit
from course_lib.training.detection import fit_detector
from course_lib.training.hands import fit_hands
from course_lib.training.lifting import Variety, fit_lifter
from course_lib.training.stages import add_stage, as_cascade, borrow, fingerprint, stage_seed

SAMPLES = 51_200  # that a run sees, unless it is asked for more or fewer
#: What is trained on, and how often in an epoch, to be scored on each dataset's test split
MIXTURES = {"lsp": (("lsp", 5), ("lspet", 1)), "studio": (("studio", 1),)}
#: The clips that a video claim uses, for each dataset that it may be asked to run on
CLIPS = {"mocap-clips": "mocap-clips", "studio": "studio-clips", "lsp": "lsp-moving"}
#: What each kind of hand run is trained on. A trial on the studio takes only the first.
HAND_MIXTURES = {
    "hands": (("studio-hands", 1), ("hand-keypoints", 1)),
    "studio hands": (("studio-hands", 1),),
    "collages": (("studio-hand-scenes", 1), ("hand-keypoints", 3)),
}
Source = Literal["photographs", "motion", "renders", "clips", "hands", "studio hands", "collages"]
TRAINERS: dict[str, Any] = {"motion": fit_lifter, "collages": fit_detector}
TRAINERS |= {"hands": fit_hands, "studio hands": fit_hands}


@dataclass(frozen=True)
class Run:
    """A network and how it is trained. Only the schedule's length and seed are left open."""

    name: str
    config: Any
    rate: float
    batch_size: int = 32
    length: float = 1.0  # how many images it sees, in multiples of the experiment's samples
    augmentation: Any = RECIPES["quick"].augmentation  # or for a lifter, a `Variety`
    after: "Run | None" = None  # the run that trains the stage before, or the model to fine-tune
    optimizer: Any = "muon"
    learns_from: Source = "photographs"
    pretrained: bool = False  # does its trunk start from a download, with its first layers frozen?

    @property
    def frames(self) -> int:
        """How many pictures each item of a batch holds."""
        return getattr(self.augmentation, "frames", 1)

    def schedule(self, samples: int, seed: int) -> Schedule:
        steps = max(1, round(self.length * samples / (self.batch_size * self.frames)))
        seed = stage_seed(seed, len(self.lineage()))
        return Schedule(
            steps, self.batch_size, self.optimizer, self.rate, weight_decay=0, seed=seed
        )

    def lineage(self) -> list["Run"]:
        """The runs that make this one's model, in order, ending with itself."""
        return [*(self.after.lineage() if self.after else []), self]


@dataclass(frozen=True, eq=False)
class Trained:
    model: Any
    history: History
    hardware: str  # that it was trained on


@dataclass(eq=False)
class Lab:
    """Where runs are kept, and at what scale. Asking for a run trains, resumes or just opens it."""

    root: Path
    dataset: str = "lsp"
    samples: int = SAMPLES
    limit: int | None = None  # people in each dataset
    device: str = "auto"
    progress: bool = True
    _done: dict[tuple[str, int], Trained] = field(default_factory=dict, repr=False)

    @property
    def folder(self) -> Path:
        """Each scale has its own, so that a quick trial never replaces a long experiment."""
        people = f"-of-{self.limit}" if self.limit else ""
        return self.root / f"{self.dataset}-{self.samples}{people}"

    def load(self, name: str | None = None, split: str = "test") -> datasets.PoseDataset:
        """Pictures from a split of the experiment's dataset, or of another."""
        if name is None and self.dataset == "mocap":
            return self.renders(split)
        return datasets.load(name or self.dataset, split, self.limit)

    def renders(self, split: str) -> datasets.PoseDataset:
        return load_renders(self.dataset, split, self.limit)

    def clips(self, split: str) -> datasets.PoseDataset:
        return self.load(choose("dataset for video claims", self.dataset, CLIPS), split)

    def views(self, split: str) -> datasets.Views:
        return datasets.load_views(self.dataset, split, self.limit)

    @cached_property
    def _photographs(self) -> "Lab":
        return replace(self, dataset="lsp", _done={})

    @cached_property
    def _hands(self) -> "Lab":
        return replace(self, dataset="hand-keypoints", _done={})

    def home_of(self, run: Run) -> "Lab":
        """The lab that trains and keeps a run. Motion capture has no photographs, so LSP's does.

        Hand runs are all kept by the lab of hand-keypoints, whatever they are scored on.
        """
        if run.learns_from in HAND_MIXTURES:
            return self if self.dataset in ("studio", "hand-keypoints") else self._hands
        elsewhere = run.learns_from == "photographs" and self.dataset == "mocap"
        return self._photographs if elsewhere else self

    def mixture(self) -> list[tuple[datasets.PoseDataset, int]]:
        parts = choose("dataset for claims", self.dataset, MIXTURES)
        return [(self.load(name, "train"), times) for name, times in parts]

    def check_data(self, run: Run) -> None:
        """Raise now whatever error a missing dataset or a failed download would raise later."""
        if run.pretrained and not any(self.folder.glob(f"{run.name}-*")):
            weights.network_for(run.config)(run.config, True)
        if run.learns_from == "photographs":
            self.mixture()
        elif run.learns_from in HAND_MIXTURES:
            self._training_data(run)
        else:
            _ = self.clips("test") if run.learns_from == "clips" else self.views("test")

    def _training_data(self, run: Run) -> Any:
        if run.learns_from == "photographs":
            return self.mixture()
        if run.learns_from in HAND_MIXTURES:
            parts = HAND_MIXTURES[run.learns_from][: 1 if self.dataset == "studio" else None]
            return [(self.load(name, "train"), times) for name, times in parts]
        sources: dict[str, Any] = {
            "motion": self.views,
            "renders": self.renders,
            "clips": self.clips,
        }
        return sources[run.learns_from]("train")

    def _untrained(self, run: Run, seed: int) -> Any:
        before = run.after and copy.deepcopy(self.trained(run.after, seed).model)
        torch.manual_seed(seed)
        if not (before and isinstance(run.config, CascadeConfig)):
            begun = (self.folder / f"{run.name}-{seed}" / weights.CHECKPOINT_FILE).exists()
            download = [not begun] if run.pretrained else []
            model = weights.network_for(run.config)(run.config, *download)
            freeze_early_layers(model)
            borrow(model, before.state_dict() if before else {})
            return model
        if not isinstance(before.config, CascadeConfig):
            before = as_cascade(before, run.config)
        add_stage(before, self.mixture()[0][0], run.augmentation.margin)
        return before

    def trained(self, run: Run, seed: int) -> Trained:
        if self.home_of(run) is not self:
            return self.home_of(run).trained(run, seed)
        if (run.name, seed) not in self._done:
            folder, model = self.folder / f"{run.name}-{seed}", self._untrained(run, seed)
            before = run.after and self.trained(run.after, seed).model
            history = TRAINERS.get(run.learns_from, fit)(
                model,
                self._training_data(run),
                run.schedule(self.samples, seed),
                run.augmentation,
                folder=folder,
                settings={"init": fingerprint(before.state_dict())} if before else None,
                card=weights.Card(notes=describe_hardware(pick_device(self.device))),
                device=self.device,
                progress=self.progress and f"{run.name}, seed {seed}",
            )
            self._done[run.name, seed] = Trained(model, history, weights.read(folder).card.notes)
        return self._done[run.name, seed]


def _stacked(stacks: int, supervised: bool = True) -> Run:
    """Eight residuals' worth at each position, shared out among `stacks` hourglasses."""
    shape = {"channels": 32, "stacks": stacks, "repeats": 8 // stacks}
    config = hourglass_config("quick", intermediate=supervised, **shape)
    name = f"hourglass-{stacks}x{8 // stacks}" + ("" if supervised else "-unsupervised")
    return Run(name, TappedConfig(**vars(config)) if supervised and stacks == 1 else config, 8e-3)


HOURGLASS = Run("hourglass", hourglass_config("quick"), 8e-3)
SUPERVISED = {stacks: _stacked(stacks) for stacks in (1, 2, 4, 8)}
UNSUPERVISED = {stacks: _stacked(stacks, supervised=False) for stacks in (1, 2)}
PRESENCE = Run(
    "hourglass-squared-error",
    hourglass_config("quick", loss="squared_error"),
    8e-3,
    augmentation=TRUNCATED,
)
DEEPPOSE = Run("deeppose", deeppose_config("quick"), 4e-3)
UNSQUARED = Run("deeppose-unsquared", deeppose_config("quick", squared=False), 4e-3)
#: A refiner's batch of 9 people is 126 crops, so it sees about four times as many samples.
STAGE_2 = Run("deeppose-stage2", cascade_config("quick", stages=2), 4e-3, 9, 0.3, after=DEEPPOSE)
STAGE_3 = replace(STAGE_2, name="deeppose-stage3", config=cascade_config("quick"), after=STAGE_2)


def _lifter(name: str, **changes: Any) -> Run:
    """The paper's lifter, loss and optimiser, at half the width and with one thing changed."""
    config = lifter_config("paper", width=512, **changes)
    return Run(name, config, 2e-3, 128, 6, Variety(), optimizer="adamw", learns_from="motion")


LIFTER = _lifter("lifter")
ABLATED = {
    "residuals": _lifter("lifter-no-residuals", residual=False),
    "batch norm": _lifter("lifter-no-norms", batch_norm=False, max_norm=False),
    "dropout": _lifter("lifter-no-dropout", dropout=0.0),
    "max-norm": _lifter("lifter-no-max-norm", max_norm=False),
}
BLOCKS = {n: LIFTER if n == 2 else _lifter(f"lifter-depth-{n}", blocks=n) for n in (1, 2, 4)}
WORLD_FRAME = _lifter("lifter-world-frame", frame="world")
BODY_LIFTER = Run(
    "body3d",
    body_lifter_config("quick"),
    4e-3,
    256,
    5,
    BODY_RECIPES["quick"].variety,
    learns_from="motion",
)
FINE_TUNED = replace(
    HOURGLASS, name="hourglass-fine-tuned", rate=4e-3, after=HOURGLASS, learns_from="renders"
)
