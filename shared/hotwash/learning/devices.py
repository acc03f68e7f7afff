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


def may_have_gpu() -> bool:
    """Whether torch is worth asking. Importing it takes over a second and 200 MB."""
    return any(Path(driver).exists() for driver in _DRIVERS) and find_spec("torch") is not None


def choose_device(wanted: Device) -> str:
    """`cuda` or `cpu`."""
    if wanted != "cpu" and may_have_gpu():
        import torch

        if torch.cuda.is_available():
            return "cuda"
    if wanted == "cuda":
        raise InvalidInput("There is no CUDA device here; set the device to auto or cpu.")
    return "cpu"
