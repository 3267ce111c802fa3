"""`make gpu-check`: the GPU's tests and its benchmark, in under ten minutes and with no data."""

import argparse
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parent.parent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=f"outputs/gpu-{datetime.now():%F_%H-%M-%S}")
    out = parser.parse_args().out
    if not torch.cuda.is_available():
        sys.exit(f"torch {torch.__version__} finds no CUDA GPU, so there is nothing to check.")
    tests = ["-m", "pytest", "-q", "-n", "4", ROOT / "tests/nets/test_gpu.py"]
    bench = [ROOT / "scripts/bench/main.py", "gpu", "--device", "cuda", "--out", out]
    steps = [*tests, f"--junitxml={out / 'tests.xml'}"], bench
    failed = [subprocess.run([sys.executable, *step], check=False).returncode for step in steps]
    print(f"The tests' results and the figures are in {out}.")
    sys.exit(any(failed))


if __name__ == "__main__":
    main()
