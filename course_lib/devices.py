"""Which device to compute on, and in what precision."""

import platform

import torch

from course_lib.errors import CourseError


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """The named device, or for "auto" the best of CUDA, Apple's MPS and the CPU."""
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    present = [kind for kind, there in available.items() if there]
    if name == "auto":
        return torch.device(present[0])
    kind, _, index = str(name).partition(":")
    count = torch.cuda.device_count() if kind == "cuda" else 1
    if kind not in present or index not in ("", *map(str, range(count))):
        raise CourseError(
            f"There is no device {str(name)!r} here. Use: auto, {', '.join(present)}."
        )
    return torch.device(name)


def gains_from_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16 arithmetic. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def describe_hardware(device: torch.device) -> str:
    """One line that says what a computation ran on."""
    if device.type == "cuda":
        what = torch.cuda.get_device_name(device)
    else:
        vectors = torch.backends.cpu.get_cpu_capability()
        what = f"{platform.machine()} {device.type.upper()} ({vectors})"
        what += f", {torch.get_num_threads()} thread(s)" if device.type == "cpu" else ""
    precision = "bfloat16" if gains_from_bfloat16(device) else "float32"
    return f"{what}, {precision}, PyTorch {torch.__version__.split('+')[0]}"
