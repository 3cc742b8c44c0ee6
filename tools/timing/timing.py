"""The time that a command takes with all that it starts, on Linux."""

import contextlib
import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

# Spinning schedulers would count against OTP.
NO_SPINNING = {"ERL_AFLAGS": "+sbwt none +sbwtdcpu none +sbwtdio none"}
PR_SET_CHILD_SUBREAPER = 36


class Times(NamedTuple):
    cpu: float
    wall: float


def adopt_orphans() -> None:
    """A VM starts programs through a process of its own. Their time counts only if that outlives the VM and is adopted."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children_cpu() -> float:
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: list[str], folder: Path) -> Times:
    with tempfile.TemporaryFile("w+") as log:
        before, start = children_cpu(), time.perf_counter()
        status = subprocess.call(command, cwd=folder, stdout=log, stderr=log)
        wall = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read()[-3000:]}")
    return Times(children_cpu() - before, wall)
