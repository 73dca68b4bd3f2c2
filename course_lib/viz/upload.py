"""A button that takes a photograph from the reader's own computer."""

import io
from collections.abc import Callable, Iterable

from matplotlib.figure import Figure
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.images import read_image
from course_lib.viz.views import View, bundle_of, png_of, widget_bundle


def photo_button(respond: Callable[[Tensor], Iterable[Figure | View]]) -> View:
    """Show whatever `respond` makes of each uint8 image [3, H, W] that is chosen."""
    import ipywidgets

    button = ipywidgets.FileUpload(accept="image/*,.heic", description="Your photo")
    page = ipywidgets.Output()

    def arrived(_: object) -> None:
        files = button.value  # a tuple, but a dictionary in Colab's older ipywidgets
        for file in files.values() if isinstance(files, dict) else files:
            page.outputs = ({"output_type": "stream", "name": "stdout", "text": "Looking..."},)
            try:
                photo = io.BytesIO(file["content"])
                shown = [bundle_of(thing) for thing in respond(read_image(photo))]
            except CourseError as error:
                shown = [{"text/plain": str(error).replace(f" {photo}", "")}]
            page.outputs = tuple(
                {"output_type": "display_data", "data": data, "metadata": {}} for data in shown
            )

    button.observe(arrived, "value")
    still = Figure(figsize=(6, 0.5), dpi=90)
    still.text(0.5, 0.5, "Run this cell, and a button for your photo appears here.", ha="center")
    return View(
        png_of(still),
        widget_bundle(ipywidgets.VBox([button, page])),
        {"photo": button, "page": page},
    )
