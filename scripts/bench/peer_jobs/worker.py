"""Runs in the peers' environment, and answers each task file that has no result yet.

A task `CACHE/JOB/NAME.task` holds, as JSON, the arguments of `run` in the module `JOB_job`, and
its result goes to `NAME.json`. Several workers can share one list of tasks.
"""

import importlib
import json
import sys
import warnings
from pathlib import Path

from filelock import FileLock, Timeout


def answer(task):
    result = task.with_suffix(".json")
    if result.exists():
        return
    job = importlib.import_module(f"{task.parent.name}_job")
    draft = task.with_suffix(".draft")
    draft.write_text(json.dumps(job.run(**json.loads(task.read_text()))))
    draft.replace(result)
    print(f"{task.parent.name} {task.stem}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for path in map(Path, sys.argv[1:]):
        try:
            with FileLock(path.with_suffix(".lock"), blocking=False):
                answer(path)
        except Timeout:
            continue  # another worker has it
