"""Runs inside a dry run: library models at sensible settings, which should get no finding about a form.

tcwatch run --dry-run h100 -o OUT -- python twins.py [NAME...]; then read each OUT/NAME with `tcwatch report`.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import timm
import torch
import torchvision
import transformers

TIMM = """vit_base_patch16_224 deit3_small_patch16_224 swin_tiny_patch4_window7_224 convnext_tiny
efficientnet_b0 regnety_032 mixer_b16_224 beit_base_patch16_224 eva02_small_patch14_224 maxvit_tiny_tf_224
levit_256 xcit_small_12_p16_224 mobilevit_s pvt_v2_b2 cait_xxs24_224"""
TORCHVISION = (
    "resnet50 resnext50_32x4d densenet121 mobilenet_v3_large vgg16 shufflenet_v2_x1_0 vit_b_16 swin_t alexnet"
)
CAUSAL = "gpt2 llama mistral qwen2 qwen3 gemma2 phi3 gpt_neox opt bloom falcon olmo2 mixtral qwen3_moe"
MASKED = "bert roberta albert electra deberta-v2 modernbert"
DECODING = "llama gpt2 qwen3_moe"


def train(model: Any, loss_of: Callable[[Any], Any]) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    for _ in range(2):
        with torch.autocast("cuda", torch.bfloat16):
            loss = loss_of(model)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def vision(build: Callable[[str], Any], name: str) -> None:
    images = torch.empty(128, 3, 224, 224, device="cuda", memory_format=torch.channels_last)
    train(build(name).to("cuda", memory_format=torch.channels_last), lambda model: model(images).mean())


def language_model(kind: Any, name: str) -> Any:
    config = transformers.AutoConfig.for_model(name, num_hidden_layers=4)
    with torch.device("cuda"):
        return kind.from_config(config)


def language(kind: Any, name: str) -> None:
    ids = torch.randint(5, 1000, (16, 512)).cuda()
    train(language_model(kind, name), lambda model: model(ids, labels=ids).loss)


def decode(name: str) -> None:
    model = language_model(transformers.AutoModelForCausalLM, name).bfloat16().eval()
    model.generate(torch.randint(5, 1000, (16, 32)).cuda(), max_new_tokens=16, min_new_tokens=16)


FAMILIES: list[tuple[str, str, Callable[[str], None]]] = [
    ("timm", TIMM, partial(vision, timm.create_model)),
    ("torchvision", TORCHVISION, partial(vision, torchvision.models.get_model)),
    ("causal", CAUSAL, partial(language, transformers.AutoModelForCausalLM)),
    ("masked", MASKED, partial(language, transformers.AutoModelForMaskedLM)),
    ("decode", DECODING, decode),
]
JOBS = {f"{family}-{name}": partial(job, name) for family, names, job in FAMILIES for name in names.split()}

for title in sys.argv[1:] or JOBS:
    if os.fork() == 0:  # so that each has its own report
        os.environ["TCWATCH_OUTPUT"] = os.path.join(os.environ.get("TCWATCH_OUTPUT", "."), title)
        JOBS[title]()
        sys.exit()
    print(title, "failed" if os.wait()[1] else "ran", flush=True)
