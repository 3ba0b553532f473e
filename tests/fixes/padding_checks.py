"""What the padding snippet must keep, with real numbers on the CPU."""

import pickle

import torch
from job import job
from torch import nn

VOCABULARY, WIDTH = 4099, 1027


class LanguageModel(nn.Module):
    """Its head has both odd sizes, so two findings name it."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.Sequential(*(nn.Linear(WIDTH, WIDTH, bias=i % 2 == 0) for i in range(4)))
        self.head = nn.Linear(WIDTH, VOCABULARY)
        self.head.weight = self.embedding.weight
        self.unused = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, ids):
        return self.head(self.blocks(self.embedding(ids)))


@job
def language_model(job):
    job.model(LanguageModel)(torch.zeros(16, 1024, dtype=torch.long, device="cuda")).sum().backward()


def keeps_the_checkpoint_and_the_results(codes):
    model = LanguageModel()
    saved = pickle.dumps(model)
    ids, targets = torch.randint(VOCABULARY, (2, 2, 5))

    def results():
        with torch.profiler.profile(
            record_shapes=True, activities=[torch.profiler.ProfilerActivity.CPU]
        ) as profile:
            logits = model(ids)
        nn.functional.cross_entropy(logits.view(-1, VOCABULARY), targets.view(-1)).backward()
        found = {"logits": logits} | {name: p.grad for name, p in model.named_parameters()}
        model.zero_grad()
        products = [event for event in profile.events() if event.name == "aten::linear"]
        return found, {size % 8 for event in products for size in event.input_shapes[1]}

    original, remainders = results()
    assert remainders == {3}
    for code in codes:
        exec(code, {})
    padded, remainders = results()
    assert remainders == {0}
    torch.testing.assert_close(padded, original, rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(model.state_dict(), pickle.loads(saved).state_dict(), rtol=0, atol=0)
    assert len(pickle.dumps(model)) == len(saved)
    assert model.head.weight is model.embedding.weight
