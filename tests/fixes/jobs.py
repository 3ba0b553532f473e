"""PyTorch jobs with one fault each."""

import runpy
import sys

import torch
from job import job
from torch import bfloat16, float16, float32, float64, nn
from torch.nn.attention import SDPBackend, sdpa_kernel


def script(path, arguments, first=""):
    exec(first, {})
    sys.argv = [path, *arguments]
    runpy.run_path(path, run_name="__main__")


def mlp(*widths):
    return nn.Sequential(*map(nn.Linear, widths, widths[1:]))


def train(model, x):
    model(x.requires_grad_()).sum().backward()


def half_precision_work(job):
    if job.device == "cuda":
        for _ in range(8):
            job.tensor(4096, 4096) @ job.tensor(4096, 4096)


@job
def fp32_mlp(job, compiled=None):
    model = job.model(lambda: mlp(1024, 4096, 1024), float32)
    train(torch.compile(model, mode=compiled) if compiled else model, job.tensor(8192, 1024, dtype=float32))


@job
def complex_product(job):
    job.start()
    job.tensor(4096, 4096, dtype=torch.complex64) @ job.tensor(4096, 4096, dtype=torch.complex64)


@job
def convolution_without_tf32(job, groups=1, newer_setting=False):
    if newer_setting:
        torch.backends.cudnn.conv.fp32_precision = "ieee"
    else:
        torch.backends.cudnn.allow_tf32 = False
    model = job.model(lambda: nn.Conv2d(128, 128, 3, groups=groups), float32)
    model(job.tensor(64, 128, 56, 56, dtype=float32))


@job
def lstm_without_tf32(job):
    torch.backends.cudnn.allow_tf32 = False
    job.model(lambda: nn.LSTM(1024, 1024), float32)(job.tensor(64, 256, 1024, dtype=float32))


@job
def without_cudnn(job):
    torch.backends.cudnn.enabled = False
    model = job.model(lambda: nn.Conv2d(256, 256, 3, padding=1).to(memory_format=torch.channels_last))
    model(job.tensor(32, 256, 32, 32))


@job
def model_in_type(job, dtype, beside_half=False):
    dtype = getattr(torch, dtype)
    if beside_half:
        half_precision_work(job)
    model = job.model(lambda: mlp(1024, 2048, 1024), dtype)
    job.line("y = model(x)", model=model, x=job.tensor(job.many(8192), 1024, dtype=dtype))


@job
def fp32_experts(job):
    half_precision_work(job)
    a, b = job.tensor(8, 1024, 2048, dtype=float32), job.tensor(8, 2048, 2048, dtype=float32)
    job.line("y = torch._grouped_mm(a, b)", a=a, b=b.mT)


@job
def widened_head(job):
    a = mlp(*[2048] * 9).to("cuda", torch.bfloat16)(job.tensor(4096, 2048))
    b = job.tensor(32000, 2048).requires_grad_().T
    y = job.line("y = a.float() @ b.float()", a=a, b=b)
    assert y.dtype is float32
    y.square().sum().backward()


@job
def fp64_product(job):
    half_precision_work(job)
    a, b = job.tensor(job.many(4096), 2048, dtype=float64), job.tensor(2048, 1024, dtype=float64)
    job.line("y = a @ b", a=a, b=b)


@job
def fp64_convolution(job):
    half_precision_work(job)
    layer = job.model(lambda: nn.Conv2d(128, 128, 1), float64)
    job.line("y = layer(x)", layer=layer, x=job.tensor(job.many(512), 128, 32, 32, dtype=float64))


@job
def half_product(job):
    a, b = job.tensor(job.many(4096), 512, dtype=float16), job.tensor(512, 512, dtype=float16)
    job.line("y = a @ b", a=a, b=b)


@job
def batch_of_vectors(job, side):
    count, matrix = job.many(65536), job.tensor(512, 256)
    if side == "left":
        x, line = job.tensor(count, 1, 512), "y = torch.bmm(x, matrix.expand(len(x), -1, -1))"
    else:
        x, line = job.tensor(count, 256, 1), "y = torch.bmm(matrix.expand(len(x), -1, -1), x)"
    job.line(line, x=x, matrix=matrix)


@job
def int8_product(job):
    a, b = job.tensor(job.many(4096), 1024, dtype=torch.int8), job.tensor(1024, 1024, dtype=torch.int8)
    job.line("y = torch._int_mm(a, b)", a=a, b=b)


@job
def shifted_view(job):
    weight = job.tensor(1 + 1024 * 1024)[1:].view(1024, 1024)
    job.line("y = a @ b", a=job.tensor(job.many(16384), 1024), b=weight.T)


@job
def slice_of_wider_tensor(job):
    job.line("y = a @ b", a=job.tensor(job.many(16384), 1027)[:, :1024], b=job.tensor(2048, 1024).T)


@job
def odd_linear(job, widths, compiled=None):
    model = job.model(lambda: mlp(*widths))
    train(torch.compile(model, mode=compiled) if compiled else model, job.tensor(8192, widths[0]))


class Gated(nn.Module):
    def __init__(self, width=1024, hidden=2730):
        super().__init__()
        self.gate_and_up, self.down = nn.Linear(width, 2 * hidden), nn.Linear(hidden, width)

    def forward(self, x):
        gate, up = self.gate_and_up(x).chunk(2, -1)
        return self.down(nn.functional.silu(gate) * up)


@job
def gated_blocks(job, hidden=2730):
    train(job.model(lambda: nn.Sequential(*(Gated(hidden=hidden) for _ in range(4)))), job.tensor(8192, 1024))


class SelfAttention(nn.Module):
    def __init__(self, heads, head):
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(heads * head, 3 * heads * head), nn.Linear(heads * head, heads * head)

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mask = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device)
        y = nn.functional.scaled_dot_product_attention(q, k, v, mask)
        return self.out(y.transpose(1, 2).flatten(2))


@job
def self_attention(job, heads, head):
    train(job.model(lambda: SelfAttention(heads, head)), job.tensor(256, 64, heads * head))


@job
def odd_product(job):
    job.line("y = a @ b", a=job.tensor(job.many(16384), 1024), b=job.tensor(1024, 2047))


@job
def decoding_with_odd_vocabulary(job):
    layer = job.model(lambda: nn.Linear(512, 50257))
    job.line("y = layer(x)", layer=layer, x=job.tensor(16, 512))


@job
def similarities(job, lengths):
    """Each row against each other row. A user's line is in a loop, so each batch gets the snippet."""
    snippets = job.snippets
    for length in lengths:
        job.snippets = snippets
        job.line("y = x @ x.mT", x=job.tensor(length, 1024))


@job
def odd_convolution(job, inputs, outputs, kind="Conv2d"):
    dtype, spatial = (bfloat16, [4096]) if kind == "Conv1d" else (float32, [32, 32])
    layer = job.model(lambda: getattr(nn, kind)(inputs, outputs, 3, padding=1), dtype)
    x = job.tensor(job.many(256), inputs, *spatial, dtype=dtype)
    job.line("y = layer(x)", layer=layer, x=x)


@job
def nchw_convolutions(job, kind="Conv2d", compiled=None):
    def make():
        return nn.Sequential(*(getattr(nn, kind)(128, 128, 3, padding=1) for _ in range(3)))

    model = job.model(make)
    x = job.tensor(*([8, 128, 16, 56, 56] if kind == "Conv3d" else [128, 128, 56, 56]))
    train(torch.compile(model, mode=compiled) if compiled else model, x)


@job
def normalised_convolutions(job):
    model = job.model(lambda: nn.Sequential(nn.Conv2d(128, 128, 3), *(nn.BatchNorm2d(128) for _ in range(4))))
    train(model, job.tensor(128, 128, 56, 56))


@job
def stem(job):
    job.model(lambda: nn.Conv2d(3, 64, 3), float16)(job.tensor(256, 3, 224, 224, dtype=float16))


@job
def attention(job, batch=(16,), heads=(16, 16), head=(64, 64), dtype="bfloat16", mask=True, causal=False):
    """`heads` are those of the queries and the keys, and `head` is the size for the keys and the values."""
    dtype, length = getattr(torch, dtype), 1024 if job.device == "cuda" else 24
    batch = [job.many(size) for size in batch]
    sizes = [(heads[0], head[0]), (heads[1], head[0]), (heads[1], head[1])]
    q, k, v = (job.tensor(*batch, count, length, size, dtype=dtype) for count, size in sizes)
    mask = job.tensor(*batch, 1, length, length, dtype=torch.bool) if mask else None
    arguments = f"q, k, v, mask, is_causal={causal}, enable_gqa={heads[0] != heads[1]}"
    job.line(f"y = torch.nn.functional.scaled_dot_product_attention({arguments})", q=q, k=k, v=v, mask=mask)


@job
def attention_held_to_math(job):
    q, k, v = (job.tensor(job.many(16), job.many(16), 1024, 64) for _ in range(3))
    with sdpa_kernel(SDPBackend.MATH):
        job.line("y = torch.nn.functional.scaled_dot_product_attention(q, k, v)", q=q, k=k, v=v, mask=None)


@job
def handwritten_attention(job, head=64, dtype="bfloat16"):
    q, k, v = (
        job.tensor(job.many(8), job.many(12), 500, head, dtype=getattr(torch, dtype)) for _ in range(3)
    )
    line = "y = (q @ k.mT * q.shape[-1] ** -0.5 + mask).softmax(-1) @ v"
    job.line(line, q=q, k=k, v=v, mask=job.tensor(500, 500, dtype=q.dtype))


@job
def multihead_attention(job):
    model = job.model(lambda: nn.ModuleDict({"mix": nn.MultiheadAttention(256, 8, batch_first=True)}))
    x = job.tensor(job.many(16), 1600 if job.device == "cuda" else 16, 256)
    job.line("y, _ = attention(q, k, v)", attention=model.mix, q=x, k=x, v=x)
