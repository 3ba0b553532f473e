"""Profiles one call for each way of laying out a matrix operation."""

import sys

import torch
import torch.nn.functional as F
from torch.profiler import ProfilerActivity, profile


def new(*sizes, dtype=torch.float16, **options):
    return torch.empty(*sizes, dtype=dtype, device="cuda", **options)


with profile(activities=[ProfilerActivity.CPU], record_shapes=True) as profiler:
    new(100, 30) @ new(30, 70)
    new(31, 100).T @ new(70, 31).T
    new(100, 40)[:, :32] @ new(64, 70)[::2]
    new(100, 66)[:, ::2] @ new(33, 70)
    new(1, 34) @ new(34, 70)
    torch.mm(new(100, 35), new(35, 70), out=new(70, 100).T)
    torch.mm(new(100, 36), new(36, 70), out_dtype=torch.float32)
    F.linear(new(4, 25, 37), new(70, 37), new(70))
    new(100, 4, 38).transpose(0, 1) @ new(4, 70, 38).mT
    torch.baddbmm(new(4, 100, 70), new(4, 100, 39), new(39, 70).expand(4, 39, 70))
    torch._int_mm(new(96, 40, dtype=torch.int8), new(72, 40, dtype=torch.int8).T)
    left, right = new(96, 48, dtype=torch.float8_e5m2), new(64, 48, dtype=torch.float8_e4m3fn).T
    scale = new(1, dtype=torch.float32)
    torch._scaled_mm(left, right, scale, scale, out_dtype=torch.bfloat16)

    F.conv2d(
        new(8, 64, 56, 50), new(128, 16, 3, 5, requires_grad=True), None, (2, 1), (1, 2), 1, 4
    ).sum().backward()
    F.conv2d(new(8, 32, 28, 28).to(memory_format=torch.channels_last), new(64, 32, 3, 3), dilation=2)
    F.conv3d(new(2, 16, 8, 9, 10, requires_grad=True), new(32, 16, 3, 3, 3)).sum().backward()
    F.conv_transpose2d(
        new(8, 64, 14, 14, requires_grad=True), new(64, 16, 3, 3), None, 2, 1, 1, 2
    ).sum().backward()
profiler.export_chrome_trace(sys.argv[1])
