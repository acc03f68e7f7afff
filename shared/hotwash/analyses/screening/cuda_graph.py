"""One training step, run many times: as it is on a CPU, and as a CUDA graph on a GPU.

A step is some eighty small kernels, so a GPU spends its time waiting for Python to launch them.
A graph records the launches once, and replays them all with one call.
"""

from collections.abc import Callable

from hotwash.progress import Progress

# cuBLAS and the allocator set themselves up on first use, which a capture forbids.
_WARM_UP = 3
_REPORT_EVERY = 200
STEP = "Training the networks"


def repeat(
    step: Callable[[], None], times: int, device: str, progress: Progress, graph: bool = True
) -> None:
    """Run `step` exactly `times` times.

    It must keep all of its state in tensors that it changes in place, and never read one on the
    host: a graph repeats the kernels that it recorded, and none of the Python around them.
    """
    done = 0
    if graph and device == "cuda" and times > _WARM_UP:
        step, done = _captured(step), _WARM_UP
    for number in range(done, times):
        if number % _REPORT_EVERY == 0:
            progress(number / times, STEP)
        step()
    if device == "cuda":
        import torch

        # The graph's memory is freed on return, so its replays must be over.
        torch.cuda.synchronize()


def _captured(step: Callable[[], None]) -> Callable[[], None]:
    """Run the warm-up steps, which count, and record one more, which does not run."""
    import torch

    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UP):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    # Other threads of the process may go on using the GPU during the capture.
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        step()
    return graph.replay
