"""Trains a library's model, unmodified and at its default settings, on random data."""

from __future__ import annotations

import runpy
import time
from typing import Any

import torch

from . import tell

WARM_UP = 5


def language_model(name: str, by_hand: bool) -> tuple[Any, Any]:
    import transformers

    kind = getattr(transformers, name)
    model = kind(kind.config_class())
    if by_hand:
        model.resize_token_embeddings(pad_to_multiple_of=128, mean_resizing=False)
    ids = torch.randint(5, 1000, (16, 512))
    return model, lambda run: run(input_ids=ids, labels=ids).loss


def image_model(library: str, name: str, by_hand: bool) -> tuple[Any, Any]:
    if library == "timm":
        import timm

        model = timm.create_model(name)
    elif library == "torchvision":
        import torchvision

        model = torchvision.models.get_model(name)
    else:
        model = torch.nn.Sequential(*(torch.nn.Conv2d(inputs, 128, 3, 2) for inputs in (3, 128, 128)))
    layout = torch.channels_last if by_hand else torch.contiguous_format
    images = torch.randn(128, 3, 224, 224).to(memory_format=layout)
    return model.to(memory_format=layout), lambda run: run(images).float().square().mean()


def train(model_name: str, mixed: bool, variant: str, steps: int) -> None:
    """`variant` is "plain", "by hand", "compiled", or the path of a file of fixes."""
    if variant.endswith(".py"):
        runpy.run_path(variant)
    library, name = model_name.split(".")
    with torch.device("cuda"):
        by_hand = variant == "by hand"
        model, loss_of = (
            language_model(name, by_hand)
            if library == "transformers"
            else image_model(library, name, by_hand)
        )
    run = torch.compile(model) if variant == "compiled" else model
    optimiser = torch.optim.AdamW(model.parameters(), 1e-5)
    start = 0.0
    for step in range(WARM_UP + steps):
        if step == WARM_UP:
            torch.cuda.synchronize()
            start = time.perf_counter()
        with torch.autocast("cuda", torch.bfloat16) if mixed else torch.enable_grad():
            loss = loss_of(run)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    torch.cuda.synchronize()
    tell(seconds=(time.perf_counter() - start) / steps)
