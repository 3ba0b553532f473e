"""PyTorch jobs with one fault each, and a runner that gives each job or script a forked process.

Usage: jobs.py TASK...   A task is a job's name, or SCRIPT:SIDE; the side `cpu` runs both with real numbers.
It prints each task's process id.
"""

import os
import runpy
import sys
import time
from pathlib import Path

import torch
from torch.nn import functional


def rand(*shape, dtype=torch.bfloat16, grad=False):
    return torch.ones(shape, device="cuda", dtype=dtype, requires_grad=grad)


def backward(result):
    result.backward(torch.ones_like(result))


def half_precision_work():
    for _ in range(8):
        rand(1024, 1024) @ rand(1024, 1024)


def linear_in_fp32():
    x, weight, bias = (
        rand(*shape, dtype=torch.float32, grad=True) for shape in ((256, 384), (512, 384), (512,))
    )
    backward(functional.linear(x, weight, bias))


def complex_batch():
    rand(4, 128, 192, dtype=torch.complex64) @ rand(4, 256, 192, dtype=torch.complex64).mH


def odd_vocabulary():
    backward(functional.linear(rand(256, 384, grad=True), rand(1001, 384, grad=True)))


def odd_leading_dimension():
    rand(4, 256, 387, dtype=torch.float16)[..., :384] @ rand(4, 384, 128, dtype=torch.float16)


def half_into_fp32():
    torch.mm(rand(256, 380), rand(380, 512), out_dtype=torch.float32)


def fp16_sums():
    torch.backends.cuda.matmul.allow_fp16_accumulation = True
    rand(256, 384, dtype=torch.float16) @ rand(384, 510, dtype=torch.float16)


def tf32_overridden():
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    torch.backends.cuda.matmul.allow_tf32 = True
    rand(256, 384, dtype=torch.float32) @ rand(384, 512, dtype=torch.float32)


def odd_address():
    rand(256, 384) @ rand(384 * 512 + 2)[2:].view(384, 512)


def int8_untransposed():
    torch._int_mm(rand(256, 384, dtype=torch.int8), rand(384, 512, dtype=torch.int8))


def fp32_among_half():
    half_precision_work()
    rand(256, 384, dtype=torch.float32) @ rand(384, 512, dtype=torch.float32)


def fp64_among_half():
    half_precision_work()
    rand(512, 384, dtype=torch.float64) @ rand(384, 1024, dtype=torch.float64)


def vectors_by_one_matrix():
    torch.bmm(rand(512, 1, 128), rand(128, 256).expand(512, -1, -1))


def convolution_in_fp32(dimensions, side, layout=torch.contiguous_format, **geometry):
    torch.backends.cudnn.allow_tf32 = False
    x = rand(4, 64, *[side] * dimensions, dtype=torch.float32).to(memory_format=layout)
    weight = rand(96, 64 // geometry.get("groups", 1), *[3] * dimensions, dtype=torch.float32, grad=True)
    backward(getattr(functional, f"conv{dimensions}d")(x.requires_grad_(), weight, **geometry))


def conv1d():
    convolution_in_fp32(1, 512, padding=2, dilation=2)


def grouped_conv2d():
    convolution_in_fp32(2, 33, torch.channels_last, stride=(2, 1), padding=(1, 0), groups=2)


def conv3d():
    convolution_in_fp32(3, 8, torch.channels_last_3d, padding=1)


def nchw_in_half():
    functional.conv2d(rand(32, 32, 56, 56), rand(32, 32, 3, 3), padding=1)


def masked_head_of_36():
    half_precision_work()
    q, k, v = (rand(2, 4, 256, 36) for _ in range(3))
    functional.scaled_dot_product_attention(q, k, v, rand(256, 256))


def patch_embedding():
    functional.conv3d(rand(256, 3, 2, 16, 16), rand(256, 3, 2, 16, 16), stride=(2, 16, 16))


def pinned_attention():
    q = rand(1, 8, 2048, 128)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
        functional.scaled_dot_product_attention(q, q, q)


def attention_by_hand():
    q, k, v = (rand(2, 4, length, 64, grad=True) for length in (320, 384, 384))
    backward(torch.softmax(q @ k.mT / 8, -1) @ v)


class HostEvent:
    def __init__(self, enable_timing):
        self.synchronize = lambda: None

    def record(self):
        self.seconds = time.perf_counter()

    def elapsed_time(self, end):
        return 1e3 * (end.seconds - self.seconds)


def on_cpu(path):
    torch.cuda.Event, torch.cuda.get_device_name = HostEvent, lambda: "the CPU"
    script = runpy.run_path(path)["main"].__globals__
    script.update(DEVICE="cpu", ROUNDS=1, CALLS=1, rest_of_the_job=lambda: None)
    with Path(path).with_suffix(".txt").open("w") as sys.stdout:
        script["main"](["before", "after"])
    sys.stdout = sys.__stdout__


def perform(task):
    path, _, side = task.partition(":")
    if not side:
        globals()[task]()
    elif side == "cpu":
        on_cpu(path)
    else:
        sys.argv, sys.stdout = [path, side], sys.stderr
        runpy.run_path(path, run_name="__main__")


if __name__ == "__main__":
    for task in sys.argv[1:]:
        if (pid := os.fork()) == 0:
            perform(task)
            sys.exit()
        print(pid, flush=True)
        assert os.waitpid(pid, 0)[1] == 0, task
