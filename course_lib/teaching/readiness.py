"""Try what the lessons need, so that a broken set-up shows itself on the first day."""

import platform
import tempfile
from collections.abc import Callable
from importlib.metadata import version

import torch

from course_lib import weights
from course_lib.datasets.catalog import CATALOG, is_present
from course_lib.datasets.motions import MOTIONS, has_motion
from course_lib.devices import describe_hardware, pick_device
from course_lib.files import cache_home
from course_lib.models.hourglass import StackedHourglass, hourglass_config


def _packages() -> str:
    packages = [f"{name} {version(name)}" for name in ("torch", "timm", "plotly", "ipywidgets")]
    return ", ".join([f"Python {platform.python_version()}", *packages])


def _weights() -> str:
    return ", ".join(name for name in weights.shipped_names() if weights.read(name).tensors)


def _training() -> str:
    device = pick_device()
    model = StackedHourglass(hourglass_config("quick")).to(device)
    model(torch.rand(2, 3, 64, 64, device=device)).sum().backward()
    return describe_hardware(device)


def _cache() -> str:
    cache_home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_home()):
        return "can be written to"


def _datasets() -> str:
    here = [*filter(is_present, CATALOG), *filter(has_motion, MOTIONS)]
    return ", ".join(dict.fromkeys(here))


def readiness() -> dict[str, dict[str, str]]:
    """For each thing that is needed, whether it works, and what was found or what went wrong."""
    trials: dict[str, Callable[[], str]] = {
        "packages": _packages,
        "shipped weights": _weights,
        "a training step": _training,
        "the cache": _cache,
        "datasets": _datasets,
    }
    rows = {}
    for name, trial in trials.items():
        try:
            rows[name] = {"ready": "yes", "found": trial()}
        except Exception as error:  # whatever it is, the reader should see it beside the rest
            rows[name] = {"ready": "NO", "found": f"{type(error).__name__}: {error}"}
    return rows
