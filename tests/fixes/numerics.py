"""Each fix against the original, with real numbers on the CPU. Every check runs in a process of its own."""

import contextlib
import io
import pickle

import torch
from tcwatch._fixes import attention, forms, padding, routing, switches
from torch import nn
from torch.nn import functional
from torch.nn.attention.bias import causal_lower_right
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes


class Operators(TorchDispatchMode):
    """The name and the tensors of each product, convolution and attention."""

    def __init__(self):
        super().__init__()
        self.seen, self.options = [], []

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        name = function.__name__.partition(".")[0]
        if name.endswith(("mm", "mv", "convolution", "attention_for_cpu")):
            self.options.append(options or {})
            self.seen.append((name, [each for each in arguments if isinstance(each, torch.Tensor)]))
        return function(*arguments, **options or {})


def evaluate(line, shapes):
    torch.manual_seed(0)
    tensors = dict(
        zip(
            "abcd",
            (torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes),
            strict=False,
        )
    )
    with _disable_current_modes():  # PyTorch cannot make one under a mode, such as a dry run's
        causal = causal_lower_right(4, 6)
    with Operators() as operators:
        y = eval(line, {"torch": torch, "F": functional, "CAUSAL": causal, **tensors})
    return y, torch.autograd.grad(y.sin().sum(), list(tensors.values())), operators.seen


def same_results(fix, lines, has_form, same_strides=True):
    originals = {line: evaluate(line, shapes) for line, shapes in lines.items()}
    fix()
    for line, (y, gradients, operators) in originals.items():
        new_y, new_gradients, new_operators = evaluate(line, lines[line])
        torch.testing.assert_close(
            (new_y, new_gradients), (y, gradients), msg=lambda said, line=line: f"{line}: {said}"
        )
        assert new_y.is_contiguous() or not (same_strides and y.is_contiguous()), line
        is_touched = "left alone" not in line
        assert new_operators
        assert all(has_form(*each) for each in new_operators) == is_touched, line
        assert not is_touched or not all(has_form(*each) for each in operators), line


def pad_products():
    lines = {
        "F.linear(a, b, c)": [(2, 3, 16), (37, 16), (37,)],
        "F.linear(input=a, weight=b)": [(5, 37), (40, 37)],
        "a @ b.T": [(40, 48), (37, 48)],
        "a @ b": [(2, 37, 37), (37,)],
        "a.matmul(other=b)": [(37, 8), (3, 8, 37)],
        "torch.addmm(a, b, c, beta=2, alpha=3)": [(1, 37), (8, 8), (8, 37)],
        "a.baddbmm(b, c)": [(2, 8, 37), (2, 8, 8), (2, 8, 37)],
        "torch.einsum('bi,oi->ob', a, b)": [(8, 16), (37, 16)],
        "torch.tensordot(a, b, 1)": [(4, 8, 37), (37, 8)],
        "F.linear(a, b)  # left alone": [(8, 74), (8, 74)],
    }
    same_results(
        lambda: padding.pad_products(37),
        lines,
        lambda _, tensors: all(n % 37 for t in tensors for n in t.shape),
    )


def pad_channels():
    lines = {
        "F.conv2d(a, b, c, padding=1)": [(2, 11, 11, 5), (6, 11, 3, 3), (6,)],
        "F.conv1d(a, b, c, 2)": [(2, 8, 9), (11, 8, 3), (11,)],
        "F.conv_transpose2d(a, b, c, 2, 1, 1)": [(2, 5, 4, 4), (5, 11, 3, 3), (11,)],
        "F.conv2d(a, b, None, 1, 0, 1, 2)  # left alone": [(2, 22, 4, 4), (8, 11, 3, 3)],
    }
    same_results(
        lambda: padding.pad_channels(11), lines, lambda _, t: t[1].shape[0] % 8 + t[1].shape[1] % 8 == 0
    )


def use_channels_last():
    lines = {
        "F.conv2d(a, b, c, groups=2)": [(2, 4, 5, 5), (6, 2, 3, 3), (6,)],
        "F.conv_transpose3d(a, b)": [(2, 4, 3, 3, 3), (4, 2, 2, 2, 2)],
        "F.conv1d(a, b)  # left alone": [(2, 4, 9), (6, 4, 3)],
    }
    same_results(forms.use_channels_last, lines, lambda _, t: t[0].stride(1) == t[1].stride(1) == 1, False)


def fold_batches():
    lines = {
        "F.linear(a.transpose(0, 1), b.detach()) + b.sum()": [(2, 9, 16), (8, 16)],
        "torch.bmm(a, b.expand(9, -1, -1))": [(9, 1, 16), (16, 8)],
        "a.expand(3, 9, -1, -1) @ b": [(8, 16), (3, 9, 16, 2)],
        "a @ b  # left alone": [(9, 2, 16), (9, 16, 8)],
        "a.bmm((e := b.expand(9, -1, -1), e.retain_grad())[0])  # left alone": [(9, 1, 16), (16, 8)],
    }
    same_results(lambda: forms.fold_batches(16), lines, lambda name, _: name != "bmm")
    forms.fold_batches(16)
    copies = torch.randn(16, 8, requires_grad=True).expand(9, -1, -1)
    assert torch.autograd.grad(torch.bmm(torch.randn(9, 1, 16), copies).sum(), copies, allow_unused=True) == (
        None,
    )


def convolve_as_linear():
    lines = {
        "F.conv3d(a, b, c, (2, 2, 2))": [(5, 3, 2, 2, 2), (8, 3, 2, 2, 2), (8,)],
        "F.conv2d(a, b, stride=[2, 4], padding=(0, 0))": [(2, 3, 7, 13), (8, 3, 2, 4)],
        "F.conv1d(a, b, c, 2)": [(2, 24, 9), (8, 24, 1), (8,)],
        "F.conv2d(a, b, stride=1)  # left alone": [(2, 3, 7, 13), (8, 3, 2, 4)],
        "F.conv1d(a, b, padding=1)  # left alone": [(2, 24, 9), (8, 24, 1)],
    }
    same_results(lambda: forms.convolve_as_linear(24), lines, lambda name, _: name != "convolution")


def fuse_attention():
    attend = "F.scaled_dot_product_attention"
    lines = {
        f"{attend}(a, b, c, None, 0.0, True)": [(2, 3, 5, 12)] * 3,
        f"{attend}(a, b, c, scale=0.5)": [(3, 5, 12)] * 3,
        f"{attend}(query=a, key=b, value=c, attn_mask=a[:, :1, :1, :, :5] > -2)": [(2, 3, 2, 5, 12)] * 3,
        f"{attend}(a, b, c, enable_gqa=True)": [(2, 4, 5, 12), (1, 2, 7, 12), (1, 2, 7, 10)],
        f"{attend}(a, b, c)  # left alone": [(2, 3, 5, 20)] * 3,
        f"{attend}(a, b, b, CAUSAL)": [(2, 3, 4, 12), (2, 3, 6, 12)],
    }

    def is_fused(name, tensors):
        return "attention" in name and tensors[0].shape[-1] == 16

    same_results(lambda: attention.fuse_attention(12, repeat_heads=True), lines, is_fused, False)


def drop_idle_masks():
    q, mask = torch.randn(1, 2, 8, 16), torch.ones(8, 8, dtype=torch.bool)
    expected = [
        functional.scaled_dot_product_attention(q, q, q, is_causal=causal) for causal in (False, True)
    ]
    attention.drop_idle_masks()
    with Operators() as operators:
        torch.testing.assert_close(functional.scaled_dot_product_attention(q, q, q, mask), expected[0])
    assert ["attn_mask" in options for options in operators.options] == [False]
    torch.testing.assert_close(functional.scaled_dot_product_attention(q, q, q, mask.tril_()), expected[1])


def product_in_fp32():
    """The CPU has no `out_dtype`, so only the gradients are the fix's own."""
    torch.mm = torch.bmm = lambda a, b, out_dtype: a.to(out_dtype) @ b.to(out_dtype)
    for batch in ((), (3,)):
        a, b = (torch.randn(*batch, *size).bfloat16().requires_grad_() for size in ((5, 16), (16, 7)))
        results = forms.ProductInFp32.apply(a, b), a.float() @ b.float()
        gradients = [torch.autograd.grad(y.sin().sum(), (a, b)) for y in results]
        torch.testing.assert_close(*gradients, rtol=0.02, atol=0.03)


def use_autocast():
    class Model(nn.Sequential):
        def forward(self, x):
            with torch.autocast("cpu", enabled=False):
                x = self[0](x)
            return {"logits": self[1](x)}

    torch.cuda.device_count = lambda: 0
    model, x = Model(nn.Linear(64, 64), nn.Linear(64, 64)), torch.randn(8, 64)
    expected = model(x)
    switches.use_autocast(torch.bfloat16)
    with Operators() as operators:
        result = model(x)
    assert [tensors[0].dtype for _, tensors in operators.seen] == [torch.float32, torch.bfloat16]
    torch.testing.assert_close(result, expected, rtol=0.02, atol=0.02)


def hold():
    routing.hold(switches.allow_tf32_in_convolutions)
    torch.backends.cudnn.allow_tf32 = False
    torch.ones(2, 2) @ torch.ones(2, 2)
    assert torch.backends.cudnn.allow_tf32


def other_uses_of_a_function_still_work():
    class Quantised(nn.Parameter):
        @classmethod
        def __torch_function__(cls, function, types, arguments=(), options=None):
            if function is functional.linear:
                return arguments[1] is weight
            return super().__torch_function__(function, types, arguments, options)

    padding.pad_products(37)

    class Operator:
        __module__ = "a_later_library"
        __torch_function__ = classmethod(lambda _, function, *__: function is torch.matmul)

    assert torch.matmul(torch.ones(2, 2), Operator()) is True
    weight = Quantised(torch.ones(37, 8))
    assert functional.linear(torch.ones(2, 8), weight) is True
    assert (torch.eye(37).to_sparse() @ torch.ones(37, 2)).sum() == 74
    assert torch.mm(torch.ones(2, 37), torch.ones(37, 2), out=torch.empty(2, 2)).sum() == 4 * 37
    functions = [torch.matmul, torch.einsum, functional.linear]
    assert pickle.loads(pickle.dumps(functions)) == functions
    traced = torch.fx.symbolic_trace(lambda x, w: functional.linear(x, w) @ w)
    assert traced(torch.ones(2, 8), torch.ones(37, 8)).shape == (2, 8)


def compiled_code_is_padded_and_not_compiled_again():
    graphs = []

    def backend(graph, _):
        graphs.append(graph.code)
        return graph.forward

    torch.compile(lambda x: x + 1, backend="eager")(torch.ones(1))
    from torch._dynamo.backends.common import aot_autograd

    padding.pad_products(37)
    model = torch.compile(nn.Linear(16, 37), backend=aot_autograd(fw_compiler=backend), fullgraph=True)
    for rows in (3, 3, 5, 6, 7):
        with torch.no_grad():
            model(torch.ones(rows, 16))
    assert ["constant_pad_nd" in code for code in graphs] == [True, True]


def symbolic_sizes_are_padded_alike():
    model = nn.Sequential(nn.Linear(37, 16), nn.Linear(16, 37))
    expected = {x: model(x) for x in (torch.randn(rows, 37) for rows in (40, 37, 5))}
    padding.pad_products(37)
    compiled = torch.compile(model, backend="aot_eager", dynamic=True)
    for x, y in expected.items():
        torch.testing.assert_close(compiled(x), y)


def torchscript_sees_no_fix():
    def attend(q, mask):
        return functional.scaled_dot_product_attention(q, q, q, mask)

    def products(a):
        return torch.tensordot(a, a, dims=1) + torch.einsum("ij,jk->ik", a, a) + functional.linear(a, a)

    attention.drop_idle_masks()
    padding.pad_products(37)
    q, mask, a = torch.randn(1, 2, 8, 16), torch.ones(8, 8, dtype=torch.bool), torch.randn(37, 37)
    torch.testing.assert_close(torch.jit.trace(attend, (q, mask))(q, mask.tril()), attend(q, mask.tril()))
    torch.testing.assert_close(torch.jit.script(products)(a), products(a))


def a_fix_that_matched_nothing_says_so():
    registered = []
    routing.atexit.register = lambda *call: registered.append(call)
    padding.pad_products(37)
    padding.pad_products(39)
    torch.ones(2, 37, device="cuda") @ torch.ones(37, 2, device="cuda")
    with contextlib.redirect_stderr(io.StringIO()) as said:
        for function, *arguments in registered:
            function(*arguments)
    assert said.getvalue() == "tcwatch: the fix pad_products(39) matched no call in this job\n"
