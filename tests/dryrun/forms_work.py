"""Wasteful forms, and their healthy twins. Each has its own fork and report: forms_work.py NAME..."""

import os
import sys

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def tensor(*sizes, dtype=torch.bfloat16):
    return torch.empty(*sizes, device="cuda", dtype=dtype)


def linear(inputs, outputs, dtype=torch.bfloat16):
    return nn.Linear(inputs, outputs, device="cuda", dtype=dtype)


def thrice(step):
    for _ in range(3):
        step()


def sliced_batch(copy=False):
    layer, x = linear(1024, 4096).requires_grad_(False), tensor(512, 9, 1024)[:, :3]
    thrice(lambda: layer(x.contiguous() if copy else x))


def sliced_batch_twin():
    sliced_batch(copy=True)


def expanded_weight():
    weight, x = tensor(1024, 1024).requires_grad_(), tensor(256, 8, 1024).requires_grad_()
    thrice(lambda: torch.bmm(x, weight.expand(256, -1, -1)).sum().backward())


def rotations():
    matrices, points = tensor(1 << 21, 3, 3, dtype=torch.float32), tensor(1 << 21, 3, dtype=torch.float32)
    thrice(lambda: torch.einsum("nij,nj->ni", matrices, points))


def rotations_twin():
    matrices, points = tensor(100, 3, 3, dtype=torch.float32), tensor(100, 3, dtype=torch.float32)
    thrice(lambda: torch.einsum("nij,nj->ni", matrices, points))


def pairwise(function):
    a, b = tensor(2048, 1, 256), tensor(1, 1024, 256)
    thrice(lambda: function(a, b))


def similarities():
    pairwise(lambda a, b: functional.cosine_similarity(a, b, dim=-1))


def squared_distances():
    pairwise(lambda a, b: (a - b).pow(2).sum(2))


def dot_products():
    pairwise(torch.linalg.vecdot)


def manhattan_twin():
    pairwise(lambda a, b: (a - b).abs().sum(-1))


def activation_twin():
    pairwise(lambda a, b: (a * b).tanh().sum(-1))


def fourth_power_twin():
    pairwise(lambda a, b: ((a - b) ** 4).sum(-1))


def batches_twin():
    for _ in range(20):
        (tensor(64, 256) @ tensor(64, 256).T).sum().item()


def outer_product_twin():
    a, b = tensor(512, 64, 1).requires_grad_(), tensor(512, 1, 512).requires_grad_()
    thrice(lambda: (a * b).tanh().sum().backward())


def tubelets():
    layer = nn.Conv3d(3, 768, (2, 14, 14), (2, 14, 14), device="cuda", dtype=torch.bfloat16)
    thrice(lambda: layer(tensor(8192, 3, 2, 14, 14)).sum().backward())


def attend(backends, mask=None):
    q = tensor(2, 16, 4096, 64).requires_grad_()
    with sdpa_kernel(backends):
        thrice(lambda: functional.scaled_dot_product_attention(q, q, q, mask).sum().backward())


def pinned_attention():
    attend(SDPBackend.EFFICIENT_ATTENTION)


def useless_mask():
    attend(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION], torch.ones(2, 1, 1, 4096).bool().cuda()
    )


def needed_mask_twin():
    attend(SDPBackend.EFFICIENT_ATTENTION, (torch.arange(4096) < 4000).expand(2, 1, 1, -1).cuda())


def unknown_mask_twin():
    attend(SDPBackend.EFFICIENT_ATTENTION, tensor(2, 1, 4096, 4096) * 2)


def ensemble():
    members = [nn.Sequential(linear(256, 512), nn.ReLU(), linear(512, 64)) for _ in range(48)]
    thrice(lambda: sum(member(tensor(64, 256)) for member in members).sum().backward())


def orthogonalising():
    def step():
        for gradient in gradients:
            x = gradient / gradient.norm()
            for _ in range(5):
                x = 1.5 * x - 0.5 * (x @ x.T) @ x

    gradients = [tensor(128, 512) for _ in range(32)]
    thrice(step)


def recurrent_twin():
    cell, state = nn.GRUCell(256, 256, device="cuda", dtype=torch.bfloat16), None
    for x in tensor(64, 32, 256):
        state = cell(x, state)


def requests_twin():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(512, 8, batch_first=True), 12).cuda().bfloat16()
    with torch.no_grad():
        for length in range(16, 40, 2):
            model(tensor(1, length, 512))


def recast_weights(cached=False):
    model = nn.Sequential(*(linear(2048, 2048, torch.float32) for _ in range(4))).requires_grad_(cached)
    with torch.no_grad(), torch.autocast("cuda", torch.bfloat16):
        for _ in range(20):
            model(tensor(16, 2048))


def recast_weights_twin():
    recast_weights(cached=True)


def trained_weights_twin():
    def step():
        with torch.autocast("cuda", torch.bfloat16):
            model(tensor(256, 2048)).sum().backward()

    model = nn.Sequential(*(linear(2048, 2048, torch.float32) for _ in range(4)))
    thrice(step)


def small_fp8(width=512):
    def quantised(x):
        scale = x.abs().amax().float() / 448
        return (x / scale).to(torch.float8_e4m3fn), scale

    def step():
        (x, x_scale), (w, w_scale) = quantised(tensor(2 * width, width)), quantised(tensor(width, width))
        torch._scaled_mm(x, w.T, x_scale, w_scale, out_dtype=torch.bfloat16)

    thrice(step)


def large_fp8_twin():
    small_fp8(16384)


def narrow_heads():
    q = tensor(8, 64, 2048, 8)
    thrice(lambda: functional.scaled_dot_product_attention(q, q, q))


for name in sys.argv[1:]:
    if os.fork() == 0:
        os.environ["TCWATCH_OUTPUT"] += f"/{name}"
        globals()[name]()
        sys.exit()
    assert os.wait()[1] == 0, name
