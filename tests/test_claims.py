"""Declaring a claim, running it, and what the course has on record."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import timm
import torch

from course_lib import weights
from course_lib.errors import CourseError
from course_lib.experiments import measures, records, runs
from course_lib.experiments.claims import CLAIMS, Claim
from course_lib.experiments.claims_page import claims_page
from course_lib.experiments.records import FAILS, HOLDS, UNCLEAR, Series, recorded
from course_lib.experiments.reproduce import reproduce, run_claim, settings_of
from course_lib.experiments.runs import Lab, Run
from course_lib.training import loop
from course_lib.viz import draw_curves, draw_seeds, panels
from tests.helpers import (
    close,
    tiny_cascade,
    tiny_chain,
    tiny_detector,
    tiny_hand,
    tiny_model,
    tiny_video_chain,
)

ROOT = Path(__file__).parents[1]
OLD = Path(__file__).parent / "files" / "format-1-result"
TINY = {"dataset": "studio", "samples": 16, "limit": 24, "device": "cpu", "progress": False}


def result(needs, **variants):
    series = {label: Series("run", values, [], []) for label, values in variants.items()}
    return replace(recorded("occlusion"), variants=series, needs=needs)


@pytest.mark.parametrize(
    ("a", "needed", "verdict"),
    [
        ([12, 23, 34], 0, HOLDS),  # far less than the spread between seeds, but in every seed
        ([9, 22, 34], 0, UNCLEAR),
        ([8, 17, 26], 0, FAILS),
        ([8, 17, 26], -5, HOLDS),
        ([10, 20, 30], 0, UNCLEAR),
    ],
)
def test_verdicts(a, needed, verdict):
    assert result([("a", "b", needed)], a=a, b=[10, 20, 30]).verdict == verdict


def test_a_lower_error_is_a_lead():
    errors = result([("a", "b", 1)], a=[8, 17, 26], b=[10, 20, 30])
    assert replace(errors, lower_is_better=True).verdict == HOLDS


def test_a_lifting_claim_trains_its_detectors_and_its_lifter(tmp_path):
    ((record, _),) = reproduce(["fine-tuned-detector"], tmp_path, **TINY)
    assert list(record.runs) == ["hourglass", "hourglass-fine-tuned", "body3d"]
    assert record.variants["true 2D"].values != record.variants["hourglass"].values
    before, after = (
        weights.read(path).part("model.") for path in sorted(tmp_path.glob("*/hour*-0"))
    )
    moved = (after["heads.0.weight"] - before["heads.0.weight"]).abs().max()
    assert 0 < moved < 0.02  # it was trained further, and did not start again
    assert record.lower_is_better and record.mean_pose > 100


def test_the_interval_by_hand_and_the_worst_comparison_decides():
    given = {"a": [12, 23, 34], "b": [10, 20, 30], "c": [15, 20, 35]}
    (one,) = result([("a", "b", 0)], **given).comparisons()
    close([one.low, one.high], [3 - 2.92 / 3**0.5, 3 + 2.92 / 3**0.5])
    assert result([("a", "b", 0), ("a", "c", 0)], **given).verdict == UNCLEAR
    assert result([("a", "c", 0), ("b", "a", 0)], **given).verdict == FAILS


@pytest.fixture
def toy(monkeypatch):
    """A claim on tiny networks, with a cascade among them."""
    config = tiny_cascade().config
    first = Run("first", config.first, 1e-2, batch_size=4)
    second = Run("second", config, 1e-2, batch_size=2, length=0.5, after=first)
    variants = {"one": (first, measures.pck()), "two": (second, measures.pck())}
    claim = Claim(
        "toy", "00", "Two beat one", "PCK", variants, [("two", "one", 0)], "", seeds=(0, 1)
    )
    monkeypatch.setitem(CLAIMS, "toy", claim)
    monkeypatch.setattr(loop, "ROUND", 2)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    return claim


def test_an_interrupted_claim_resumes_to_the_same_result(toy, tmp_path, monkeypatch):
    ((expected, path),) = reproduce(["toy"], tmp_path / "unbroken", **TINY)
    assert recorded("toy", path.parent) == expected and not expected.real
    assert expected.command == "pose-course reproduce toy --dataset studio --samples 16 --limit 24"
    assert [run["samples"] for run in expected.runs.values()] == [16, 8 * 14]
    steps, step = [], loop.Step.__call__

    def counted(self, batch):
        steps.append(1)
        if len(steps) == 11:  # in the middle of the first seed's refiner
            raise KeyboardInterrupt
        return step(self, batch)

    monkeypatch.setattr(loop.Step, "__call__", counted)
    with pytest.raises(KeyboardInterrupt):
        list(reproduce(["toy"], tmp_path, **TINY))
    assert not list(tmp_path.glob("*/toy.json"))
    for _ in range(2):
        ((again, _),) = reproduce(["toy"], tmp_path, **TINY)
        assert again.variants == expected.variants and len(steps) == 16 + 1
    assert len({tuple(curve) for curve in again.variants["two"].y}) == 2  # the seeds differ


def test_a_later_stage_is_not_resumed_on_top_of_another_first_stage(toy, tmp_path):
    second, _ = toy.variants["two"]
    lab = Lab(tmp_path, **TINY)
    lab.trained(second, 0)
    shutil.rmtree(lab.folder / "first-0")
    with pytest.raises(CourseError, match="init was"):
        Lab(tmp_path, **TINY).trained(replace(second, after=replace(second.after, rate=1e-3)), 0)


def test_bad_requests_are_explained_before_any_training(command, tmp_path):
    assert "Choose from: plausible-shape" in command("reproduce", "halfway", "nope")[0]
    assert "pose-course data get lsp" in command("reproduce", "halfway")[0]
    assert "data get parse" in command("reproduce", "--dataset", "studio")[0]
    assert "needs cmu/ and hdm05/" in command("reproduce", "noise")[0]
    assert "lsp, studio" in command("reproduce", "halfway", "--dataset", "mpii")[0]
    assert "at least 1 sample" in command("reproduce", "--samples", 0)[0]
    assert "--record works only" in command("reproduce", "--record", "--samples", 100)[0]
    assert not (tmp_path / "runs").exists()
    assert str(recorded("halfway")) in command("reproduce", "--list")[1]


def test_every_declared_measure_runs(tmp_path):
    """On tiny networks, in the place of each run."""
    lab, few_clips = Lab(tmp_path, **TINY), Lab(tmp_path, **TINY | {"limit": 2})
    stand_ins = {
        "chain": tiny_chain(),
        "video": tiny_video_chain(),
        "deeppose": tiny_cascade(stages=3).eval(),
        "hourglass": tiny_model(stacks=8).eval(),
        "lifter": weights.load_model("lifter"),
        "body3d": weights.load_model("body3d"),
        "detector": tiny_detector(),
        "hand": tiny_hand(),
    }
    for claim in CLAIMS.values():
        for label, (run, measure) in claim.variants.items():
            if not label.startswith("Parse"):
                model, *others = (stand_ins[r.name.split("-")[0]] for r in (run, *claim.also_runs))
                reading, most = (
                    measure(model, few_clips if run.learns_from == "clips" else lab, *others),
                    2000 if claim.lower_is_better else 100,
                )
                assert -100 <= reading.value <= most and len(reading.x) == len(reading.y), label


def test_measures_score_the_stage_and_the_joints_that_they_name(monkeypatch):
    truth, visible = 100 * torch.rand(2, 14, 2), torch.arange(14).expand(2, 14) >= 3
    missed_hidden = truth.where(visible[..., None], 1e4)
    given = measures.Answers(
        torch.stack([truth + 1e4, missed_hidden]), truth, visible | True, visible
    )
    monkeypatch.setattr(measures, "answers", lambda *_: given)
    chosen = measures.pck(0), measures.pck(), measures.pck(seen=True), measures.pck(seen=False)
    assert [measure(None, None).value for measure in chosen] == [0, 75, 100, 0]
    assert measures.pcp()(None, None).y == [100, 100, 50, 50]
    assert measures.cascade_gain([0.2])(None, None).value == 75


def test_too_few_people_is_an_error_and_not_a_nan(toy, tmp_path):
    run, _ = toy.variants["one"]
    empty = replace(toy, variants={"one": (run, lambda *_: measures.Reading(torch.nan))})
    with pytest.raises(CourseError, match="too few test people"):
        run_claim(empty, Lab(tmp_path, **TINY))


def test_rivals_really_are_of_equal_size_or_cost():
    sizes = [
        run["parameters"]
        for name in ("stacks-and-supervision", "more-stacks")
        for run in recorded(name).runs.values()
    ]
    costs = [run["multiply_adds"] for run in recorded("heatmaps-or-regression").runs.values()]
    assert max(sizes) < 1.1 * min(sizes) and max(costs) < 1.05 * min(costs)


@pytest.mark.parametrize(
    "name", [n for n, c in CLAIMS.items() if c.lesson in ("06", "07") and n != "two-scales"]
)
def test_rival_chains_are_trained_at_equal_cost(name):
    kept = recorded(name).runs
    costs = [
        sum(kept[r.name]["multiply_adds"] * kept[r.name]["samples"] for r in run.lineage())
        for run, _ in CLAIMS[name].variants.values()
    ]
    assert max(costs) < 1.02 * min(costs)


def test_a_video_claim_starts_each_rival_from_one_network(tmp_path):
    claim = replace(CLAIMS["jitter"], seeds=(0,))
    record = run_claim(claim, lab := Lab(tmp_path, **TINY | {"limit": 2, "samples": 64}))
    assert not record.real and record.runs["video-rnn"]["samples"] == 64
    first, *rivals = claim.all_runs()
    start = lab.trained(first, 0).model.state_dict()
    for rival in rivals:
        begun = lab._untrained(rival, 0).state_dict()
        assert all(torch.equal(begun[key], start[key]) for key in start)


@pytest.mark.parametrize(
    "run",
    [*runs.UNSUPERVISED.values(), runs.SUPERVISED[1], runs.SUPERVISED[2]],
    ids=lambda run: run.name,
)
def test_only_supervised_runs_have_a_loss_on_the_way(run):
    model = weights.network_for(run.config)(replace(run.config, repeats=1))
    last = model.heads[-1]
    torch.nn.init.zeros_(last.weight)  # so that no gradient comes back from the final loss
    model.loss(
        torch.rand(2, 3, 64, 64), 64 * torch.rand(2, 14, 2), torch.ones(2, 14) > 0
    ).backward()
    assert bool(model.stem[0][0].weight.grad.any()) == run.config.intermediate


@pytest.mark.parametrize("name", CLAIMS)
def test_each_claim_is_on_record_as_declared_and_above_the_floor(name):
    claim, record = CLAIMS[name], recorded(name)
    assert (record.statement, record.metric, record.needs) == (
        claim.statement,
        claim.metric,
        claim.needs,
    )
    rendered = any(run.learns_from in ("renders", "clips") for run in claim.all_runs())
    assert record.real == (not rendered and claim.dataset != "studio-hands")
    assert record.dataset == claim.dataset and len(set(record.seeds)) >= 3
    assert {k: v.run for k, v in record.variants.items()} == {
        k: run.name for k, (run, _) in claim.variants.items()
    }
    for run in claim.all_runs():
        kept = record.runs[run.name]
        assert kept["settings"] == settings_of(run, runs.SAMPLES), f"record {name} again"
        assert kept["samples"] >= 50_000 and record.lower_is_better == claim.lower_is_better
        if "ap" in kept:
            assert min(kept["ap"]) > record.mean_pose + 8
        elif "pa_mpjpe" in kept:
            assert max(kept["pa_mpjpe"]) < 0.85 * recorded("grasping").mean_pose
        elif "mpjpe" in kept:
            assert max(kept["mpjpe"]) < 0.85 * record.mean_pose
        else:
            assert (
                min(kept["pck"])
                > recorded("jitter" if run.learns_from == "clips" else "halfway").mean_pose + 8
            )


def test_hand_claims_share_their_runs_whatever_they_are_scored_on(tmp_path, monkeypatch):
    downloads, create = [], timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda name, pretrained: downloads.append(pretrained) or create(name)
    )
    labs = [Lab(tmp_path, name) for name in ("ge2019", "hand-keypoints", "studio-hands")]
    (run,) = CLAIMS["grasping"].all_runs()
    assert {lab.home_of(run).folder.name for lab in labs} == {"hand-keypoints-51200"}
    results = reproduce(["learned-detector", "self-occlusion"], tmp_path, **TINY)
    assert [list(record.runs) for record, _ in results] == [["detector"], ["hand-gcn"]]
    assert downloads == [True] * 4  # one to check, and one for each seed
    with pytest.raises(CourseError, match="Choose from: ge2019, studio"):
        list(reproduce(["refinement"], tmp_path, dataset="lsp"))


def test_the_claims_page_is_current():
    assert (ROOT / "docs/claims.md").read_text(encoding="utf-8") == claims_page()


def test_a_result_of_format_1_still_opens_and_draws():
    record, (_, (seeds, curves)) = recorded("occlusion", OLD), panels(2)
    assert record.verdict == HOLDS and len(record.runs) == 1
    draw_seeds(seeds, record)
    draw_curves(curves, record, ["hidden"])
    assert list(seeds.lines[0].get_xdata()) == record.variants["visible"].values
    close(curves.lines[0].get_ydata()[7], record.variants["hidden"].mean, 0.01)


def test_files_that_are_not_results_are_refused_by_name(tmp_path):
    shutil.copy(OLD / "occlusion.json", tmp_path)
    with pytest.raises(CourseError, match="It has: occlusion"):
        recorded("other", tmp_path)
    for text, message in [
        ("{", "not a Pose Course result"),
        ("[]", "not a Pose Course result"),
        (json.dumps({"format": records.FORMAT + 1}), "newer"),
    ]:
        (tmp_path / "other.json").write_text(text)
        with pytest.raises(CourseError, match=f"other.json .*{message}"):
            recorded("other", tmp_path)
