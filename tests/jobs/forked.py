"""What `test_forks` runs in a fork server and its children."""

import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

LIBRARIES = ("sklearn", "torch", "xgboost")


def train_on_threads(pipe):
    """Would hang if the server had used these libraries' threads before it forked."""
    preloaded = [name for name in LIBRARIES if name in sys.modules]
    import polars as pl
    import torch
    import xgboost

    inputs = np.random.default_rng(0).random((5000, 20))
    torch.set_num_threads(2)
    torch.from_numpy(inputs).exp().sum()
    xgboost.train({"nthread": 2}, xgboost.DMatrix(inputs, inputs[:, 0]), 2)
    pl.DataFrame(inputs).sort("column_0")
    pipe.send(preloaded)


def threads():
    return sorted(file.read_text().strip() for file in Path("/proc/self/task").glob("*/comm"))


def describe_server(module):
    """Print the threads that importing `module` starts, and what it asks of CUDA."""
    # Merely importing these starts threads, of BLAS and of an allocator, that survive a fork.
    import polars  # noqa: F401
    import scipy.linalg  # noqa: F401
    import torch

    asked = []
    for name in ("is_available", "device_count", "init", "_lazy_init"):
        setattr(torch.cuda, name, lambda name=name: asked.append(name))
    before = threads()
    import_module(module)
    print(json.dumps({"new_threads": len(threads()) - len(before), "asked_of_cuda": asked}))


if __name__ == "__main__":
    describe_server(sys.argv[1])
