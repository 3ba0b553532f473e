"""Puts snippets where their `where` says, as a user would."""

import functools

import torch


class Job:
    """On the null device it has its full size. On the CPU it is small, and has real numbers."""

    def __init__(self, snippets, device):
        self.snippets, self.device = list(snippets), device
        self.compared = False

    def take(self, where):
        codes = [snippet["code"] for snippet in self.snippets if snippet["where"] == where]
        self.snippets = [snippet for snippet in self.snippets if snippet["where"] != where]
        return codes

    def many(self, count):
        return count if self.device == "cuda" else 2

    def tensor(self, *sizes, dtype=torch.bfloat16):
        if self.device == "cuda":
            return torch.empty(sizes, dtype=dtype, device="cuda")
        return (torch.randn(sizes) > -1 if dtype == torch.bool else torch.randn(sizes)).to(dtype)

    def start(self):
        for code in self.take("start"):
            exec(code, {})

    def model(self, make, dtype=torch.bfloat16):
        if self.device == "cuda":  # on the CPU, a line first runs as it was
            self.start()
        with torch.device(self.device):
            model = make().to(dtype)
        for code in self.take("model"):
            exec(code, {"model": model})
        return model

    def line(self, original, **names):
        """Runs a line that assigns `y`. A snippet that does so too takes its place; any other comes first."""
        names["torch"] = torch
        changed = dict(names)
        if self.device == "cpu":
            exec(original, names)
        self.start()
        for code in self.take("line"):
            exec(code, changed)
        if "y" not in changed:
            exec(original, changed)
        if self.device == "cpu":
            assert_same(changed["y"], names["y"])
            self.compared = True
        return changed["y"]


def assert_same(result, expected):
    """To within BF16's rounding."""
    assert result.shape == expected.shape
    assert (result.double() - expected.double()).norm() < 0.02 * expected.double().norm()


def job(body):
    @functools.wraps(body)
    def run(snippets=(), device="cuda", **options):
        torch.manual_seed(0)
        this = Job(snippets, device)
        body(this, **options)
        assert not this.snippets, "the job has no place for this snippet"
        assert this.compared or device == "cuda"

    return run
