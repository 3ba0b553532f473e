"""One of two ranks under torchrun: what they exchange, then a step of DDP and one of FSDP."""

import os

import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard

device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
torch.cuda.set_device(device)
dist.init_process_group("nccl", device_id=device)
rank = dist.get_rank()

total = torch.tensor([rank + 1.0], device=device)
dist.all_reduce(total)
assert total.item() == 3
settings = [{"seed": 7} if rank == 0 else None]
dist.broadcast_object_list(settings)
assert settings == [{"seed": 7}]
names = ["", ""]
dist.all_gather_object(names, f"rank {rank}")
assert names == ["rank 0", "rank 1"]
theirs = torch.empty(1, device=device)
swap = [dist.P2POp(dist.irecv, theirs, 1 - rank), dist.P2POp(dist.isend, total + rank, 1 - rank)]
for request in dist.batch_isend_irecv(swap):
    request.wait()
assert theirs.item() == 4 - rank
dist.barrier(dist.new_group([0, 1]))

for wrap in (torch.nn.parallel.DistributedDataParallel, fully_shard):
    model = wrap(
        torch.nn.Sequential(torch.nn.Linear(1024, 4096), torch.nn.Linear(4096, 1024)).to(device).half()
    )
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        model(torch.randn(1024, 1024, device=device).half()).sum().backward()
        optimizer.step()
dist.destroy_process_group()
