"""The machinery behind the lessons: views, set-up, syncing and building."""

import nbformat
import pytest
import torch
from nbformat.v4 import new_code_cell, new_notebook, new_output

from course_lib import viz
from course_lib.errors import CourseError
from course_lib.models.hourglass import StackedHourglass
from course_lib.teaching import build, cells, set_up
from course_lib.teaching.lesson import OnDevice
from course_lib.viz.views import WIDGET_MIME


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: bundles.append(bundle))
    return bundles


def test_a_control_redraws_its_picture_and_only_the_png_is_saved(shown):
    calls = []

    def draw(slope=2, style="-"):
        calls.append((slope, style))
        figure, (ax,) = viz.panels(size=(1, 1))
        ax.plot([0, slope], style)
        return figure

    view = viz.explore(draw, slope=(0, 9, 1), style=["o", "-"])
    view.controls["slope"].value = 5
    assert calls == [(2, "-"), (5, "-")]
    viz.show(view)
    assert set(shown[0]) == {WIDGET_MIME, "image/png"}
    bar = new_output("display_data", {WIDGET_MIME: {}, "text/plain": "0%"})
    outputs = [
        bar,
        new_output("stream", name="stderr", text="!"),
        new_output("display_data", shown[0]),
    ]
    notebook = new_notebook(cells=[new_code_cell(outputs=outputs)], metadata={"widgets": {}})
    build.clean(notebook)
    assert [set(output.data) for output in notebook.cells[0].outputs] == [{"image/png"}]
    assert "widgets" not in notebook.metadata


def test_a_3d_view_names_its_joints(people, monkeypatch):
    monkeypatch.setattr("plotly.io.renderers.default", "plotly_mimetype")
    view = viz.skeleton_3d(people[0].xyz, people.skeleton)
    traces = view.live["application/vnd.plotly.v1+json"]["data"]
    assert {name for trace in traces for name in trace["text"] if name} == set(
        people.skeleton.joints
    )


def test_a_clip_has_a_frame_for_each_pose_and_its_still_survives_cleaning(people, monkeypatch):
    monkeypatch.setattr("plotly.io.renderers.default", "plotly_mimetype")
    clip = people.labels["xyz"][:3]
    bundle = viz.views.bundle_of(viz.skeleton_3d(clip, people.skeleton, truth=clip + 9))
    assert len(bundle[viz.views.PLOTLY_MIME]["frames"]) == 3 and "image/png" not in bundle
    notebook = new_notebook(cells=[new_code_cell(outputs=[new_output("display_data", bundle)])])
    build.clean(notebook)
    assert set(notebook.cells[0].outputs[0].data) == {"image/png"}
    with pytest.raises(CourseError, match="same shape"):
        viz.skeleton_3d(clip, people.skeleton, truth=clip[0])


def test_text_in_a_table_stays_text():
    page = viz.Table({"<b>": {"a & b": 1.26}}).to_html()
    assert "<th>&lt;b&gt;</th><td>1.3</td>" in page and "a &amp; b" in page


def test_set_up_never_falls_back_to_other_data():
    with pytest.raises(CourseError, match="pose-course data get lsp"):
        set_up(dataset="lsp")
    with pytest.raises(CourseError, match="whole bodies"):
        set_up(dataset="flic")


def test_shipped_weights_go_into_a_students_class_only_if_they_fit(capsys):
    class Same(StackedHourglass):
        pass

    class Wider(StackedHourglass):
        def __init__(self, config):
            super().__init__(config)
            self.extra = torch.nn.Linear(1, 1)

    class Rewired(StackedHourglass):
        def forward(self, images):
            return super().forward(images.flip(1))

    lesson = OnDevice(torch.device("cpu"))
    assert type(lesson.shipped("hourglass", Same)) is Same
    for edited in (Wider, Rewired):
        assert type(lesson.shipped("hourglass", edited)) is StackedHourglass
        assert f"{edited.__name__} no longer fits" in capsys.readouterr().out


def test_blanking_keeps_the_signature_docstring_and_other_methods():
    source = (
        'class A:\n    def f(self):\n        """Doc."""\n        return 1\n\n    def g(self):\n'
    )
    source += "        # the trick\n        return 2"
    assert "return 1" not in cells.blank(source, "A.f") and "Doc." in cells.blank(source, "A.f")
    assert "trick" not in cells.blank(source, "A.g") and "return 1" in cells.blank(source, "A.g")


@pytest.fixture
def course(tmp_path):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "pyproject.toml").write_text(
        '[project.urls]\nRepository = "https://github.com/a/b"'
    )
    tags = ["symbol:course_lib.skeletons.opposite", "exercise:opposite"]
    last = new_code_cell('dataset = "studio"\nprint(opposite("left_ear"))')
    lesson = [new_code_cell(metadata={"tags": t}) for t in (["install"], tags)] + [last]
    nbformat.write(new_notebook(cells=lesson), tmp_path / "notebooks/07_toy.ipynb")
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_building_syncs_runs_and_makes_the_exercises(course):
    list(build.build_lessons(root=course))
    worked, edition = (
        build.read(course / f"notebooks/{p}07_toy.ipynb") for p in ("", "exercises/")
    )
    assert worked.cells[2].outputs[0].text == "right_ear\n" and not edition.cells[2].outputs
    assert "git+https://github.com/a/b" in worked.cells[0].source
    assert "partition" in worked.cells[1].source and "partition" not in edition.cells[1].source


@pytest.mark.parametrize("name", ["07_toy.ipynb", "exercises/07_toy.ipynb"])
def test_building_does_not_overwrite_somebodys_work(course, name):
    list(build.build_lessons(run=False, root=course))
    path = course / "notebooks" / name
    edit(path, "def opposite", "# mine\\ndef opposite")
    with pytest.raises(CourseError, match="--force"):
        list(build.build_lessons(run=False, root=course))
    assert "mine" in path.read_text()
    list(build.build_lessons(run=False, force=True, root=course))
    assert "mine" not in path.read_text()


@pytest.mark.parametrize("change", [("studio", "lsp"), ("dataset =", "source =")])
def test_outputs_from_real_photographs_are_never_saved(course, change):
    edit(course / "notebooks/07_toy.ipynb", *change)
    with pytest.raises(CourseError, match="not ours to publish"):
        list(build.build_lessons(root=course))
