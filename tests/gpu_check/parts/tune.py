"""`tcwatch tune` on library models, beside the fix by hand and torch.compile.

Each model trains under autocast, where only rounding may change, and in FP32 with `--precision half`. The
gains are timed here, in processes of their own. For all the models, run `--only tune --minutes 120`.
"""

from __future__ import annotations

import json
from statistics import geometric_mean

from ..launcher import TimedOut
from ..part import Failed, Json, Part, Skipped

MODELS = [
    "torchvision.resnet50",
    "transformers.GPT2LMHeadModel",
    "transformers.BertForMaskedLM",
    "timm.resnet34",
    "transformers.RobertaForMaskedLM",
    "torchvision.vgg16",
    "transformers.DistilBertForMaskedLM",
    "torchvision.wide_resnet50_2",
    "timm.repvgg_a2",
    "transformers.BartForConditionalGeneration",
    "torchvision.densenet121",
    "transformers.MPNetForMaskedLM",
    "timm.darknet53",
]
QUICK_TO_REHEARSE = "torch.convolutions"
FEWEST_MODELS, STEPS = 12, 20
SHARE_OF_HAND, SLOWEST, HALF_PRECISION_GAIN = 0.9, 0.99, 2.8


def tuned(part: Part, model: str, mixed: bool) -> Json:
    label = f"{model}-{'same' if mixed else 'half'}"
    options = ["--precision", "same" if mixed else "half"]
    options += ["--dry-run", part.setting.rehearsal] if part.setting.rehearsal else []
    command = part.torch_job("tuning.train", model, mixed, "plain", 10**6)
    job = part.start(label, [part.kit / "bin" / "tcwatch", "tune", *options, "--", *command]).wait()
    if job.error and "ModuleNotFoundError" in job.log.read_text():
        raise Skipped(job.error)
    if job.error:
        raise Failed(job.error)
    result = json.loads((job.captures / "tune.json").read_text())
    kept = [fix for fix in result["fixes"] if fix["kept"]]
    part.check(
        f"{label}: it has a finding, and a fix is kept",
        bool(kept) or None,
        result["fixes"] if not kept else None,
    )

    def seconds(name: str, variant: str) -> float | None:
        steps = 1 if part.rehearsal else STEPS
        run = part.start(
            f"{label}-{name}", part.torch_job("tuning.train", model, mixed, variant, steps)
        ).wait()
        if run.error and name != "compiled":  # Triton needs a C compiler
            raise Failed(run.error)
        return run.facts.get("seconds")

    variants = {"tuned": str(job.captures / "tcwatch_fixes.py")} if kept else {}
    if not part.rehearsal or part.setting.only == ["tune"]:
        variants |= {"plain": "plain"} | ({"hand": "by hand"} if mixed else {})
    times = {name: seconds(name, variant) for name, variant in variants.items()}
    if part.rehearsal:
        return {}
    times["compiled"] = seconds("compiled", "compiled")
    gains = {"tuned": 1.0} | {
        name: times["plain"] / time for name, time in times.items() if time and times["plain"]
    }
    off = {
        fix["label"]: fix["predicted_speedup"] / fix["speedup"] for fix in kept if fix["predicted_speedup"]
    }
    told = ", ".join(f"{name} {gain:.2f}x" for name, gain in gains.items() if name != "plain")
    errors = ", ".join(f"{name} {ratio:.2f}" for name, ratio in off.items())
    part.measure(label, gains | {"tune": result}, f"{label}: {told}; predicted over measured: {errors}")
    return gains


def judge(part: Part, same: dict[str, Json], half: dict[str, Json]) -> None:
    slowed = {
        model: gains["tuned"]
        for table in (same, half)
        for model, gains in table.items()
        if gains["tuned"] < SLOWEST
    }
    part.check("it slows no model", not slowed, slowed)
    behind = {model: gains for model, gains in same.items() if gains["tuned"] < SHARE_OF_HAND * gains["hand"]}
    part.check("it gets 90% of what the fix by hand gets", not behind, behind)
    for name, table in (("same", same), ("half", half)):
        for way in ("tuned", "compiled"):
            if gains := [each[way] for each in table.values() if way in each]:
                mean = geometric_mean(gains)
                part.measure(
                    f"{name} {way}", mean, f"{name} precision, {way}: {mean:.2f}x over {len(gains)} models"
                )
    enough = len(half) >= FEWEST_MODELS
    reached = (
        geometric_mean([gains["tuned"] for gains in half.values()]) >= HALF_PRECISION_GAIN if enough else None
    )
    part.check(
        "half precision gains 2.8x", reached, f"{len(half)} models ran; all take `--only tune --minutes 120`"
    )


def run(part: Part) -> None:
    part.needs_tcwatch()
    part.python("torch")
    is_quick = part.rehearsal and part.setting.only != ["tune"]
    same, half = {}, {}
    for model in [QUICK_TO_REHEARSE] if is_quick else MODELS:
        try:
            same[model] = tuned(part, model, True)
            if not is_quick:
                half[model] = tuned(part, model, False)
        except Skipped as reason:
            part.check(f"{model} runs", None, str(reason))
        except TimedOut:
            break
    if not same:
        raise Skipped(
            "no model was done: it needs torchvision, timm or transformers, and `--only tune --minutes 120`"
        )
    if not part.rehearsal:
        judge(part, same, half)
