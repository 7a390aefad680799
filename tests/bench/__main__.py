"""Times samepad and its peers on the same cores, and prints Markdown tables."""

import argparse
import importlib
import os
import random
import subprocess
import sys

PINNED_PARTS = ["kernels", "sweep", "interfaces", "family", "quantized"]
OTHER_PARTS = ["service", "diagnose", "models", "networks", "images", "formats", "commands"]
PARTS = PINNED_PARTS + OTHER_PARTS


def run_kernels(options):
    from . import family, interfaces, kernels

    bench = kernels.Bench()
    if "kernels" in options.parts:
        bench.rows(options.only)
    if "sweep" in options.parts:
        bench.sweep(options.seed, options.shapes, options.only)
    if "interfaces" in options.parts:
        interfaces.run(bench.threads, options.only)
    if "family" in options.parts and bench.threads == 1 and "SAMEPAD_ISA" not in os.environ:
        family.run(options.only)
    if "quantized" in options.parts:
        importlib.import_module("bench.quantized").run(options.only)


def spawn_kernels(options):
    """A process for each thread count and instruction set, since the peers fix both at start-up."""
    cores = sorted(os.sched_getaffinity(0))
    settings = [{}]
    if "avx512" in subprocess.check_output([os.environ["SAMEPAD_BINARY"], "--version"], text=True):
        # ONNX Runtime has no such switch, and keeps AVX-512.
        settings.append(
            {
                "SAMEPAD_ISA": "avx2",
                "ONEDNN_MAX_CPU_ISA": "AVX2",
                "ATEN_CPU_CAPABILITY": "avx2",
                "OPENCV_CPU_DISABLE": "AVX512-SKX",
            }
        )
    for setting in settings:
        for threads in options.threads:
            quiet = {
                "OMP_NUM_THREADS": str(threads),
                "TF_CPP_MIN_LOG_LEVEL": "3",
                "CUDA_VISIBLE_DEVICES": "",
            }
            command = [
                "taskset",
                "-c",
                ",".join(map(str, cores[:threads])),
                sys.executable,
                "-m",
                "bench",
            ]
            subprocess.run(
                [*command, *sys.argv[1:], "--pinned", f"--seed={options.seed}"],
                env=os.environ | quiet | setting,
                check=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", default="", help="the workloads whose name holds this")
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="of the sweep; new each time"
    )
    parser.add_argument("--shapes", type=int, default=60, help="in the sweep")
    parser.add_argument("--pinned", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.pinned:
        return run_kernels(options)
    if set(PINNED_PARTS) & set(options.parts):
        spawn_kernels(options)
    for part in OTHER_PARTS:
        if part in options.parts:
            importlib.import_module(f"bench.{part}").run(options.only)


if __name__ == "__main__":
    main()
