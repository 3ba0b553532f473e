"""Deterministic training steps, with forked loader workers, convolutions, attention and mixed precision."""

from __future__ import annotations

import ctypes
import hashlib
from typing import Any

import torch
from torch import nn

from . import tell

STEPS, BATCH, WIDTH = 12, 16, 256


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(8, 64, 3, padding=1), nn.ReLU(), nn.Conv2d(64, WIDTH, 4, stride=4)
        )
        self.block = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0.1, batch_first=True)
        self.head = nn.Linear(WIDTH, 16)

    def forward(self, images: Any) -> Any:
        with torch.autocast("cuda", dtype=torch.float16):
            features = self.block(self.stem(images).flatten(2).transpose(1, 2))
        return self.head(features.float()).mean(1)


def main() -> None:
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    model = Model().cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    images = torch.utils.data.TensorDataset(torch.randn(STEPS * BATCH, 8, 32, 32))
    losses = []
    for (batch,) in torch.utils.data.DataLoader(images, BATCH, num_workers=1, multiprocessing_context="fork"):
        loss = (model(batch.cuda()) - 1).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(repr(loss.item()))
    digest = hashlib.sha256()
    for weights in (parameter.detach().cpu() for parameter in model.parameters()):
        digest.update(ctypes.string_at(weights.data_ptr(), weights.numel() * weights.element_size()))
    tell(losses=losses, weights=digest.hexdigest())
