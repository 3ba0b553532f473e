"""Jobs whose steps or made-up values the report must tell. Each runs in a fork: steps_work.py NAME..."""

import os
import sys

import torch
from torch import nn
from torch.nn.attention.bias import causal_lower_right


def layer(inputs=2048, outputs=2048):
    return nn.Linear(inputs, outputs, device="cuda", dtype=torch.bfloat16)


def batch():
    return torch.randn(4096, 2048, device="cuda", dtype=torch.bfloat16)


def accumulating():
    model = layer()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(4):
        for _ in range(3):
            model(batch()).sum().backward()
        optimizer.step()


def shapes_in_common():
    model = nn.ModuleDict(
        {"a": layer(2048, 1024), "b": layer(1024), "c": layer(2048, 1024), "d": layer(1024)}
    )
    model.forward = lambda x: model.d(model.c(model.b(model.a(x))))
    with torch.no_grad():
        for _ in range(5):
            model(batch())


def gathering():
    model, rows = layer(), torch.randint(4096, (1 << 20,), device="cuda")
    for _ in range(3):
        model(batch()).detach()[rows].sum(0)


def skipped_branch():
    hidden = layer()(batch())
    if (hidden[:, 0] > 0).any():
        layer()(hidden)


def nan_check():
    assert not layer()(batch()).isnan().any()


def sized_by_a_mask():
    hidden = layer()(batch())
    layer()(hidden[hidden[:, 0] > 0])


def unusual_operators():
    x = torch.ones(3, device="cuda", requires_grad=True)
    torch.autograd.grad((x.abs() * x).sum(), x, create_graph=True)[0].sum().backward()
    torch.func.hessian(lambda y: y.sin().sum())(x.detach())
    assert torch.eye(8, device="cuda").to_sparse().coalesce().indices().shape == (2, 8)
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 2, batch_first=True), 1).cuda().eval()
    with torch.no_grad():
        padding = (torch.arange(8) > 5).expand(2, -1).cuda()
        encoder(torch.randn(2, 8, 64, device="cuda"), src_key_padding_mask=padding)
    q = torch.randn(2, 4, 64, 64, device="cuda").half()
    nn.functional.scaled_dot_product_attention(q[:, :, :32], q, q, causal_lower_right(32, 64))
    torch.distributions.Normal(torch.randn(1024, 512, device="cuda"), 1.0).sample()


for name in sys.argv[1:]:
    if os.fork() == 0:
        os.environ["TCWATCH_OUTPUT"] += f"/{name}"
        globals()[name]()
        sys.exit()
    assert os.wait()[1] == 0, name
