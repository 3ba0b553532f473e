"""A training loop that outlasts the first window, with things that first come while callbacks are paused."""

from __future__ import annotations

import time

import torch
from torch import nn

from . import tell
from .loops import captured, half

LATE_ROWS, REPLAYS, LONE_LAUNCHES = 136, 10, 100_000


def main(steps: int) -> None:
    model = nn.Sequential(
        *(nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True) for _ in range(2))
    ).cuda()
    optimizer, x = torch.optim.AdamW(model.parameters()), torch.randn(16, 128, 256, device="cuda")
    small, weight = torch.randn(64, 64, device="cuda").neg(), half(512, 512)

    def train(count: int) -> None:
        for step in range(count):
            with torch.autocast("cuda", torch.bfloat16, enabled=step % 10 != 0):
                loss = model(x).float().square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    train(4 * steps)
    half(LATE_ROWS, 512) @ weight  # a new operation
    train(steps)
    small.erfinv()  # a new module
    train(steps)
    small.double().neg()  # another kernel of a module that is loaded
    train(steps)
    rows = half(2 * LATE_ROWS, 512)
    graph = captured(lambda: (rows @ weight).relu_())
    train(steps)
    for _ in range(REPLAYS):
        graph.replay()
    train(steps)
    time.sleep(0.3)
    for _ in range(LONE_LAUNCHES * steps // 200):  # a phase with no library call
        small.neg_()
    torch.cuda.synchronize()
    tell(late_rows=LATE_ROWS, replays=REPLAYS)
