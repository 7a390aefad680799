"""The C library against the peers' kernels, on as many threads as this process has cores."""

import dataclasses
import os
import random
import statistics

import numpy as np

from support import plain

from . import peers, workloads
from .library import Library, aligned, shim
from .timing import Form, fastest, print_heading, print_row, race


def agree(a, b):
    if a.shape != b.shape or a.dtype.kind != "f":
        return np.array_equal(a, b)
    share = 2e-2 if a.dtype == "float16" else 1e-4
    return np.abs(a.astype("float32") - b).max() <= share * np.abs(a).max()


def agrees_at_corner(load, x, w, output):
    """Checks against the plain definition: everywhere if that is quick, or else a few outputs."""
    if load.weights == "disk":
        x, w = x.astype("float64"), w + np.where(load.mask, 0, -np.inf)
    if load.outputs or load.direct_steps < 2e9:
        return agree(output, plain.run(load.op, x, w).astype(output.dtype))
    read = (..., *(slice(load.kernel + 2 * load.stride),) * (x.ndim - 2))
    kept = (..., *(slice(2),) * (x.ndim - 2))
    op = dataclasses.replace(load.op, pads=[[before, 0] for before, _ in load.op.pads])
    corner = plain.run(op, x[read], w)[kept].astype(output.dtype)
    return agree(output[kept], corner)


class Bench:
    def __init__(self):
        self.threads = len(os.sched_getaffinity(0))
        self.library = Library(self.threads)
        self.peak = shim.bench_peak()
        self.title = f"{self.threads} thread(s), {shim.sp_isa_name(shim.sp_default_isa()).decode()}"
        peers.use_threads(self.threads)

    def contest(self, load, x, rounds):
        """Returns our forms and the peers', checked against each other and timed."""
        w = load.filter()
        ours, theirs, confirmed = self.library.forms(load, x, w), [], False
        output = ours[0].read(ours[0].run()).copy()
        assert all(agree(output, form.read(form.run())) for form in ours), load.name
        for form, other in peers.forms(load, x, w):
            if form.same_borders and not agree(output, other):
                continue
            confirmed |= form.same_borders
            if all(0 <= a - b <= 1 for a, b in zip(other.shape, output.shape)):
                theirs.append(form)
        assert confirmed or agrees_at_corner(load, x, w, output), load.name
        race(ours + theirs, rounds, pause=0.03 * (self.threads > 1))
        return ours, theirs

    def limit(self, load, x):
        """Seconds for the direct method at peak, or for copying the data, whichever is longer."""
        source = aligned(np.zeros((x.size + int(np.prod(load.output_shape))) // 2, x.dtype))
        target = aligned(source)
        copy = Form("copy", lambda: np.copyto(target, source))
        race([copy], 1)
        return max(load.multiply_adds / self.peak, copy.seconds) / self.threads

    def row(self, load):
        x = load.random_input()
        ours, theirs = self.contest(load, x, 4)
        last, first = (form.seconds for form in ours if not form.one_off)
        peer, best = fastest(theirs), min(last, first)
        once = [fastest(f for f in forms if f.one_off).seconds for forms in (theirs, ours)]
        real = self.library.forms(load, load.real_input(), load.filter())[::2]
        race(real)
        guarded, fell_back = self.library.stats
        print_row(
            load.name,
            peer.name,
            peer.seconds * 1e3,
            last * 1e3,
            first * 1e3,
            f"{peer.seconds / best:.2f}",
            load.target,
            f"{self.limit(load, x) / best:.0%}",
            f"{once[0] / once[1]:.2f}",
            fastest(real).seconds * 1e3,
            f"{fell_back / guarded:.0%}" if guarded else "",
        )
        return peer.seconds / last, peer.seconds / first, peer.seconds / best

    def rows(self, only):
        print_heading(
            f"Kernels: {self.title}, {2 * self.peak / 1e9:.0f} GFLOP/s peak per core; times in ms",
            "Workload",
            "Fastest peer",
            "Peer",
            "Channels last",
            "Channels first",
            "Ratio",
            "Target",
            "Of limit",
            "One-off ratio",
            "Real data",
            "Fell back",
        )
        for rows in workloads.ROWS, workloads.OTHER_WINDOWS, workloads.DILATIONS:
            ratios = [self.row(load) for load in rows if only in load.name]
            if len(ratios) > 2:
                means = map(statistics.geometric_mean, zip(*ratios))
                print_row("Geometric mean", "", "", *(f"{mean:.2f}" for mean in means))

    def sweep(self, seed, count, only):
        print_heading(
            f"Sweep {seed}: {self.title}; times in ms",
            "Workload",
            "Kernel",
            "Fastest peer",
            "Peer",
            "Channels last",
            "Channels first",
            "Ratio last",
            "Ratio first",
        )
        ratios = {}
        for load in workloads.sweep(random.Random(seed), count):
            if only not in load.name:
                continue
            ours, theirs = self.contest(load, load.random_input(), 2)
            last, first = (form.seconds for form in ours if not form.one_off)
            peer = fastest(theirs) or Form("none", None, seconds=np.nan)
            by_layout = {"last": peer.seconds / last, "first": peer.seconds / first}
            for layout, ratio in by_layout.items() if theirs else ():
                ratios.setdefault((load.dtype, layout), []).append(ratio)
            print_row(
                load.name,
                self.library.kernel,
                peer.name,
                peer.seconds * 1e3,
                last * 1e3,
                first * 1e3,
                *(f"{ratio:.2f}" for ratio in by_layout.values()),
            )
        print_heading(
            "By type", "Type", "Channels", "Shapes", "Lowest ratio", "Geometric mean", "Below 0.9"
        )
        for group, found in sorted(ratios.items()):
            print_row(
                *group,
                len(found),
                min(found),
                statistics.geometric_mean(found),
                sum(r < 0.9 for r in found),
            )
