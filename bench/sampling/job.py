"""A day of training on the stand-in GPU. Prints what it truly ran. day.py gives it a seed and a style."""

import json
import random
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import gpu

HOUR_NS = 3600 * 10**9
LAYERS = 60


@dataclass
class Step:
    run: Callable[[int], None]  # so many times
    time_ns: Counter[str]  # by verdict


class Job:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.truth: Counter[str] = Counter()

    def about(self, microseconds: int) -> int:
        return round(microseconds * self.random.uniform(7, 13)) * 100

    def layers(self, tokens: int, *, fp32: bool, context: int = 1) -> Counter[str]:
        """Runs or captures a step. A longer context slows a kernel whose name and grid stay the same."""
        time_ns: Counter[str] = Counter()
        for _ in range(LAYERS):
            for _ in range(4):
                gpu.plan(("beta" if fp32 else "alpha", duration := self.about(tokens // (4 if fp32 else 16))))
                gpu.gemm(tokens, dtype=gpu.FP32 if fp32 else gpu.FP16)
                time_ns["missed" if fp32 else "tensor_core"] += duration
            for microseconds, quirks in [(5, 0)] * 10 + [(100 * context, gpu.LARGE_GRID)] * 2:
                gpu.launch("delta", duration := self.about(microseconds), quirks)
                time_ns["non_matrix"] += duration
        return time_ns

    def capture(self, tokens: int, *, fp32: bool = False, context: int = 1) -> Step:
        with gpu.captured() as graph:
            time_ns = self.layers(tokens, fp32=fp32, context=context)
        return Step(partial(gpu.replay, gpu.instantiate(graph)), time_ns)

    def replay(self, step: Step, hours: float, percent: int = 100) -> None:
        times = round(hours * HOUR_NS * 100 / percent / step.time_ns.total())
        gpu.set_pace(percent)
        step.run(times)
        self.truth.update({verdict: ns * percent // 100 * times for verdict, ns in step.time_ns.items()})

    def run(self) -> None:
        gpu.load()
        # An eager warm-up, which outlasts the first window.
        for _ in range(60):
            self.truth.update(self.layers(1024, fp32=False))
        short, long = self.capture(8192), self.capture(8192, context=4)
        evaluation = None
        grows, throttles = self.random.randint(4, 14), self.random.randint(10, 20)
        for hour in range(22):
            self.replay(short if hour < grows else long, 1, 100 if hour < throttles else 115)
            if hour % 5 == 4:
                evaluation = evaluation or self.capture(4096, fp32=True)
                self.replay(evaluation, self.random.uniform(0.2, 0.4))
        # A last phase, of shapes that nothing before has had.
        self.replay(self.capture(16384, fp32=True), 1)


class EagerJob(Job):
    """The same day with no graph, and with kernels so long that the stand-in can launch each one."""

    SLOWER = 8

    def capture(self, tokens: int, *, fp32: bool = False, context: int = 1) -> Step:
        product = self.SLOWER * self.about(tokens // (1 if fp32 else 4))
        small, large = (self.SLOWER * self.about(microseconds) for microseconds in (15, 200 * context))
        followers = ("delta", small, 3), ("delta", large, 1, gpu.LARGE_GRID)
        run = partial(gpu.repeat, dtype=gpu.FP32 if fp32 else gpu.FP16)
        time_ns = Counter({"missed" if fp32 else "tensor_core": product, "non_matrix": 3 * small + large})
        return Step(
            lambda times: run(times, tokens, "beta" if fp32 else "alpha", product, *followers), time_ns
        )


if __name__ == "__main__":
    job = {"graphs": Job, "eager": EagerJob}[sys.argv[2]](int(sys.argv[1]))
    job.run()
    print(json.dumps({"time_ns": job.truth} | gpu.totals()))
