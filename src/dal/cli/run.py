"""`dal run`: an experiment or a sweep, composed and launched by Hydra."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from dal import files, progress
from dal.cli import config
from dal.cli.main import show_notices, start_torch
from dal.cli.report import new_folder, print_report
from dal.cli.sweep import Sweep, job_name
from dal.configs import CONF
from dal.errors import SettingError
from dal.report.runs import stored_settings

# The run folder is ours to write, so Hydra gets no folder and no log of its own.
_QUIET = (
    *("hydra.run.dir=.", "hydra.sweep.subdir=.", "hydra.output_subdir=null"),
    *("hydra/job_logging=none", "hydra/hydra_logging=none"),
)
_CALLBACK = "++hydra.callbacks.ray._target_=dal.cli.sweep.ConfineRay"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dal run",
        usage="dal run -m experiment=active dataset=kegg seed=0,1,2 out=outputs/kegg",
        description="Run an experiment. `dal list` names the choices, and `--cfg job` every key.",
        epilog="The same command with the same out= resumes. Hydra's other flags work too.",
        formatter_class=partial(argparse.HelpFormatter, max_help_position=36, width=100),
        allow_abbrev=False,
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="choices and settings")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over lists of values")
    parser.add_argument(
        "-c",
        "--cfg",
        choices=["job", "hydra", "all"],
        metavar="PART",
        help="only show the config: %(choices)s",
    )
    parser.add_argument(
        "-cd", "--config-dir", metavar="DIR", help="a folder of your own config groups"
    )
    parser.add_argument(
        "-cp", "--config-path", metavar="RUN", help="a run folder whose config.yaml to repeat"
    )
    parser.add_argument("-cn", "--config-name", help=argparse.SUPPRESS)
    parser.add_argument("-p", "--package", help=argparse.SUPPRESS)
    parser.add_argument("-i", "--info", nargs="?", const="all", help=argparse.SUPPRESS)
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--hydra-help", action="store_true", help=argparse.SUPPRESS)
    return parser


def _flags(args: argparse.Namespace) -> list[str]:
    flags = []
    for name, value in vars(args).items():
        if value and name != "overrides":
            flag = f"--{name.replace('_', '-')}"
            if name in ("config_dir", "config_path"):
                value = Path(value).expanduser().resolve()
            flags.append(flag if value is True else f"{flag}={value}")
    return flags


def _refuse_hidden_files(folder: Path) -> None:
    if not folder.is_dir():
        raise SettingError(f"There is no folder {folder}. Check --config-dir.")
    for path in folder.glob("*/*.yaml"):
        if (CONF / path.relative_to(folder)).is_file() and folder.resolve() != CONF.resolve():
            raise SettingError(
                f"{path} has a bundled file's name, and would be ignored. Rename it."
            )


def _execute(raw: DictConfig, out: Path, worker: int = 0) -> None:
    show_notices()
    hydra_config = HydraConfig.get()
    name = hydra_config.runtime.choices.get("experiment")
    settings = stored_settings(config.as_dict(raw) | ({"experiment": name} if name else {}))
    typed = [word.lstrip("+~").partition("=")[0] for word in hydra_config.overrides.task]
    start_torch()  # only once the settings are sound
    from dal.experiments.runner import run
    from dal.nets.device import neutral_torch

    with neutral_torch():
        run(settings, out, typed=typed, worker=worker)


def _launch(job: Callable[[DictConfig], None], arguments: list[str]) -> None:
    config.register(arguments)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # errors come to us, to be explained
    argv, sys.argv = sys.argv, ["dal", *arguments]
    try:
        with config.plain_errors():
            hydra.main(str(CONF), "config", version_base="1.3")(job)()
    finally:
        sys.argv = argv


def _sweep(arguments: list[str], out: Path) -> int:
    parent = out.resolve()
    sweep, swept = Sweep(parent), config.swept_keys([own for own in arguments if own[0] != "-"])

    def launch(only: str | None) -> None:
        def job(raw: DictConfig) -> None:
            hydra_config = HydraConfig.get()
            name = job_name(list(hydra_config.overrides.task), parent, swept)

            def work() -> None:
                _execute(raw, parent / name, hydra_config.job.num)
                print_report([parent / name], parent / name, quiet=True)

            sweep.run_job(name, work, only)

        _launch(job, [*arguments, f"hydra.sweep.dir={config.quoted(str(parent))}", _CALLBACK])

    ended = sweep.run(launch)
    failed = {name: outcome for name, outcome in ended.items() if outcome.status}
    if len(failed) < len(ended):
        print_report([out], out)
    if failed:
        progress.say(f"dal: {len(failed)} of {len(ended)} jobs failed:")
        for name, outcome in failed.items():
            progress.say(f"  {name}: {outcome.message}")
        progress.say(f"Sweep again with out={out} to do only what is missing.")
    return min((outcome.status for outcome in failed.values()), default=0)


def main(argv: list[str]) -> int:
    args = _parser().parse_intermixed_args(argv)
    if args.config_dir:
        _refuse_hidden_files(Path(args.config_dir).expanduser())
    typed = {key.lstrip("+"): value for key, _, value in (o.partition("=") for o in args.overrides)}
    args.multirun |= typed.get("hydra.mode") == "MULTIRUN"
    arguments = [*_flags(args), *_QUIET, *config.mended(args.overrides, sweep=args.multirun)]
    fresh = new_folder(files.slug(typed.get("experiment", "run")))
    given = config.unquoted(typed.get("out", "null"))
    out = fresh if given in ("", "null") else Path(given).expanduser()
    if args.multirun:
        return _sweep(arguments, out)

    def job(raw: DictConfig) -> None:
        from_file = raw.get("out") and not args.config_path and "out" not in typed
        folder = Path(raw.out).expanduser() if from_file else out
        try:
            _execute(raw, folder)
        except KeyboardInterrupt:
            progress.say(f"To resume, give the same command with out={folder}")
            raise
        print_report([folder], folder)

    _launch(job, arguments)
    return 0
