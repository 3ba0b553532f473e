"""Jobs to tune. Usage: job.py KIND STEPS [TRAIT...]. Each start adds a line to the file $STARTS."""

import os
import sys
import time
from datetime import timedelta
from pathlib import Path

if Path("out/tcwatch_fixes.py").exists() and "imports" in sys.argv:
    sys.path.append("out")
    import tcwatch_fixes  # noqa: F401

import torch
from torch import nn
from torch.nn.functional import linear  # bound before any trial

kind, steps, traits = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
VOCABULARY = 16001
if os.environ.get("RANK", "0") == "0":
    with Path(os.environ["STARTS"]).open("a") as starts:
        print(kind, file=starts)
Path("checkpoint.txt").write_text("overwritten")


class Model(nn.Module):
    def __init__(self, dtype):
        super().__init__()
        self.convolutions = nn.Sequential(*(nn.Conv2d(128, 128, 3, padding=1) for _ in range(3)))
        self.head = nn.Linear(1024, VOCABULARY)
        self.to("cuda", dtype)

    def forward(self, images, x):
        features = self.convolutions(images)
        flat = features.view(len(features), -1) if "views" in traits else features
        return flat.float().sum() + self.head(x).float().sum()


def train():
    dtype = torch.float32 if "fp32" in traits else torch.bfloat16
    if "RANK" in os.environ:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        torch.distributed.init_process_group("nccl")
        on_cpu = torch.distributed.new_group(backend="gloo", timeout=timedelta(seconds=30))
    model = Model(dtype)
    if "fsdp" in traits:
        from torch.distributed.fsdp import fully_shard

        fully_shard(model)
    elif "RANK" in os.environ:
        model = nn.parallel.DistributedDataParallel(model)
    if "compiled" in traits:
        model = torch.compile(model, backend="aot_eager" if "aot" in traits else "inductor")
    optimiser = None if "no_optimiser" in traits else torch.optim.SGD(model.parameters())
    for step in range(steps):
        rows = 8192 - 512 * (step % 5) * ("uneven" in traits)
        images, x = (
            torch.empty(size, device="cuda", dtype=dtype) for size in ((64, 128, 56, 56), (rows, 1024))
        )
        model(images, x).backward()
        if "lockstep" in traits:  # the null device's collectives wait for no rank
            torch.distributed.all_reduce(torch.ones(1), group=on_cpu)
            time.sleep(int(os.environ["RANK"]) if step == 0 else 0)
        if optimiser:
            optimiser.step()
        if "fails" in traits and step == 3:
            raise ValueError("a bad batch")


def functions():
    weight = torch.empty(VOCABULARY, 1024, device="cuda", dtype=torch.bfloat16)
    for _ in range(steps):
        linear(torch.empty(8192, 1024, device="cuda", dtype=torch.bfloat16), weight)


def events():
    """What a trial does on a real GPU, of which the null device can show the place but not the time."""
    from tcwatch import _trial, _trial_steps

    _trial.IS_DRY_RUN, ends = False, []
    weight = nn.Parameter(torch.empty(8, 8, device="cuda:1"))
    marks = [_trial.now(_trial.busiest_gpu()) for _ in range(2)]
    assert marks[0].device == weight.device
    assert _trial.seconds_between(*marks) >= 0
    _trial_steps.Steps(lambda: ends.append("a step"), lambda: None, by_optimiser=True)
    optimiser = torch.optim.SGD([weight])
    optimiser.step()
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        optimiser.step()
    assert ends == ["a step"]


def clocked():
    """The GPU's work gives the finding. Its twin on the CPU has real numbers, and sets the pace."""
    twin, head = nn.Linear(16, VOCABULARY), nn.Linear(1024, VOCABULARY, device="cuda", dtype=torch.bfloat16)
    optimiser = torch.optim.SGD(twin.parameters(), lr=0.1)
    for _ in range(steps):
        head(torch.empty(8192, 1024, device="cuda", dtype=torch.bfloat16))
        logits = twin(torch.randn(4, 16))
        is_padded = "Clone" in logits.grad_fn.name()
        clock[0] += (0.3 if "slower" in traits else 0.1) if is_padded else 0.2
        nn.functional.cross_entropy(logits, torch.zeros(4, dtype=torch.long)).backward()
        optimiser.step()


clock = [0.0]
if kind == "clocked":
    time.perf_counter = lambda: clock[0]
globals()[kind]()
