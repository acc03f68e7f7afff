"""One training step, run many times: as it is on a CPU, and as a CUDA graph on a GPU.

A step is dozens of small kernels, so a GPU spends its time waiting for Python to launch them. A
graph records the launches once, and replays them all with one call. This follows "Whole-network
capture" in PyTorch's notes on CUDA semantics.
"""

from collections.abc import Callable

import torch

from hotwash.progress import Progress

STEP = "Training the networks"
# cuBLAS and the allocator set themselves up on first use, which a capture forbids. PyTorch's own
# example warms up for three steps.
WARM_UP_STEPS = 3
# A report is also where a cancelled job stops, so one comes every few seconds at the least.
STEPS_PER_REPORT = 200


def repeat(
    step: Callable[[], None], times: int, device: str, progress: Progress, graph: bool = True
) -> None:
    """Run a training step again and again.

    Args:
        step: Keeps all of its state in tensors that it changes in place, and never reads one on
            the host. A graph repeats the kernels that it recorded, and none of the Python.
        times: Exactly how often it runs.
        device: Where its tensors are.
        progress: Told how many steps are done.
        graph: Whether to capture it on a GPU.
    """
    done = 0
    if graph and device == "cuda" and times > WARM_UP_STEPS:
        step = _captured(step)
        done = WARM_UP_STEPS
    try:
        for number in range(done, times):
            if number % STEPS_PER_REPORT == 0:
                progress(number / times, STEP)
            step()
    finally:
        if device == "cuda":
            # The graph's memory is freed on return, so its replays must be over.
            torch.cuda.synchronize()


def _captured(step: Callable[[], None]) -> Callable[[], None]:
    """Run the warm-up steps, which count, and record one more, which does not run."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_STEPS):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    # Other threads of the process may go on using the GPU during the capture.
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        step()
    return graph.replay
