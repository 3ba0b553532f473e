"""One training step of Llama-7B on the device that the argument names."""

import sys

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

with torch.device(sys.argv[1]):
    model = AutoModelForCausalLM.from_config(LlamaConfig(), dtype=torch.bfloat16)
    tokens = torch.randint(32000, (1, 2048))
optimizer = torch.optim.AdamW(model.parameters())
model(tokens, labels=tokens).loss.backward()
optimizer.step()
