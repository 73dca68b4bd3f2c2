"""Which device to compute on, and in what precision."""

import os
import platform

import torch

from course_lib.errors import CourseError, choose

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def torchrun_number(name: str) -> int:
    """The RANK, LOCAL_RANK or WORLD_SIZE that `torchrun` gave this process, or 0 without it."""
    return int(os.environ[name]) if "TORCHELASTIC_RUN_ID" in os.environ else 0


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """The named device, or for "auto" the best of CUDA, Apple's MPS and the CPU.

    Under `torchrun`, each process on a machine gets a GPU of its own.
    """
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    present = [kind for kind, there in available.items() if there]
    name = present[0] if name == "auto" else name
    if str(name) == "cuda" and torchrun_number("WORLD_SIZE") > 1:
        name = f"cuda:{torchrun_number('LOCAL_RANK')}"
    kind, _, index = str(name).partition(":")
    count = torch.cuda.device_count() if kind == "cuda" else 1
    if kind not in present or index not in ("", *map(str, range(count))):
        raise CourseError(
            f"There is no device {str(name)!r} here. Use: auto, {', '.join(present)}."
        )
    return torch.device(name)


def training_precision(device: torch.device) -> torch.dtype:
    """$COURSE_PRECISION, or else the shortest format that the hardware has arithmetic for.

    A format that has to be emulated is slower than float32.
    """
    if name := os.environ.get("COURSE_PRECISION"):
        return choose("COURSE_PRECISION", name, PRECISIONS)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def describe_hardware(device: torch.device) -> str:
    """One line that says what a computation ran on."""
    if device.type == "cuda":
        what = torch.cuda.get_device_name(device)
    else:
        vectors = torch.backends.cpu.get_cpu_capability()
        what = f"{platform.machine()} {device.type.upper()} ({vectors})"
        what += f", {torch.get_num_threads()} thread(s)" if device.type == "cpu" else ""
    precision = str(training_precision(device)).removeprefix("torch.")
    return f"{what}, {precision}, PyTorch {torch.__version__.split('+')[0]}"
