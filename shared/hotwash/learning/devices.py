"""The choice between a GPU and the CPU."""

from importlib.util import find_spec
from pathlib import Path

from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import Device

# Where NVIDIA's driver shows on Linux, on Jetson, in WSL and on Windows, and where AMD's does.
_DRIVERS = (
    "/dev/nvidiactl",
    "/dev/nvmap",
    "/dev/dxg",
    "C:/Windows/System32/nvcuda.dll",
    "/dev/kfd",
)
_NO_GPU = "There is no CUDA device here"


def may_have_gpu() -> bool:
    """Whether torch is worth asking. Importing it takes over a second and 200 MB."""
    return any(Path(driver).exists() for driver in _DRIVERS) and find_spec("torch") is not None


def choose_device(wanted: Device) -> str:
    """`cuda` or `cpu`.

    Args:
        wanted: `auto` takes a GPU if one works. `cuda` insists on one, and `cpu` never looks.
    """
    if wanted == "cpu":
        return "cpu"
    fault = _gpu_fault()
    if fault is None:
        return "cuda"
    if wanted == "cuda":
        raise InvalidInput(f"{fault}; set the device to auto or cpu.")
    return "cpu"


def _gpu_fault() -> str | None:
    """Why no GPU can be used, or None if one can."""
    if not may_have_gpu():
        return _NO_GPU
    import torch

    if not torch.cuda.is_available():
        return _NO_GPU
    # Torch calls a card available even if this build has no kernels for it, or its memory is full.
    # So try one of torch's own kernels and one of cuBLAS's. Reading the result waits for both.
    try:
        ones = torch.ones(2, 2, device="cuda")
        (ones @ ones).sum().item()
    except RuntimeError as error:
        reason = str(error).strip().partition("\n")[0]
        return f"Torch {torch.__version__} can't run on the CUDA device here ({reason})"
    return None
