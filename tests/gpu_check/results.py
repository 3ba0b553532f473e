"""The output folder, rewritten after each part."""

from __future__ import annotations

import json
import textwrap
import zipfile
from collections import Counter
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from .files import replace_file, tail
from .open_points import OPEN_POINTS
from .part import CUT_SHORT, Outcome, Setting

EXIT_CODES = {"passed": 0, "rehearsed": 0, "failed": 1, "inconclusive": 3, "incomplete": 3}
# An earlier run's must not be taken for this one's.
OPTIONAL_FILES = ("details.zip", "self-test.json", "sweep.csv", "sweep-extra.csv")
PART_FIELDS = ("status", "reason", "seconds", "checks", "measurements")
LOG_BYTES = 1 << 17
LARGEST_FILE_BYTES = 40 << 20
FULL_ARCHIVE_BYTES = 12 << 20


def say(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not end the run
        print(text.encode("ascii", "backslashreplace").decode(), flush=True)


class Results:
    def __init__(self, setting: Setting, names: list[str]) -> None:
        self.setting, self.output = setting, Path(setting.output)
        self.outcomes = {name: Outcome(reason="the run ended before this part") for name in names}
        self.started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        self.output.mkdir(parents=True, exist_ok=True)
        for name in OPTIONAL_FILES:
            (self.output / name).unlink(missing_ok=True)
        self.write()
        say(self.title())

    def begin(self, name: str) -> None:
        self.outcomes[name].reason = CUT_SHORT
        self.write()

    def record(self, name: str, outcome: Outcome, folder: Path | None = None) -> None:
        self.outcomes[name] = outcome
        self.write()
        say(self.line(name))
        if folder:
            self.archive(folder)

    def finish(self) -> int:
        say(f"{self.conclusion()} See {self.output / 'summary.txt'}.")
        return EXIT_CODES[self.verdict()]

    def verdict(self) -> str:
        statuses = Counter(outcome.status for outcome in self.outcomes.values())
        if statuses["failed"] or statuses["timed out"]:
            return "failed"
        if statuses["not reached"]:
            return "incomplete"
        if not any(
            outcome.status == "passed" for name, outcome in self.outcomes.items() if name != "machine"
        ):
            return "inconclusive"
        return "rehearsed" if self.setting.rehearsal else "passed"

    def open_points(self) -> list[dict[str, Any]]:
        points = []
        for name, point in OPEN_POINTS.items():
            outcome = self.outcomes.get(point.part, Outcome(reason="it was not asked for"))
            answer = outcome.answers.get(name)
            if answer or not point.part:
                reason = None if answer else point.needs
            elif self.setting.rehearsal:
                reason = f"a rehearsal answers nothing; on a GPU, see the part {point.part}"
            elif outcome.status == "passed":
                reason = point.needs or f"the part {point.part} saw nothing that bears on it"
            else:
                reason = f"the part {point.part}: {outcome.status}, {outcome.reason}"
            points.append({"id": name, "question": point.question, "answer": answer, "reason": reason})
        return points

    def write(self) -> None:
        points = self.open_points()
        parts = [
            {"name": name} | {key: getattr(outcome, key) for key in PART_FIELDS}
            for name, outcome in self.outcomes.items()
        ]
        everything = {
            "gpu_check_version": 1,
            "rehearsal": self.setting.rehearsal,
            "verdict": self.verdict(),
            "started": self.started,
            "revision": Path(self.setting.kit, "revision").read_text().strip(),
            "machine": self.setting.machine,
            "parts": parts,
            "open_points": points,
        }
        replace_file(self.output / "gpu-check.json", json.dumps(everything, indent=2) + "\n")
        replace_file(self.output / "summary.txt", self.summary(points))

    def title(self) -> str:
        if self.setting.rehearsal:
            return (
                f"REHEARSAL on the null device ({self.setting.rehearsal}): nothing is measured or answered."
            )
        return f"tcwatch's GPU check, on {self.setting.machine.get('gpu', {}).get('name', 'this machine')}."

    def line(self, name: str) -> str:
        outcome = self.outcomes[name]
        status = outcome.status + (" in rehearsal" if self.setting.rehearsal else "")
        return f"{name:<11}{outcome.seconds:>4.0f} s  {status}" + (
            f": {outcome.reason}" if outcome.reason else ""
        )

    def conclusion(self) -> str:
        counts = Counter(outcome.status for outcome in self.outcomes.values())
        tally = ", ".join(f"{count} {status}" for status, count in counts.items())
        return f"{'Rehearsal' if self.setting.rehearsal else 'Result'}: {self.verdict()} ({tally})."

    def summary(self, points: list[dict[str, Any]]) -> str:
        lines = [self.title(), self.conclusion(), ""]
        for name, outcome in self.outcomes.items():
            lines.append(self.line(name))
            lines += [f"    {note}" for note in outcome.notes]
        answered = [point for point in points if point["answer"]]
        lines += [
            "",
            f"{len(answered)} of {len(points)} open points are answered; gpu-check.json has the rest.",
        ]
        for point in answered:
            lines += [point["question"], textwrap.indent(textwrap.fill(point["answer"], 106), "    ")]
        return "\n".join(lines) + "\n"

    def archive(self, folder: Path) -> None:
        """A rehearsal keeps only logs and captures, since its other files hold figures that mean nothing."""
        growing = folder.with_name("details.zip")
        top = Path("rehearsal" if self.setting.rehearsal else "details", folder.name)
        with zipfile.ZipFile(growing, "a", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in sorted(filter(Path.is_file, folder.rglob("*"))):
                name = str(top / path.relative_to(folder))
                wanted = path.suffix in ((".tcw",) if self.setting.rehearsal else (".tcw", ".json", ".jsonl"))
                fits = (
                    path.stat().st_size < LARGEST_FILE_BYTES and growing.stat().st_size < FULL_ARCHIVE_BYTES
                )
                if path.suffix == ".log":
                    archive.writestr(name, tail(path, LOG_BYTES))
                elif wanted and fits:
                    archive.write(path, name)
        replace_file(self.output / "details.zip", growing.read_bytes())
