"""Unmodified PyTorch on the null device. bench/dryrun/table.py runs every scenario; these are a part."""

import sys
from pathlib import Path

import pytest
from support.harness import ROOT, TCWATCH, run, tcwatch

SCENARIOS = {
    "h100": "gpt2 generate recurrent grad_scaler flash_attention cudnn_attention "
    "fp8 graphs triton_kernels torchrun",
    "t4": "efficient_attention channels_last data_loader several_devices jiterator",
}


@pytest.mark.parametrize("gpu", SCENARIOS)
def test_models_and_features(torch_python, gpu):
    names = SCENARIOS[gpu].split()
    options = ["--tcwatch", TCWATCH, "--python", torch_python, "--gpu", gpu]
    table = run(sys.executable, ROOT / "bench" / "dryrun" / "table.py", *options, *names, timeout=900).stdout
    assert table.count("| passed |") == len(names), table


def test_small_tensors_hold_their_values(torch_python, tmp_path):
    script = Path(__file__).with_name("values.py")
    result = tcwatch("run", "--dry-run", "a100", "-o", tmp_path, "--", torch_python, script)
    assert result.stdout == "done\n"


def test_a_script_may_end_right_after_backward(torch_python, tmp_path):
    script = Path(__file__).with_name("exit_after_backward.py")
    tcwatch("run", "--dry-run", "h100", "-o", tmp_path, "--", torch_python, script, expect=0)
