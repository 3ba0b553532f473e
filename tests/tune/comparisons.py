"""The comparison of a fix with the original, with real numbers on the CPU."""

import tempfile
from pathlib import Path

import torch
from tcwatch._trial_fixes import TriedFixes
from torch import nn
from torch.utils.checkpoint import checkpoint

DEFINITIONS = """
import torch
from tcwatch._fixes.padding import pad_products
from tcwatch._fixes import padding, routing, switches
from tcwatch._fixes.routing import LINEAR, hold, reroute
from tcwatch._fixes.switches import allow_tf32_in_products, use_autocast
padding.reroute = switches.reroute = lambda *arguments: reroute(*arguments)
routing.say_if_idle = lambda *_: None

def wrong_output():
    reroute("", LINEAR, lambda _, x, w, b: (x @ w.T + b) * 1.25)

def wrong_gradient():
    reroute("", LINEAR, lambda _, x, w, b: x @ (2 * w - w.detach()).T + b)

def raises():
    reroute("", LINEAR, lambda *_: torch.ones(1).view(2))
"""

with tempfile.NamedTemporaryFile("w") as file:
    print(DEFINITIONS, file=file, flush=True)
    fixes = TriedFixes(Path(file.name), None)
fixes.own_switches = fixes.switches_now()
torch.cuda.device_count = lambda: 0


def step(*calls):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 37), nn.Dropout(), nn.Linear(37, 8))
    fixes.begin(list(calls), checks=True, compiled=False)
    checkpoint(model, torch.randn(16, 64), use_reentrant=False).square().sum().backward()
    fixes.stop_checking()
    return [*fixes.seen.values(), [parameter.grad for parameter in model.parameters()]]


[original] = step()
padded, idle, gradients = step("pad_products(37)", "pad_products(39)")
assert (padded["matched"], idle["matched"], idle.get("error")) == (True, False, None)
assert padded["error"] < 1e-6
torch.testing.assert_close(gradients, original)

assert step("wrong_output()")[0]["error"] > 0.2
assert step("wrong_gradient()")[0]["error"] > 0.9
assert 1e-4 < step("use_autocast(torch.bfloat16)")[0]["error"] < 2e-2

raised, gradients = step("raises()")
assert raised["failure"].startswith("RuntimeError: shape"), raised
torch.testing.assert_close(gradients, original, rtol=0, atol=0)

step("hold(allow_tf32_in_products)")
assert torch.get_float32_matmul_precision() == "high"
torch.testing.assert_close(step()[0], original, rtol=0, atol=0)
assert torch.get_float32_matmul_precision() == "highest"

fixes.begin(["pad_products(37)"], checks=True, compiled=False)
torch.einsum("ij,jk", [torch.ones(2, 37), torch.ones(37, 2)])
torch.matmul(input=torch.ones(2, 37), other=torch.ones(37, 2))
assert fixes.seen["pad_products(37)"]["error"] == 0
