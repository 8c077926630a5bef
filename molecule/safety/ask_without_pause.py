"""Asks the controller about a job as srun does, until /tmp/ask.stop appears. Prints how often each answer came."""

import collections
import ctypes
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

CLIENTS = 3


def ask(job):
    (library,) = Path("/usr/lib").glob("*/slurm-wlm/libslurmfull.so")
    slurm = ctypes.CDLL(library, ctypes.RTLD_GLOBAL, use_errno=True)
    slurm.slurm_strerror.restype = ctypes.c_char_p
    slurm.slurm_init(None)
    answers, reply = collections.Counter(), ctypes.c_void_p()
    while not Path("/tmp/ask.stop").exists():
        failed = slurm.slurm_het_job_lookup(job, ctypes.byref(reply))
        answers[slurm.slurm_strerror(ctypes.get_errno()).decode() if failed else "answered"] += 1
        Path("/tmp/ask.begun").touch()
    return answers


with ProcessPoolExecutor(CLIENTS) as pool:
    print(json.dumps(sum(pool.map(ask, [int(sys.argv[1])] * CLIENTS), collections.Counter())))
