"""Compares quantized calls, and the tflite dialect's float calls, with the real runtimes.

Each call goes to one runtime, and to samepad with the rule that docs/quantization.md names for the
kernels that ran. The outputs must be equal in every bit, or else differ in a way that is in KNOWN.
"""

import collections
import dataclasses
import json
import random
import sys
from pathlib import Path

import numpy as np

from support import quantized, wire
from support.server import ROOT, Server

from .frameworks import Framework, Refusal

ANSWERS = ROOT / "tests/conformance/quantized_answers.jsonl"
RECORDED_PER_SETTING, LONGEST_RECORD = 24, 1500
SAME_BITS = "the same bits"
SETTINGS = [
    ("tflite", "reference"),
    ("tflite", "optimized"),
    ("tflite", "xnnpack"),
    ("onnx", "plain"),
    ("onnx", "optimized"),
    ("pytorch", "fbgemm"),
    ("pytorch", "fbgemm channels last"),
    ("pytorch", "qnnpack"),
    ("pytorch", "onednn"),
    ("pytorch", "x86"),
]
HAS_VNNI = "avx512_vnni" in Path("/proc/cpuinfo").read_text()


@dataclasses.dataclass
class Trial:
    """One call, with what the runtime made of it."""

    server: Server
    framework: Framework
    dialect: str
    setting: str
    route: str
    request: dict

    def __post_init__(self):
        shape = self.server.post(f"{self.route}/padding", **self.call()).json["output"]["shape"]
        outcome = self.framework.ask(
            "runtime", self.dialect, self.setting, self.route, self.request, shape
        )
        self.refusal = outcome if isinstance(outcome, Refusal) else ""
        self.theirs, self.kernels = (None, "") if self.refusal else outcome

    def call(self, rule=None):
        return {"dialect": self.dialect, **self.request} | ({"rounding": rule} if rule else {})

    def ours(self, rule):
        return self.server.post_binary(self.route, **self.call(rule)).output

    def equals(self, output):
        return output.dtype == self.theirs.dtype and np.array_equal(output, self.theirs)

    def agrees(self):
        return not self.refusal and self.equals(self.ours(RULES[self.dialect](self)))

    def changed(self, **changes):
        return dataclasses.replace(self, request=self.request | changes)

    @property
    def dtype(self):
        return self.request["input"].dtype


# ---- The rule of each runtime's kernels. None is the dialect's default. ----


def tflite_rule(t):
    if "pool" in t.route or t.dtype == "float32" or t.kernels == "reference":
        return None
    if t.kernels == "xnnpack":
        return "float"
    is_grouped = t.request["filter"].shape[-1] != t.request["input"].shape[-1]
    if t.route == "conv2d" and not is_grouped and t.request["bias"].dtype == "int32":
        return "double_up"
    return None


def pytorch_rule(t):
    if "pool" in t.route:
        return "float_offset" if "avg" in t.route and t.kernels.endswith("first") else None
    if t.kernels != "x86":
        return t.kernels
    is_plain = t.request["filter_zero_point"] == 0 and not any(t.request.get("output_padding", []))
    return "onednn" if HAS_VNNI and is_plain else "fbgemm"


RULES = {"tflite": tflite_rule, "onnx": lambda t: None, "pytorch": pytorch_rule}

# ---- Known differences ----


def refuses(words):
    return lambda t: words in t.refusal


def mixes_rules(t):
    """Whole blocks of 8 channels round by double_up, and the other channels by double."""
    if t.kernels != "optimized" or t.route not in ("depthwise_conv2d", "conv_transpose2d"):
        return False
    if t.dtype == "uint8" or t.request["bias"].dtype != "int32":
        return False
    blocks = t.theirs.shape[-1] // 8 * 8
    parts = t.ours("double_up")[..., :blocks], t.ours("double")[..., blocks:]
    return t.equals(np.concatenate(parts, -1))


def mixes_rules_of_uint8(t):
    """Likewise, but the blocks are of 16 elements of the whole output."""
    if (t.kernels, t.route, t.dtype) != ("optimized", "conv_transpose2d", "uint8"):
        return False
    blocks = t.theirs.size // 16 * 16
    parts = t.ours("double_up").flat[:blocks], t.ours("double").flat[blocks:]
    return t.equals(np.concatenate(parts).reshape(t.theirs.shape))


def multiplies_by_reciprocal(t):
    if (t.kernels, t.route, t.dtype) != ("xnnpack", "avg_pool2d", "float32"):
        return False
    ours = t.ours(None)
    return np.all(np.abs(ours - t.theirs) <= np.spacing(np.abs(ours)))


def skips_cells(t):
    """XNNPACK shifts the windows where SAME's total is negative, and agrees once it is not."""
    if t.kernels != "xnnpack" or t.request["padding"] != "SAME" or "transpose" in t.route:
        return False
    padding = t.server.post(f"{t.route}/padding", **t.call()).padding
    height, width = (axis["input"] - axis["dropped"] for axis in padding["axes"])
    cropped = t.changed(input=t.request["input"][:, :height, :width].copy())
    return cropped.agrees() or multiplies_by_reciprocal(cropped)


def saturates_pairs(t):
    """With weights of 7 bits, two products fit in 16 bits, and then the runtime must agree."""
    if t.refusal or "conv" not in t.route or t.request["filter"].dtype != "int8":
        return False
    is_depthwise = t.request["filter"].shape[1] == 1 and set(t.request["filter"].shape[2:]) == {3}
    if HAS_VNNI and not (is_depthwise and pytorch_rule(t) == "fbgemm"):
        return False
    return t.changed(filter=t.request["filter"] // 2).agrees()


def differs_at_ties(t, **changes):
    """Whether the runtime's average is the exact one, rounded to either side where that is a tie."""
    request = {k: v for k, v in t.call().items() if not k.startswith("input_")}
    request["input"] = request["input"] - np.float64(t.request["input_zero_point"]).reshape(1)
    exact = t.server.post_binary(t.route, **request | changes).output
    return np.all(np.abs(exact + t.request["input_zero_point"] - t.theirs) <= 0.5 + 1e-9)


def rounds_raw_average(t):
    is_own_loop = t.kernels.endswith("first") or t.kernels.startswith("qnnpack")
    return t.route == "adaptive_avg_pool2d" and is_own_loop and differs_at_ties(t)


def counts_every_tap(t):
    if t.route != "avg_pool2d" or not t.kernels.startswith("qnnpack") or t.request["ceil_mode"]:
        return False
    return differs_at_ties(t, count_include_pad=True, divisor_override=None)


def refuses_one_cell(t):
    return "failed to create QNNPACK" in t.refusal and t.request.get("kernel_size") == [1, 1]


def runs_onednn(t):
    return not t.refusal and "conv" in t.route and pytorch_rule(t) == "onednn"


def misreads_filter(t):
    if not runs_onednn(t) or "transpose" not in t.route:
        return False
    ins, outs = len(t.request["filter"]) // t.request["groups"], t.request["filter"].shape[1]
    return ins != outs and min(ins, outs) > 1


def misreads_one_column(t):
    """The same windows, without the stride that they never take, must agree."""
    if not runs_onednn(t) or t.theirs.shape[-1] != 1 or t.request["stride"][-1] == 1:
        return False
    unstrided = t.changed(stride=[*t.request["stride"][:-1], 1])
    return unstrided.agrees() and np.array_equal(unstrided.theirs[..., :1], t.ours("onednn"))


def misreads_wide_padding(t):
    """The same call on an input that is padded beforehand must agree."""
    if "conv" not in t.route or "transpose" in t.route:
        return False
    if t.refusal and not t.refusal.startswith("crashed"):
        return False
    padding, kernel = t.request["padding"], t.request["filter"].shape[2:]
    if all(cells < size for cells, size in zip(padding, kernel)):
        return False
    pairs = [[cells, cells] for cells in [0, 0, *padding]]
    x = np.pad(t.request["input"], pairs, constant_values=t.request["input_zero_point"])
    padded = t.changed(input=x, padding=[0] * len(padding))
    return runs_onednn(padded) and padded.agrees() and padded.equals(t.ours("onednn"))


KNOWN = {
    "tflite": [
        ("double_up on whole blocks of 8 channels, and double on the rest", mixes_rules),
        ("double_up on whole blocks of 16 elements, and double on the rest", mixes_rules_of_uint8),
        ("XNNPACK shifts the windows where SAME's total is negative", skips_cells),
        ("XNNPACK's float average is off by one step of float32", multiplies_by_reciprocal),
    ],
    "onnx": [
        ("pairs of products saturate at 16 bits", lambda t: not HAS_VNNI and saturates_pairs(t)),
    ],
    "pytorch": [
        ("oneDNN refuses a filter's zero point", refuses("only supports symmetric")),
        ("oneDNN refuses output_padding", refuses("only supports zero output_padding")),
        ("oneDNN is far off when it transposes between unequal channels", misreads_filter),
        ("oneDNN is far off when a stride leaves one column", misreads_one_column),
        (
            "oneDNN is far off or crashes when padding is as wide as the window",
            misreads_wide_padding,
        ),
        ("QNNPACK refuses a pool of one cell", refuses_one_cell),
        ("pairs of products saturate at 16 bits", saturates_pairs),
        ("an adaptive average rounds some ties the other way", rounds_raw_average),
        ("QNNPACK's average always divides by the window's size", counts_every_tap),
    ],
}


# ---- The run ----


def line_agrees(t):
    """Whether a PyTorch convolution gives the same through the line that print(model) shows."""
    if t.dialect != "pytorch" or "conv" not in t.route:
        return True
    line = t.framework.ask("runtime", "pytorch_line", t.route, t.request)
    beside = {k: v for k, v in t.request.items() if k.startswith(("input", "filter", "bias"))}
    reply = t.server.post("layer", layer=line, rounding=pytorch_rule(t), **beside)
    return reply.status == 200 and t.equals(reply.output)


def judge(t):
    """Returns the name of the outcome, or None if it is unexplained."""
    if t.agrees():
        return SAME_BITS if line_agrees(t) else None
    return next((name for name, applies in KNOWN[t.dialect] if applies(t)), None)


def describe(t):
    shown = {
        k: (v.dtype.name, v.shape) if isinstance(v, np.ndarray) else v for k, v in t.request.items()
    }
    outcome = t.refusal[:300]
    if not t.refusal:
        ours = t.ours(RULES[t.dialect](t))
        outcome = f"shape {t.theirs.shape}"
        if ours.shape == t.theirs.shape:
            errors = np.abs(ours.astype(float) - t.theirs)
            outcome = f"{np.count_nonzero(errors)} of {errors.size} off by up to {errors.max():g}"
    return f"{t.dialect} {t.setting} ({t.kernels}) {t.route}: {outcome!r} {shown}"


def record(t):
    case = {"route": t.route, "request": t.call(RULES[t.dialect](t)), "answer": t.theirs}
    return json.dumps(case, separators=(",", ":"), default=wire.to_json) + "\n"


def run_setting(server, framework, dialect, setting, calls, title):
    """Returns the faults, and the lines to record."""
    tally, faults, lines = collections.Counter(), [], []
    for route, request in calls:
        t = Trial(server, framework, dialect, setting, route, request)
        outcome = judge(t)
        tally[outcome or "UNEXPLAINED"] += 1
        if not outcome:
            faults.append(describe(t))
        elif outcome == SAME_BITS and len(lines) < RECORDED_PER_SETTING:
            lines += [line for line in [record(t)] if len(line) < LONGEST_RECORD]
    print(f"\n{dialect}, {setting}: {tally.total()} {title} calls")
    print(*(f"{count:8} {outcome}" for outcome, count in tally.most_common()), sep="\n", flush=True)
    return faults, lines


def check(server, options):
    framework, results = Framework(sys.executable), []
    count = options.quantized // len(SETTINGS)
    for dialect, setting in SETTINGS:
        if dialect not in options.dialects:
            continue
        r = random.Random(f"{options.seed} {dialect} {setting}")
        calls = (quantized.DRAWERS[dialect](r) for _ in range(count))
        results.append(run_setting(server, framework, dialect, setting, calls, "quantized"))
        if dialect == "tflite":
            calls = (quantized.draw_float_tflite(r) for _ in range(count // 2))
            results.append(run_setting(server, framework, dialect, setting, calls, "float32"))
    framework.close()
    faults = [fault for found, _ in results for fault in found]
    if options.record and not faults:
        ANSWERS.write_text("".join(line for _, lines in results for line in lines))
    return faults
