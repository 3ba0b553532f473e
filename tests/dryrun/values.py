"""Runs on the null device, and prints each expression whose result differs from the CPU's."""

import torch

EXPRESSIONS = """
    a; m; f; b; a.clone(); a[1].item(); m[1]; m[:, -1].contiguous(); m.t().contiguous()
    torch.full((3,), 7, device=d); torch.ones(2, 3, device=d, dtype=torch.bfloat16); torch.zeros(4, device=d)
    torch.arange(2, 9, 3, device=d); torch.arange(4, device=d, dtype=torch.int32)
    torch.arange(0.5, 2, device=d)
    b | ~b; a & b; a ^ 1; ~a; b & True; m[:, -1] & b[:2]; ~b[::2]
    a == 4; a != a; a >= 4; a < 4; 4 < a; a > a.flip(0).cpu().flip(0).to(d)
    m[:, -1] == 6; f <= 2; h > 0; h == -3
    a + 9; 9 - a; a - 2 * a; m + a; m * a; -a; f / 2; h * 2; h + 1; h.abs()
    a.float(); a.bool(); f.long(); a.int(); h.float(); a.to(torch.float16); b.long()
    m[:, -1].float(); m.t().int().contiguous(); torch.logical_and(b, torch.tensor(True))
    a.max(); a.min(); b.all(); b.any(); a.sum(); b.sum(); m.sum(0); m.sum(1); (m > 4).any(1); f.mean()
    torch.logical_not(b); torch.logical_and(b, ~b); torch.logical_or(b, ~b); torch.where(b, a, -a)
    a.masked_fill(b, 9); torch.isin(a, a[:1]); torch.isfinite(f).all(); torch.isnan(f).any()
    a.cumsum(0); m.cumsum(1); torch.histc(a.float(), 8, 0, 7); torch.bincount(a, minlength=8)
    torch.nn.functional.one_hot(m, 7); torch.zeros_like(m).scatter(1, m % 1 + 2, 5)
    b.nonzero().shape; a[b].shape; (torch.arange(50000, device=d) >= 7).nonzero().shape
    torch.ones(4096, 4096, device=d, dtype=torch.long).sum(); (torch.ones(1 << 22, device=d) >= 0).all()
    torch.zeros(5, device=d).index_put_((b.new_zeros(5),), f[0]).shape
    (torch.nn.functional.embedding(a, torch.ones(9, 16, device=d)), a)[1]
    a.clone().unsqueeze_(0); m.clone().t_(); torch.ones(2, device=d, dtype=torch.int32).view(torch.uint8) + 0
    a[b.to(torch.uint8)]; torch.complex(f, f).conj().imag * 2
    (f[a - 3], a)[1]; (torch.cat([a, a]), a)[1]
"""


def tensors(device):
    values = {
        "a": torch.tensor([3, 4, 5]),
        "b": torch.tensor([True, False, True]),
        "f": torch.tensor([1.5, 2.0, 4.0]),
        "h": torch.tensor([0.25, -3.0], dtype=torch.float16),
        "m": torch.tensor([[1, 2, 3], [4, 5, 6]]),
    }
    return {name: value.to(device) for name, value in values.items()} | {"d": device, "torch": torch}


def result(expression, device):
    value = eval(expression, tensors(device))
    return value.tolist() if torch.is_tensor(value) else value


def after_reuse(expression):
    """The result, computed into memory that other tensors have just left full of set bits."""
    x = torch.zeros(2048, 2048, device="cuda")
    litter = [torch.full((128,), -1, dtype=torch.int32).cuda() for _ in range(64)]
    del litter
    return eval(expression, {"x": x, "torch": torch}).flatten()[0].item()


for expression in filter(None, map(str.strip, EXPRESSIONS.replace("\n", ";").split(";"))):
    expected, found = result(expression, "cpu"), result(expression, "cuda")
    if expected != found:
        print(f"{expression}: {found}, not {expected}")

# Too large to compute, so the result is made up.
for expression in [
    "x.argmax()",
    "x.sin()",
    "x[:4] @ x[:, :4]",
    "x.softmax(0)",
    "x.sort()[0]",
    "x.std()",
    "x.sum(0)[:4]",
]:
    if (found := after_reuse(expression)) != 0:
        print(f"{expression}: {found} was left over")
print("done")
