"""The choice between a GPU and the CPU."""

from importlib.util import find_spec

from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import Device


def choose_device(wanted: Device) -> str:
    """`cuda` or `cpu`. Unless the CPU was asked for, this imports torch where it is installed."""
    if wanted != "cpu" and find_spec("torch"):
        import torch

        if torch.cuda.is_available():
            return "cuda"
    if wanted == "cuda":
        raise InvalidInput("There is no CUDA device here; set the device to auto or cpu.")
    return "cpu"
