"""Each check accepts the solution, and rejects the stub and typical wrong answers."""

import importlib
import inspect
import pkgutil

import pytest
import torch

from course_lib import geometry
from course_lib.errors import CourseError
from course_lib.teaching import check, exercises
from course_lib.teaching.cells import blank
from course_lib.teaching.checks import all_exercises, judge

#: For each exercise: a piece of the solution, what a student might write instead, and the advice.
SLIPS = {
    "normalize": [
        ("/ size", "/ size + 0.5", "spans 0 to 1"),
        ("/ size", "/ size.flip(-1)", "exchanged"),
        ("None, ", "", "joint axis"),
    ],
    "transform": [(".mT", "", "wrong way"), (" + matrix[..., None, :2, 2]", "", "shift")],
    "mirror_joints": [
        ("width - 1 -", "width -", "1 too large"),
        ("swap_sides(mirrored, skeleton, -2)", "mirrored", "kept their names"),
        ("swap_sides(mask, skeleton, -1)", "mask", "mask has to change"),
    ],
    "pck": [
        ("<=", "<", "use <="),
        (" & (yardstick > 0)[:, None]", "", "positive yardstick"),
        ("yardstick[:, None]", "yardstick", "joint axis"),
    ],
    "pcp": [
        ("amax(-1)", "mean(-1)", "worse end"),
        (".all(-1)", ".any(-1)", "both of its ends"),
        ("errors(truth[:, ends[:, 0]], truth", "errors(predicted[:, ends[:, 0]], predicted", ""),
    ],
    "world_to_camera": [(".mT", "", "wrong way"), ("xyz - eye", "xyz + eye", "eye was added")],
    "project": [
        ("uv if distortion is None else distort(uv, distortion)", "uv", "ignored"),
        ("xyz[..., 2:]", "xyz[..., 2]", "keeps the last axis"),
    ],
    "Standardizer": [(".std(0)", ".var(0)", "variance"), ("1e-3 *", "0 *", "a thousandth")],
    "limit_norm": [
        (".norm()", ".norm(dim=1, keepdim=True)", "whole matrix"),
        (".clamp(min=1)", "", "not be enlarged"),
        (".norm()", ".norm().detach()", "flow through"),
    ],
    "ResidualNetwork": [
        ("x + block(x)", "block(x)", "added"),
        ("if self.residual", "if 1", "ignored"),
    ],
    "procrustes": [
        ("torch.linalg.det(u @ vt).sign()", "1", "mirrored back"),
        ("(sigma * signs)", "sigma", "flipped sign"),
        (".clamp(min=1e-12)", "", "clamp"),
    ],
    "on_the_ray": [(" - aside", "", "used up"), ("half = ", "half = -", "nearer point")],
    "cut_off": [("y.minimum", "y.maximum", "runs down"), ("y <= edge", "y > edge", "True means")],
    "trust_of": [
        (".clamp(0, 1)", "", "Clamp"),
        ("(TRUSTED - DOUBTFUL)", "TRUSTED", "between the two"),
    ],
    "forget_framing": [
        ("sum((1, 2), keepdim", "sum(1, keepdim", "share one scale"),
        ("(share * xy).sum(1,", "xy.mean(1,", "weighted"),
        (".clamp(min=1e-6)", "", "clamp the size"),
    ],
    "mirror_space": [
        ("return swap_sides(", "return (lambda points, *_: points)(", "kept their names"),
        ("xyz[..., 1:]]", "xyz[..., 1:2], -xyz[..., 2:]]", "depth alone"),
    ],
    "place_root": [
        ("return torch", "return -torch", "the reverse"),
        ("-uv[..., None]", "uv[..., None]", ""),
    ],
    "encode": [
        ("(2 * sigma**2)", "sigma**2", "too narrow"),
        ("sigma**2", "sigma", "squared"),
        (", device=xy.device", "", "same device as the input"),
        ("    x = torch", "    xy = xy.round()\n    x = torch", "rounded"),
    ],
    "find_peaks": [
        ("index % width, index // width", "index // width, index % width", "row, column"),
        ("shape[-1]", "shape[-2]", "by the height"),
        ("], -1), height", "], -1).float(), height", "type long"),
    ],
    "parabola_offset": [
        (".log()", "", "logs first"),
        ("(c - a)", "(a - c)", "sign"),
        (".clamp(min=1e-6)", "", "Clamp"),
    ],
    "Hourglass": [("self.keep(x) + ", "", "detail is lost"), ("max_pool", "avg_pool", "average")],
    "mirror_heatmaps": [(".flip(-1)", "", "not mirrored"), ("flip(-1)", "flip(-2)", "upside down")],
    "frame_person": [
        ("torch.maximum", "torch.minimum", "shrunk"),
        ("(low + high) / 2", "xy.mean(-2)", "mean"),
    ],
    "denormalize": [
        (" + centre", "", "Add the centre"),
        ("uv * size", "uv * size.flip(-1)", "exch"),
    ],
    "masked_l2": [
        ("labelled[..., None]", "torch.tensor(True)", "unlabelled joint was counted"),
        ("sum(-1).mean()", "mean()", "Add up each"),
        ("gap.norm(dim=-1)", "gap.abs().sum(-1)", "straight line"),
        ("gap.norm(dim=-1)", "gap.square().sum(-1).sqrt()", "no slope"),
        (
            "torch.where(labelled[..., None], predicted.float() - target, 0.0)",
            "labelled[..., None] * (predicted - target)",
            "NaN",
        ),
    ],
    "mirror_units": [
        ("swap_sides(mirrored, skeleton, -2)", "mirrored", "kept their names"),
        ("(mirrored, skeleton", "(-uv, skeleton", "Only the first"),
    ],
    "limb_proportions": [
        (" / size[..., None]", "", "Divide"),
        (".sqrt()", "", "square root"),
        (" - poses.mean(-2, keepdim=True)", "", "own centre"),
    ],
    "balanced_l2": [
        ("counts.clamp(min=1)", "len(labelled)", "own number"),
        (" / (counts > 0).sum().clamp(min=1)", "", "adding them up"),
    ],
    "joint_boxes": [
        ("sigma * ", "", "left out"),
        ("[pose, side]", "[pose - side / 2, side]", "not its corner"),
        ("[:, None, None]", "[:, None]", "first axis"),
    ],
    "own_outputs": [
        (".mT", "", "Move it back"),
        (".diagonal(dim1=1, dim2=2).mT", "[:, 0]", "first crop"),
    ],
    "fit_errors": [
        ("predicted - truth", "truth - predicted", "sign"),
        (".sqrt()", "", "variance"),
        ("(error - mean)", "error", "Subtract the mean"),
        (".nan_to_num(0)", "", "no labels"),
    ],
    "simulate": [
        ("randn_like(truth)", "randn_like(mean)", "same draw"),
        ("randn_like", "rand_like", "uniform"),
        ("+ mean", "- mean", "sign"),
        ("randn_like(truth)", "randn_like(truth[:, :1])", "whole shape"),
    ],
    "Refiner": [
        ("pose + side * step", "pose + (pose + side * step)", "twice"),
        ("side * step", "step", "into pixels"),
    ],
    "smallest_sigma": [
        ("2 * (", "(", "half its side"),
        (".abs().amax(-1)", ".norm(dim=-1)", "square"),
    ],
    "StackedHourglass": [
        ("x = x + self", "x = self", "own input"),
        (" + self.pass_maps[i](maps)", "", "maps are missing"),
        ("torch.stack(outputs)", "outputs[-1]", "every stack"),
    ],
    "stacked_loss": [
        (".sum()", ".mean()", "averaging"),
        ("outputs[-1:]", "outputs[:1]", "Keep the last"),
        ("rescale(xy, 1 / stride)", "xy / stride", "rescale"),
    ],
    "precision_recall": [
        ("descending=True", "", "highest score"),
        ("/ hits[-1]", "/ len(hits)", "not by all"),
        ("ordered.unique_consecutive(return_counts=True)[1]", "torch.ones_like(order)", "equal"),
    ],
    "who_was_found": [("argmin", "argmax", "furthest"), ("argmin", "amin", "We want who")],
    "exit_stack": [
        (".all(-1)", ".any(-1)", "All of them"),
        ("settled[1:]", "settled[:-1]", "stack before"),
    ],
    "runner_up": [
        ("rival_height / height", "rival_height", "Divide"),
        ("<= radius", "== 0", "shoulder"),
    ],
    "discs": [
        ("<= radius**2", "< radius**2", "use <="),
        ("radius**2", "radius", "squared radius"),
        (" | nearest", "", "nearest cell"),
    ],
    "Tower": [
        (".relu()", "", "ReLU is missing"),
        ("padded).sum(0)", "padded).mean(0)", "averaging"),
        ("self.norm(doubled)", "doubled", "self.norm was not"),
    ],
    "JointChain": [
        ("sorted(logits)", "logits", "order of the steps"),
        ("hidden, logits[row] =", "_, logits[row] =", "Pass it along"),
        ("use[:, row, None]", "use[:, t, None]", "by the row"),
        ("self.step(t, hidden, told)", "self.step(t, hidden, told[-1:])", "every earlier"),
    ],
    "mistake_kinds": [
        ("swap_sides(on, skeleton, 2)", "on", "kind of its own"),
        (" & labelled[:, None]", "", "no label"),
    ],
    "likeliest_path": [
        ("best[:, None] + table.log()).max(0)", "best[:, None] + 0 * table).max(0)", "greedy"),
        ("table.log()", "table.T.log()", "row is the earlier"),
    ],
    "jitter": [
        ("truth.diff(dim=0)", "0 * truth[1:]", "true motion"),
        ("(frame.diff() == 1) & ", "", "into the next"),
        (" & labelled[:-1]", "", "both of its ends"),
    ],
    "smooth": [
        ("keep * smoothed[-1] + (1 - keep) *", "(1 - keep) * smoothed[-1] + keep *", "the past"),
        ("smoothed[-1]", "xy[len(smoothed) - 1]", "raw one"),
    ],
    "Recurrence": [
        ("[carried, ", "[memory.hidden, ", "unit size"),
        ("features + ", "", "own features"),
        (".relu()", "", "ReLU"),
    ],
    "TimeChain": [
        ("*poses[:-1]", "*poses", "Drop the oldest"),
        ("Memory(hidden, poses)", "Memory(memory.hidden, poses)", "new hidden state"),
        ("torch.where(use[..., None], given, own)", "own", "what is given"),
    ],
    "undo_swaps": [
        ("option - mended[-1]", "option - xy[len(mended) - 1]", "mended frame"),
        ("other if swapped < kept else pose", "pose", "Nothing was exchanged"),
    ],
    "iou": [(" - shared", "", "counted twice"), (".clamp(min=1e-9)", "", "Clamp the union")],
    "cluster_anchors": [
        (" / population", "", ""),
        (
            "shape_iou(sizes, anchors).argmax(-1)",
            "torch.cdist(sizes, anchors).argmin(-1)",
            "Use IoU",
        ),
        ("anchors.prod(-1).argsort()", "anchors.prod(-1).argsort().flip(0)", "smallest anchor"),
    ],
    "decode_boxes": [
        (" - 0.5", "", "half a pixel"),
        (".sigmoid()", "", "sigmoid"),
        (".exp()", "", "exponential"),
    ],
    "suppress": [
        ("descending=True", "descending=False", "worst first"),
        ("<= overlap", "<= 0.4", "`overlap`"),
    ],
    "vote": [(" * scores", " * 1.0", "by its score"), (">= overlap", ">= 0", "")],
    "bone_directions": [
        ("xyz - parents", "parents - xyz", "from the parent"),
        ("F.normalize(xyz - parents, dim=-1)", "xyz - parents", "unit vector"),
    ],
    "soft_argmax": [
        ("[x, y]", "[y, x]", "x comes first"),
        ("beta * ", "", "by beta"),
        (", device=logits.device", "", "device"),
    ],
    "read_at_peaks": [("x, y =", "y, x =", "exchanged"), ("shape[-1]", "shape[-2]", "as long as")],
    "map_error": [
        ("masked.square()", "masked * (maps - values[..., None, None])", "inside the square"),
        (".sum(", ".mean(", "do not average"),
    ],
    "auc": [(" / (high - low)", "", "width of the range"), ("steps + 1", "steps", "3 thresholds")],
    "grow_hand": [
        (" - joints[ROOT][..., None, :]", "", "from the root"),
        ("PARENTS[joint]", "joint - 1", ""),
    ],
    "normalized_adjacency": [
        (" + torch.eye(len(matrix))", "", "loops first"),
        ("looped.sum(-1)", "matrix.sum(-1)", "after adding"),
        ("scale[None, :]", "scale[:, None]", "rows only"),
    ],
    "GraphConv": [
        ("self.spread @ ", "", "Nothing has spread"),
        ("self.linear(x)", "self.linear(x).relu()", "ReLU"),
    ],
    "features_at": [
        ("rescale(xy, level.shape[-1] / side)", "xy * level.shape[-1] / side", "`rescale`"),
        (".mT", "", "channels come last"),
    ],
    "graph_loss": [(".abs().sum(-1)", ".norm(dim=-1)", "Euclidean"), ("w * ", "", "LEVEL_WEIGHTS")],
    "rings": [(" & (sum(found) == 0)", "", "double back"), ("range(hops)", "range(hops - 1)", "")],
    "overall_speed_up": [
        ("times.sum() / (times / factors)", "(factors * times / times.sum())", "average"),
        ("times.sum() /", "1 /", "add up to 1"),
    ],
    "mirror_some": [
        ("swap_sides(across, skeleton, -2)", "across", "kept their names"),
        ("- 1 - xy", "- xy", "1 too large"),
        ("chosen[:, None, None],", "torch.tensor(chosen.tolist())[:, None, None],", "wait"),
    ],
    "through_float16": [
        ("(gradients * scale).half()", "(gradients.half() * scale)", "before"),
        (".float() / scale", ".div(scale).float()", "before"),
        (" / scale", "", "Divide"),
    ],
    "fold_batch_norm": [
        (".sqrt()", "", "root"),
        ("gain * (bias - norm.running_mean)", "bias - gain * norm.running_mean", "old bias"),
    ],
    "to_pixels": [(" - 0.5", "", "Half a pixel"), ("* size", "* size.flip(-1)", "exchanged")],
    "merge_paths": [
        ("direct + ", "", "direct path"),
        ("onward @ head", "(onward @ head).T", "order"),
    ],
    "resampled_pck": [
        ("correct & counted", "correct", "not counted"),
        (
            "hits[draws].sum(-1) / tries[draws].sum(-1)",
            "(hits / tries)[draws].mean(-1)",
            "Pool",
        ),
    ],
    "unbeaten": [("as_good & better", "as_good", "itself"), ("~(", "(", "beaten ones")],
    "most_different": [
        ("torch.minimum(nearest, distances[row])", "nearest", "counts as labelled"),
        (".argmax()", ".argmin()", ""),
    ],
    "pool_statistics": [
        ("variances + (means - mean) ** 2", "variances", "between"),
        ("counts / counts.sum()", "counts * 0 + 1 / len(counts)", "Weigh"),
    ],
}


def solution(name):
    return all_exercises()[name].reference or hidden(name).reference


def hidden(name):
    pytest.importorskip("instructor", reason="the students' copy has no instructor folder")
    lessons = (module.name for module in pkgutil.iter_modules(exercises.__path__))
    everything = (importlib.import_module(f"instructor.{lesson}").HIDDEN for lesson in lessons)
    return next(exercise for exercise in everything if exercise.name == name)


def rewritten(name, change):
    """The solution, defined again from changed source, as in a student's cell."""
    original = solution(name)
    scope = dict(vars(inspect.getmodule(original)))
    exec(change(inspect.getsource(original)), scope)
    return scope[name]


def stub(name):
    return rewritten(name, lambda s: blank(s, f"{name}.forward" if name[0].isupper() else name))


@pytest.mark.parametrize("name", all_exercises())
def test_the_solution_passes_and_the_stub_does_not(name):
    exercise = all_exercises()[name]
    assert {judge(exercise, solution(name), seed).status for seed in range(30)} == {"passed"}
    assert judge(exercise, stub(name)).status == "unsolved"
    assert len(SLIPS[name]) >= 2


@pytest.mark.parametrize(
    ("name", "old", "new", "advice"), [(n, *s) for n in SLIPS for s in SLIPS[n]]
)
def test_a_wrong_answer_is_rejected_and_its_slip_named(name, old, new, advice):
    verdict = judge(all_exercises()[name], rewritten(name, lambda s: s.replace(old, new)), 0)
    assert verdict.status == "wrong" and advice in verdict.message


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("frame_person", "torch.maximum(span[..., 1], span[..., 0] / aspect)", "span[..., 1]"),
        ("runner_up", "-torch.inf", "0"),
        ("balanced_l2", "(counts > 0).sum().clamp(min=1)", "len(counts)"),
        ("smallest_sigma", "math.ceil", "int"),
        ("exit_stack", "settled[-1] = True", "pass"),
        ("likeliest_path", "(best[:, None] + table.log())", "(best[:, None].exp() * table).log()"),
        ("undo_swaps", "swapped < kept", "swapped <= kept"),
        ("on_the_ray", ".clamp(min=0)", ""),
        ("place_root", "uv * xyz[..., 2:] ", ""),
        ("vote", "total > 0", "total >= 0"),
        ("most_different", "nearest[row] = -1", "pass"),
        ("pool_statistics", ".nan_to_num()", ""),
        ("grow_hand", "F.normalize(directions, dim=-1)", "directions"),
        (
            "rings",
            "(found[-1] @ matrix > 0) & (sum(found) == 0)",
            "(found[-1] @ matrix) * (sum(found) == 0)",
        ),
    ],
)
def test_hidden_cases_catch_what_the_public_ones_let_through(name, old, new):
    shortcut = rewritten(name, lambda source: source.replace(old, new))
    assert judge(all_exercises()[name], shortcut).status == "passed"
    assert judge(hidden(name), shortcut).status == "wrong"
    assert {judge(hidden(name), solution(name), seed).status for seed in range(10)} == {"passed"}


def test_what_the_lesson_goes_on_with(capsys):
    wrong = rewritten("normalize", lambda source: source.replace("/ size", "/ size + 0.5"))
    state = torch.get_rng_state()
    assert check(wrong) is wrong and torch.equal(torch.get_rng_state(), state)
    assert "yours  [1, 2]: 0.75, 0.25\n  target [1, 2]: 0.25, -0.25" in capsys.readouterr().out
    fallback = check(stub("normalize"))
    assert fallback is geometry.normalize and "not solved yet" in capsys.readouterr().out
    check(fallback)
    assert "✓" not in capsys.readouterr().out  # checking twice must not look like a pass
    with pytest.raises(CourseError, match="no exercise 'print'"):
        check(print)


def test_a_wrong_heatmap_is_drawn_beside_the_target(monkeypatch):
    figures = []
    monkeypatch.setattr("course_lib.teaching.checks.show", figures.append)
    check(rewritten("encode", lambda source: source.replace("(2 * sigma**2)", "sigma**2")))
    assert [ax.get_title() for ax in figures[0].axes] == ["yours", "target"]


def test_one_of_pytorchs_complaints_is_not_taken_for_a_blank_answer():
    def normalize(xy, box):
        raise NotImplementedError("argmax(): does not support bool input")

    verdict = judge(all_exercises()["normalize"], normalize)
    assert verdict.status == "wrong" and "support bool" in verdict.message
