"""Kills a recording job at random moments. `python -m shim.kills COUNT`, from tests/, does it COUNT times."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from shim.jobs import LINKED_JOB, Jobs
from support.harness import tcwatch

THREADS = 2


def kill_once(folder, delay):
    """Returns the number of calls that had returned."""
    jobs, counter = Jobs(folder), folder / "returned"
    counter.write_bytes(bytes(8))
    with subprocess.Popen([LINKED_JOB, "until_killed", counter], env=os.environ | jobs.environment()) as job:
        # The moments that matter start when the shim does.
        while not jobs.output.exists() and job.poll() is None:
            time.sleep(0.0001)
        time.sleep(delay)
        job.kill()
    returned = int.from_bytes(counter.read_bytes(), "little")
    assert jobs.captures() or returned == 0
    for capture in jobs.captures():
        report = json.loads(tcwatch("report", capture, "--format", "json").stdout)
        assert returned <= report["summary"]["calls"] <= returned + THREADS
        assert not report["sources"][0]["complete"]
    return returned


def kill_many(count):
    moments = random.Random(count)
    results = []
    for _ in range(count):
        with tempfile.TemporaryDirectory() as folder:
            results.append(kill_once(Path(folder), 0.02 * moments.random() ** 3))
    return results


if __name__ == "__main__":
    calls = kill_many(int(sys.argv[1]))
    print(
        f"{len(calls)} kills, {calls.count(0)} before any call had returned "
        f"and the latest after {max(calls)} calls:"
    )
    print("every capture was readable, marked incomplete, and held every call that had returned")
