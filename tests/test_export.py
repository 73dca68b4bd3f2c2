import json

import pytest
import torch
from onnxruntime import InferenceSession

from course_lib import weights
from course_lib.errors import CourseError
from course_lib.experiments.shipping import PLANNED
from course_lib.images import to_pillow
from course_lib.inference import Predictor, evaluate
from course_lib.inference import export as exporting
from course_lib.inference.export import export
from course_lib.inference.runtime import Planned, open_model
from course_lib.models.chained_video import Stream
from course_lib.models.hand_detector import all_offers
from course_lib.models.hand_maps import estimate
from course_lib.training.fit import plain_crops
from tests.helpers import close, tiny_model, tiny_video_chain


def exported(name, folder, **options):
    """The model, and a function that runs its ONNX file on tensors."""
    export(name, folder / "model.onnx", **options)
    session = InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])

    def run(**inputs):
        answers = session.run(None, {key: value.numpy() for key, value in inputs.items()})
        return [torch.from_numpy(answer) for answer in answers]

    run.session = session
    return weights.load_model(name).requires_grad_(False), run


@pytest.mark.parametrize(
    ("name", "flip"), [("hourglass", True), ("deeppose", True), ("chained", False)]
)
def test_a_body_model_finds_the_same_joints(name, flip, people, tmp_path):
    model, run = exported(name, tmp_path, flip=flip)
    crops = plain_crops(people[:3], model.config.input_size)[0]
    (xy, score), expected = run(images=crops), model.locate(crops, flip)
    close(xy, expected[0], 0.05)
    close(score, expected[1], 2e-3)


def test_the_video_chain_carries_its_memory_from_frame_to_frame(people, tmp_path):
    weights.save_model(tiny_video_chain(), tmp_path / "chain.safetensors")
    model, run = exported(tmp_path / "chain.safetensors", tmp_path)
    crops = plain_crops(people[:2], model.config.input_size)[0]
    videos = torch.stack([crops.roll(4 * t, -1) for t in range(3)], 1)
    memory = torch.zeros(2, *run.session.get_inputs()[1].shape[1:])
    for frames in videos.unbind(1):
        xy, _, memory = run(images=frames, memory=memory)
    close(xy, torch.stack([Stream(model).locate(video)[0][-1] for video in videos]), 0.05)
    assert (xy - model.locate(frames)[0]).abs().max() > 0.2


def test_the_hand_models_give_the_same_boxes_and_poses(some_hands, tmp_path):
    model, run = exported("hand-detector", tmp_path)
    scenes = plain_crops(some_hands[:3], model.config.input_size, 2)[0]
    for theirs, ours in zip(run(images=scenes), all_offers(model, scenes), strict=True):
        torch.testing.assert_close(theirs, ours, rtol=1e-3, atol=1e-2)
    model, run = exported("hand", tmp_path, force=True)
    crops = plain_crops(some_hands[:3], model.config.input_size)[0]
    xy, score, poses = estimate(model, crops)
    for theirs, ours in zip(run(images=crops), (xy, score, poses[-1]), strict=True):
        close(theirs, ours, 0.05)


def test_body3d_takes_the_detectors_scores(tmp_path):
    model, run = exported("body3d", tmp_path)
    xy, score = 300 * torch.rand(7, 14, 2), torch.rand(7, 14) ** 3
    close(run(xy=xy, score=score)[0], model.lift(xy, score), 0.05)


def test_the_command_writes_a_lifter_with_its_card_and_replaces_nothing(command, tmp_path):
    status, printed = command("export", "lifter", "--out", "new folder/é.onnx")
    assert status == 0 and "Wrote" in printed
    content = (tmp_path / "new folder/é.onnx").read_bytes()
    session, model = InferenceSession(content), weights.load_model("lifter")
    xy = 300 + 400 * torch.rand(3, len(model.config.inputs), 2)
    close(session.run(["xyz"], {"xy": xy.numpy()})[0], model.lift(xy), 0.05)
    about = json.loads(session.get_modelmeta().custom_metadata_map["pose-course"])
    assert about["format"] == 1 and about["card"]["terms"] == weights.read("lifter").card.terms
    assert str(weights.SHIPPED.parent).encode() not in content
    for words, message in [
        (("body3d", "--out", "new folder/é.onnx"), "--force"),
        (("lifter", "--out", "model.safetensors", "--force"), "ends in .onnx"),
        (("nothing", "--out", "other.onnx"), "There is no model"),
    ]:
        assert message in command("export", *words)[0]
    assert "runs only an hourglass" in command("evaluate", "new folder/é.onnx")[0]
    assert [path.read_bytes() for path in tmp_path.rglob("*.*")] == [content]


def test_a_file_that_disagrees_with_pytorch_is_not_written(tmp_path, monkeypatch):
    def convert_then_change(model, interface, convert=exporting._convert):
        converted = convert(model, interface)
        next(model.parameters()).neg_()
        return converted

    monkeypatch.setattr(exporting, "_convert", convert_then_change)
    with pytest.raises(CourseError, match="differs from PyTorch"):
        export("lifter", tmp_path / "lifter.onnx")
    assert not list(tmp_path.iterdir())


def test_predict_and_evaluate_run_a_half_size_file(command, people, tmp_path):
    assert command("export", "hourglass", "--out", "body.onnx", "--half", "--no-flip")[0] == 0
    assert (tmp_path / "body.onnx").stat().st_size < 1.1 * weights.find("hourglass").stat().st_size
    to_pillow(people[0].image).save(tmp_path / "photo.png")
    (record,) = json.loads(command("predict", "photo.png", "--model", "body.onnx")[1])
    close(record["xy"], Predictor(device="cpu", flip=False)(people[0].image).xy, 0.3)
    assert evaluate("body.onnx", limit=24, progress=False).scores["PCK@0.2 (12 joints)"] > 75
    (tmp_path / "notes.onnx").write_text("This is not a model.")
    assert "not a model from" in command("predict", "photo.png", "--model", "notes.onnx")[0]


@pytest.mark.parametrize("name", PLANNED)
def test_a_shipped_graph_computes_what_the_librarys_network_does(name, people):
    planned, network = open_model(name, torch.device("cpu")), weights.load_model(name)
    images = plain_crops(people[:3], network.config.input_size)[0]
    for batch in (images, images[:1, :, :96] if name == "hand-detector" else images[:1]):
        torch.testing.assert_close(planned(batch), network(batch), rtol=1e-3, atol=2e-3)
    assert not list(planned.parameters())


def test_a_graph_holds_no_weights_and_takes_those_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "SHIPPED", tmp_path)
    weights.save_model(tiny_model(), tmp_path / "mine.safetensors")
    exporting.write_graph("mine")
    weights.save_model(tiny_model(seed=1), tmp_path / "mine.safetensors")
    images = torch.rand(3, 3, 32, 32)
    close(Planned("mine")(images), weights.load_model("mine")(images))
