"""The `pose-course` command. Each subcommand is one call into the library.

Imports are inside the commands, so that `--help` does not wait for PyTorch.
"""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from course_lib.errors import CourseError, choose

app = typer.Typer(
    help="Pose Course: predict, train and evaluate pose estimators, and test their papers' claims.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
data_app = typer.Typer(help="List, download and inspect datasets.", no_args_is_help=True)
app.add_typer(data_app, name="data")

MODEL_HELP = "A shipped model's name, a weights file, or a training run's folder."
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Limit = Annotated[int | None, Option(help="Use only so many samples of each dataset.")]
Detections = Annotated[
    Path | None, Option(help="A file of 2D detections on h36m, for a lifter. [default: true 2D]")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Only = Annotated[str, Option(help="Exercises' names, with commas between. [default: all]")]


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _parse_box(text: str) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = map(float, _words(text.strip(" ()[]")))
    except ValueError:
        raise CourseError(f"--box needs four numbers, X,Y,W,H, not {text!r}.") from None
    return x, y, width, height


@app.command()
def predict(
    paths: Annotated[list[Path], Argument(help="Images, videos and folders.")],
    model: Annotated[str, Option(help=MODEL_HELP)] = "hourglass",
    box: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="The subject's left, top, width and height.")
    ] = None,
    json_file: Annotated[Path | None, Option("--json", help="Write the poses here.")] = None,
    draw: Annotated[Path | None, Option(help="Write drawings to this folder.")] = None,
    device: Device = "auto",
) -> None:
    """Find the main person's pose, or every hand's. Prints JSON, unless given --json or --draw."""
    corner = None if box is None else _parse_box(box)
    from course_lib import inference

    result = inference.predict(
        *paths, model=model, box=corner, json_file=json_file, draw=draw, device=device
    )
    if written := [str(path) for path in (json_file, draw) if path]:
        print(f"{result.summary()} Wrote {' and '.join(written)}")
    else:
        print(result.to_json(), end="")
    if result.failures:
        raise CourseError("\n".join(result.failures))


@app.command()
def train(
    model: Annotated[
        str,
        Argument(
            help="hourglass, deeppose, chained, chained-video, lifter, body3d, hand-detector, "
            "hand-maps or hand."
        ),
    ],
    size: Annotated[
        str, Option(help="quick, course or paper; also hourglass's fast and chained's inception.")
    ] = "quick",
    dataset: Annotated[
        str | None,
        Option(help="A name, a label file, or a mixture: lsp:3+studio. [default: the studio]"),
    ] = None,
    out: Annotated[Path | None, Option(help="The run's folder. [default: runs/MODEL-SIZE]")] = None,
    init: Annotated[str | None, Option(help="Start from these weights.")] = None,
    teacher: Annotated[
        str | None, Option(help="A trained hourglass, whose heatmaps this one learns to copy.")
    ] = None,
    input_size: Annotated[int | None, Option(help="The side of a crop, in pixels.")] = None,
    close_ups: Annotated[
        float | None, Option(min=0, max=1, help="The share of crops that show only the upper body.")
    ] = None,
    stages: Annotated[
        int | None, Option(help="How many of DeepPose's stages. [default: 3]")
    ] = None,
    sigma: Annotated[
        float | None, Option(help="The side of a DeepPose refiner's crop, in torso diameters.")
    ] = None,
    order: Annotated[
        str | None, Option(help="A chain's joints, with commas between. [default: easiest first]")
    ] = None,
    frames: Annotated[
        int | None, Option(help="In each of a video chain's training clips. [default: 8]")
    ] = None,
    horizon: Annotated[
        int | None, Option(help="How many earlier poses a video chain is told. [default: 3]")
    ] = None,
    detections: Detections = None,
    validate: Annotated[
        bool, Option(help="Hold some of a lifter's training subjects out, and score on them.")
    ] = False,
    steps: int | None = None,
    batch_size: int | None = None,
    rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    final: Annotated[float | None, Option(help="The last rate, as a share of the peak.")] = None,
    seed: int | None = None,
    limit: Limit = None,
    device: Device = "auto",
    compile: Annotated[
        bool, Option(help="Use torch.compile, which pays on long GPU runs.")
    ] = False,
) -> None:
    """Train a model by its size's recipe. Run the same command again to resume."""
    from course_lib.experiments.hand_trainer import HAND_MODELS, train_hands
    from course_lib.experiments.lifter_trainer import LIFTERS, train_lifter
    from course_lib.experiments.trainer import TRAINABLE, train_model
    from course_lib.training.team import leads
    from course_lib.viz import learning_curve

    choose("model to train", model, TRAINABLE | LIFTERS | HAND_MODELS)
    pictures: dict[str, Any] = {"input_size": input_size, "close_ups": close_ups, "order": order}
    pictures |= {"stages": stages, "sigma": sigma, "frames": frames, "horizon": horizon}
    pictures |= {"teacher": teacher}
    joints = {"detections": detections, "validate": validate or None}
    trainer: Any = train_lifter if model in LIFTERS else train_model
    own = set(joints if model in LIFTERS else pictures)
    if model in HAND_MODELS:
        trainer, own = train_hands, {"input_size"}
    options = pictures | joints | {"dataset": dataset}
    given = {key: value for key, value in options.items() if value is not None}
    if foreign := [key.replace("_", "-") for key in given if key not in {*own, "dataset"}]:
        raise CourseError(f"--{foreign[0]} does not apply to {model}.")
    folder, history = trainer(
        *(model, size),
        **given,
        out=out,
        init=init,
        limit=limit,
        device=device,
        compile=compile,
        steps=steps,
        batch_size=batch_size,
        rate=rate,
        final=final,
        seed=seed,
    )
    if leads():
        learning_curve(history).savefig(folder / "curve.png")
        print(f"Trained for {len(history.losses)} steps. The model and its curve are in {folder}")


@app.command()
def evaluate(
    model: Annotated[str, Argument(help=MODEL_HELP)],
    dataset: Annotated[
        str | None, Option(help="A name, or a label file. [default: the studio]")
    ] = None,
    split: Annotated[str | None, Option(help="[default: test, or val if it has none]")] = None,
    limit: Limit = None,
    flip: Annotated[bool, Option(help="Average with the mirrored picture.")] = True,
    stages: Annotated[int | None, Option(help="Stop a DeepPose cascade after so many.")] = None,
    beam: Annotated[
        int | None, Option(help="Decode an image chain by beam search of this width.")
    ] = None,
    detections: Detections = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Score a model on a dataset."""
    from course_lib import inference

    report = inference.evaluate(
        model,
        dataset,
        split,
        limit=limit,
        flip=flip,
        stages=stages,
        beam=beam,
        detections=detections,
        device=device,
    )
    print(json.dumps(vars(report), indent=2) if as_json else report)


@app.command()
def export(
    model: Annotated[str, Argument(help=MODEL_HELP)],
    out: Annotated[Path, Option(help="The file to write, ending in .onnx.")],
    flip: Annotated[bool, Option(help="Build in the flip test, which doubles the work.")] = True,
    force: Annotated[bool, Option(help="Replace a file that is there.")] = False,
    half: Annotated[bool, Option(help="Store weights in float16, at half the size.")] = False,
) -> None:
    """Write a model as ONNX, and check that ONNX Runtime agrees with PyTorch."""
    from course_lib.inference.export import export

    difference = export(model, out, flip, force, half)
    print(f"Wrote {out}. Its answers differ from PyTorch's by {difference:.0e} of their size.")


@app.command()
def reproduce(
    claims: Annotated[list[str] | None, Argument(help="Names of claims. [default: all]")] = None,
    out: Annotated[Path, Option(help="Where runs and results are kept.")] = Path("runs/claims"),
    dataset: Annotated[
        str | None, Option(help="studio, for a trial. [default: the claim's]")
    ] = None,
    samples: Annotated[
        int | None, Option(help="How many pictures each run sees. [default: as recorded]")
    ] = None,
    limit: Limit = None,
    record: Annotated[
        bool, Option(help="For authors: replace the results that the lessons show.")
    ] = False,
    list_only: Annotated[
        bool, Option("--list", help="Only print the results that come with the course.")
    ] = False,
    device: Device = "auto",
) -> None:
    """Test a paper's claim again. Run the same command again to resume."""
    from course_lib.experiments.records import recorded, recorded_names

    if list_only:
        print(*map(recorded, claims or recorded_names()), sep="\n\n")
        return
    from course_lib.experiments.reproduce import reproduce

    results = reproduce(
        claims or (),
        out,
        dataset=dataset,
        samples=samples,
        limit=limit,
        record=record,
        device=device,
    )
    for result, path in results:
        print(f"{result}\n  Wrote {path}\n", flush=True)


@data_app.command("list")
def list_data() -> None:
    """Show each dataset, and whether it is on this machine."""
    from course_lib.datasets.catalog import CATALOG, is_present
    from course_lib.datasets.motions import MOTIONS, has_motion
    from course_lib.files import data_home

    print(f"Datasets in {data_home()}")
    for name, info in CATALOG.items():
        state = "present" if is_present(name) else "missing"
        print(f"{name:20}{state:9}{', '.join(info.splits):18}{info.title}")
    print("3D poses, for lifters")
    for name, motion in MOTIONS.items():
        state = "present" if has_motion(name) else "missing"
        print(f"{name:20}{state:9}{'train, test':18}{motion.title}")


@data_app.command("show")
def show_data(
    name: Annotated[str, Argument(help="A dataset of pictures, or a label file of your own.")],
    draw: Annotated[Path | None, Option(help="Write a new picture of some labels here.")] = None,
) -> None:
    """Say how a dataset's labels were read, and draw a few."""
    from course_lib.viz.labels import survey

    print(survey(name, draw))


@data_app.command("get")
def get_data(
    name: str,
    url: Annotated[
        list[str] | None, Option(help="An address or a file; once for each archive.")
    ] = None,
) -> None:
    """Download a dataset. Its terms are its owners', not the course's."""
    from course_lib.datasets.catalog import describe
    from course_lib.datasets.download import download
    from course_lib.datasets.motions import MOTIONS

    if name not in MOTIONS and (source := describe(name).made_from):
        raise CourseError(
            f"The course makes {name} from {source}. data/README.md says how to get that."
        )
    if name in MOTIONS and MOTIONS[name].folders:
        raise CourseError(f"{name} has to be fetched by hand. data/README.md says how.")
    print(describe(name).terms)
    if describe(name).read:
        print(f"Downloaded to {download(name, url or ())}")


@app.command()
def bench(
    model: Annotated[str | None, Option(help="Time only this shipped model.")] = None,
    mediapipe: Annotated[
        Path | None,
        Option(metavar="PYTHON", help="Time --model beside this Python's MediaPipe instead."),
    ] = None,
    work: Annotated[str | None, Option(help="Time only data, training or prediction.")] = None,
    device: Device = "auto",
    compile: Annotated[bool, Option(help="Let the course's trainer use torch.compile.")] = False,
    as_json: AsJson = False,
) -> None:
    """Time rendering, loading, metrics, training and prediction on this machine."""
    from course_lib.experiments.benchmarks import run_benchmarks
    from course_lib.experiments.rival import beside_mediapipe

    results, rows = {}, run_benchmarks(device, model, work, compile)
    if mediapipe:
        rows = beside_mediapipe(model or "hourglass", mediapipe, device)
    for name, value in rows:
        results[name] = value
        if not as_json:
            print(f"{name:76}{value:12,.1f}", flush=True)
    if as_json:
        print(json.dumps(results, indent=2))


@app.command()
def assign(
    lessons: Annotated[list[str], Argument(help="Lesson numbers.")],
    out: Annotated[Path, Option(help="A new folder.")],
    only: Only = "",
    autograder: Annotated[bool, Option(help="Also write Otter's zip, for Gradescope.")] = True,
) -> None:
    """For instructors: write student notebooks, their solutions and an autograder."""
    from course_lib.teaching.grading.assignments import assign

    for path, names in assign(lessons, out, _words(only), autograder).items():
        print(f"{path.name}: {', '.join(names)}")
    print(f"Give students {out / 'student'} only. The rest of {out} holds the answers.")


@app.command()
def grade(
    folder: Annotated[Path, Argument(help="Submitted notebooks, as Canvas or Moodle name them.")],
    out: Annotated[Path, Option(help="A new folder.")] = Path("grades"),
    only: Only = "",
    seconds: Annotated[float, Option(help="The most processor time for one answer.")] = 10,
) -> None:
    """For instructors: write a gradebook and feedback. This runs students' code, as you."""
    from course_lib.teaching.grading.gradebook import grade

    print(grade(folder, out, _words(only), seconds))
    print(f"Wrote {out / 'gradebook.csv'} and {out / 'feedback'}")


@app.command()
def notebooks(
    names: Annotated[list[str] | None, Argument(help="Lesson numbers. [default: all]")] = None,
    run: Annotated[bool, Option(help="Execute the lessons, and not only sync them.")] = True,
    force: Annotated[bool, Option(help="Overwrite edits to generated cells and files.")] = False,
) -> None:
    """For authors: sync lessons with the library, run and clean them, and make the exercises."""
    from course_lib.teaching.build import build_lessons

    for line in build_lessons(names or (), run=run, force=force):
        print(line, flush=True)


@app.command()
def site(out: Annotated[Path, Option(help="A new folder.")] = Path("site")) -> None:
    """For authors: build the course's web site."""
    from course_lib.teaching.site import build_site

    build_site(out)
    print(f"Open {out / 'index.html'}")


def main() -> None:
    try:
        app()
    except (CourseError, OSError) as error:
        sys.exit(f"Error: {error}")
