"""The jobs of a sweep: their names, their outcomes, and going on after a worker is killed."""

import json
import shutil
import traceback
import uuid
from collections.abc import Callable, Collection
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, NamedTuple

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from dal import files, progress
from dal.cli.main import explain
from dal.loop.executors import confine_ray
from dal.seeds import derive

LONGEST_NAME = 64  # so that a checkpoint's path fits in the 260 characters of Windows


class Outcome(NamedTuple):
    message: str
    status: int


DONE = Outcome("", 0)
BEGUN = Outcome("Its worker was killed, perhaps for lack of memory.", 2)


def job_name(overrides: list[str], parent: Path, swept: Collection[str] = ()) -> str:
    """The same overrides give the same folder, in any order, and other overrides another.

    A name that would be too long keeps only the `swept` keys, and of those the ends that differ.
    """
    own = [o.replace("'", "") for o in overrides if not o.startswith(("out=", "device="))]
    whole = ",".join(sorted(o for o in own if o != "datasets=[]")) or "job"
    slug, digest = files.slug(whole), f"-{derive(whole):08x}"
    name = slug if slug == whole else slug + digest
    if len(name) <= LONGEST_NAME or (parent / name).is_dir():
        return name
    if begun := next(parent.glob(f"*{digest}"), None):
        return begun.name
    room = LONGEST_NAME - len(digest)
    parts = [files.slug(o) for o in sorted(own) if o.lstrip("+").partition("=")[0] in swept] or [
        slug[:room]
    ]
    while len(",".join(parts)) > room and any(parts):
        longest = max(range(len(parts)), key=lambda index: len(parts[index]))
        parts[longest] = parts[longest][1:]
    return ",".join(parts).lstrip(".-") + digest


class ConfineRay(Callback):
    """Hydra calls this before its launcher starts a Ray cluster, however that was chosen."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        if config.hydra.launcher._target_.endswith(".RayLauncher"):
            confine_ray(config.hydra.launcher.ray.init.get("address"))


class Sweep:
    """Jobs may run on other machines, so each leaves its outcome in a file under `parent`."""

    def __init__(self, parent: Path) -> None:
        self.folder = parent / f".sweep-{uuid.uuid4().hex}"

    def run_job(self, name: str, work: Callable[[], None], only: str | None) -> None:
        """In a worker. It does nothing if the job was launched before, or is not the `only` one."""
        if name != only and (only or (self.folder / name).exists()):
            return
        progress.say(f"job {name}")
        files.write_json(self.folder / name, BEGUN)
        try:
            work()
            outcome = DONE
        except Exception as error:
            message = explain(error)
            outcome = Outcome(message, 2) if message else Outcome(traceback.format_exc(), 1)
        files.write_json(self.folder / name, outcome)

    def outcomes(self) -> dict[str, Outcome]:
        paths = sorted(self.folder.glob("[!.]*"))
        return {path.name: Outcome(*json.loads(path.read_bytes())) for path in paths}

    def run(self, launch: Callable[[str | None], None]) -> dict[str, Outcome]:
        """`launch(only)` passes every job to `run_job`.

        A killed worker takes joblib's other workers with it. The jobs that had not begun are then
        launched again, and those that were cut off resume one at a time.
        """
        try:
            begun = 0
            while not self._survives(launch, None):
                if len(self.outcomes()) == begun:
                    raise OSError("The sweep's workers were killed before they began a job")
                begun = len(self.outcomes())
            for name, outcome in self.outcomes().items():
                if outcome == BEGUN:
                    self._survives(launch, name)
            return self.outcomes()
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _survives(self, launch: Callable[[str | None], None], only: str | None) -> bool:
        try:
            launch(only)
        except BrokenExecutor:
            progress.say("A worker was killed. The other jobs go on.")
            return False
        except Exception as error:
            # Ray and submitit report a lost worker in classes of their own.
            if BEGUN not in self.outcomes().values():
                raise
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise OSError(f"The launcher lost a worker: {cause}") from error
        return True
