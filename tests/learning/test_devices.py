import pytest
import torch

from hotwash.errors import InvalidInput
from hotwash.learning import devices
from hotwash.learning.devices import choose_device


@pytest.fixture
def card(monkeypatch):
    """Makes torch report a GPU, on which tensors are made by the function that is given."""

    def install(ones):
        monkeypatch.setattr(devices, "may_have_gpu", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch, "ones", ones)

    return install


def test_a_card_for_which_torch_has_no_kernels_is_passed_over_or_refused(card):
    def fail(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with...")

    card(fail)
    assert choose_device("auto") == "cpu"
    with pytest.raises(InvalidInput, match=r"no kernel image is available\); set the device"):
        choose_device("cuda")


def test_a_card_that_runs_a_kernel_is_taken_unless_the_cpu_is_asked_for(card):
    card(lambda *shape, device: torch.zeros(shape))
    assert [choose_device(wanted) for wanted in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]


@pytest.mark.gpu
def test_a_real_card_passes_the_trial():
    assert choose_device("auto") == "cuda"
