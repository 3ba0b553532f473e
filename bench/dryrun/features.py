"""PyTorch's features, one at a time."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from registry import scenario
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

GEMM = "gemm:tensor_core"


def matrix(dtype: Any = torch.float16, device: str = "cuda") -> Any:
    return torch.randn(1024, 1024, device=device).to(dtype)


def network() -> Any:
    return nn.Sequential(nn.Linear(1024, 4096), nn.GELU(), nn.LayerNorm(4096), nn.Linear(4096, 1024)).cuda()


def attend(backend: Any) -> None:
    query = torch.randn(4, 8, 512, 64, device="cuda", dtype=torch.float16, requires_grad=True)
    with sdpa_kernel(backend):
        nn.functional.scaled_dot_product_attention(query, query, query, is_causal=True).sum().backward()


def convolve(layout: Any) -> None:
    layer = nn.Conv2d(64, 64, 3, padding=1).cuda().half().to(memory_format=layout)
    images = torch.randn(32, 64, 56, 56, device="cuda").half().to(memory_format=layout)
    layer(images.requires_grad_()).sum().backward()


@scenario("Autocast with GradScaler", GEMM)
def grad_scaler() -> None:
    model, scaler = network(), torch.amp.GradScaler()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    steps = []
    optimizer.register_step_post_hook(lambda *_: steps.append(scaler.get_scale()))
    for _ in range(3):
        with torch.autocast("cuda"):
            loss = model(matrix(torch.float32)).mean()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1, error_if_nonfinite=True)
        scaler.step(optimizer)
        scaler.update()
    assert steps == [65536] * 3, steps


@scenario("Fused optimisers", "~FusedAdam", "~FusedSgd")
def fused_optimizers() -> None:
    model = network()
    model(matrix(torch.float32)).mean().backward()
    torch.optim.AdamW(model.parameters(), fused=True).step()
    torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, fused=True).step()


@scenario("Attention: flash", "~flash_fwd:tensor_core", "~flash_bwd:tensor_core", capability=80)
def flash_attention() -> None:
    attend(SDPBackend.FLASH_ATTENTION)


@scenario("Attention: memory-efficient", "~fmha_cutlassF:tensor_core", "~fmha_cutlassB:tensor_core")
def efficient_attention() -> None:
    attend(SDPBackend.EFFICIENT_ATTENTION)


@scenario("Attention: cuDNN", "attention:tensor_core", capability=80)
def cudnn_attention() -> None:
    attend(SDPBackend.CUDNN_ATTENTION)


@scenario("Attention: math", "gemm:missed")
def math_attention() -> None:
    attend(SDPBackend.MATH)


@scenario("`cudnn.benchmark`", "conv:tensor_core")
def cudnn_benchmark() -> None:
    torch.backends.cudnn.benchmark = True
    convolve(torch.channels_last)


@scenario("channels_last", "conv:tensor_core")
def channels_last() -> None:
    convolve(torch.channels_last)


@scenario("FP8 matmul", GEMM, capability=89)
def fp8() -> None:
    one, operand = torch.ones((), device="cuda"), matrix(torch.float8_e4m3fn)
    torch._scaled_mm(operand, operand.t(), one, one, out_dtype=torch.bfloat16)


@scenario("INT8 matmul", GEMM, capability=80)
def int8() -> None:
    torch._int_mm(matrix(torch.int8), matrix(torch.int8).t())


@scenario("Pinned memory with DataLoader workers", GEMM)
def data_loader() -> None:
    weight = matrix()
    rows = torch.utils.data.TensorDataset(torch.randn(1024, 1024).half(), torch.arange(1024))
    seen = []
    for batch, labels in torch.utils.data.DataLoader(rows, batch_size=256, num_workers=2, pin_memory=True):
        assert batch.is_pinned()
        batch.cuda(non_blocking=True) @ weight
        seen += labels.cuda(non_blocking=True).tolist()
    assert seen == list(range(1024))


@scenario("Streams and events", GEMM)
def streams() -> None:
    side = torch.cuda.Stream(priority=-1)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    with torch.cuda.stream(side):
        product = matrix() @ matrix()
    product.record_stream(torch.cuda.current_stream())
    torch.cuda.current_stream().wait_stream(side)
    end.record()
    end.synchronize()
    assert side.query()
    assert start.elapsed_time(end) > 0


@scenario("CUDA graphs", GEMM, "~GeluCUDAKernel")
def graphs() -> None:
    batch = matrix().requires_grad_()
    graphed = torch.cuda.make_graphed_callables(network().half(), (batch,))
    for _ in range(3):
        graphed(batch).sum().backward()


@scenario("Operators compiled at run time", "~erfinv:non_matrix")
def jiterator() -> None:
    torch.erfinv(matrix(torch.float32))


@scenario("Triton", "~with_dot:tensor_core", "~without_dot:non_matrix", capability=80)
def triton_kernels() -> None:
    import triton_kernels

    triton_kernels.launch(matrix())


@scenario("`torch.compile`", GEMM, "~triton_:non_matrix", capability=80)
def compiled() -> None:
    torch.compile(network().half())(matrix()).sum().backward()


@scenario("`torch.compile`: FlexAttention", "~triton_tem:tensor_core", capability=80)
def flex_attention() -> None:
    from torch.nn.attention.flex_attention import flex_attention

    query = torch.randn(2, 4, 256, 64, device="cuda", dtype=torch.float16)
    torch.compile(flex_attention)(query, query, query)


@scenario("`torch.profiler`, FFT and memory statistics", GEMM)
def tools() -> None:
    with torch.profiler.profile() as profile:
        matrix() @ matrix()
    assert any(event.key == "aten::mm" for event in profile.key_averages())
    torch.fft.rfft(matrix(torch.float32))
    free, total = torch.cuda.mem_get_info()
    assert total - free >= torch.cuda.max_memory_allocated() > 0


@scenario("Several devices, and DataParallel", GEMM)
def several_devices() -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = "0,1"
    assert torch.cuda.device_count() == 2
    assert torch.tensor([1, 2]).to("cuda:0").to("cuda:1").tolist() == [1, 2]
    nn.DataParallel(network().half())(matrix()).sum().backward()


@scenario("DDP and FSDP under torchrun", GEMM)
def torchrun() -> None:
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([*launcher, "--nproc-per-node=2", Path(__file__).with_name("ranks.py")], check=True)
