"""Compares samepad with the real frameworks on seeded random calls.

Every answer of samepad's must equal NumPy's, which is worked out from the call alone. A call then
agrees if both refuse it, or if shapes, types, values and indices match and /diagnose accepts the
framework's output. Anything else must be in differences.py.
"""

import argparse
import collections
import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from support import calls, wire
from support.server import ROOT, Server

from . import expectations, family, layers, models, ports, quantized, translations, verdicts
from .differences import KNOWN, output_fits_same
from .frameworks import Framework, Refusal

PACKAGES = {
    "tensorflow": "tensorflow-cpu",
    "mindspore": "mindspore",
    "pytorch": "torch",
    "onnx": "onnxruntime",
}
ANSWERS = ROOT / "tests/conformance/answers.jsonl"
RECORDED_BYTES_PER_DIALECT = 230_000
SAME_ANSWER, BOTH_REFUSE, ANOTHER_ANSWER = "same answer", "both refuse", "another answer"


def compare(call, reply, theirs):
    """Returns whether the framework's outcome is acceptable beside samepad's, and its name."""
    refused = isinstance(theirs, Refusal)
    ours = reply.tensors if reply.status == 200 else None
    if refused and not ours:
        return True, BOTH_REFUSE
    if (
        ours
        and not refused
        and all(expectations.close(call, ours[name], theirs[name]) for name in ours)
    ):
        return True, SAME_ANSWER
    for reason, applies in KNOWN[call.dialect]:
        if applies(call, ours, theirs):
            return True, reason
    if refused:
        return False, f"only the framework refuses: {theirs[:300]}"
    return False, ANOTHER_ANSWER if ours else f"only samepad refuses: {reply.json['error']}"


def is_miscounted(server, framework, call, theirs):
    """Whether ONNX Runtime's average is right axis by axis, and takes other cells when whole.

    Values from 1 to 2 show a wrong divisor or a lost cell, however small the call's own are.
    """
    if (call.dialect, call.op.kind) != ("onnx", "avg_pool"):
        return False

    def average(runner, request):
        return framework.ask("call", runner, call.route, request)["output"]

    by_axis = average("onnx_by_axis", call.request)
    if verdicts.objection(server, call, by_axis):
        return False
    if by_axis.shape != theirs["output"].shape:
        return True
    values = 1 + np.random.default_rng(0).random(call.request["input"].shape, "float32")
    probe = call.request | {"input": values}
    return not np.allclose(average("onnx", probe), average("onnx_by_axis", probe), 1e-5, 0)


def judge(server, framework, call, reply, theirs):
    """Returns whether the outcome is acceptable, and its name."""
    if reply.status not in (200, 422):
        return False, f"status {reply.status}"
    if reply.status == 200 and (fault := expectations.fault_of(call, reply)):
        return False, fault
    acceptable, outcome = compare(call, reply, theirs)
    may_be_miscounted = outcome in (SAME_ANSWER, ANOTHER_ANSWER)
    if outcome == SAME_ANSWER and (fault := verdicts.objection(server, call, theirs["output"])):
        acceptable, outcome = False, fault
    if not acceptable and may_be_miscounted and is_miscounted(server, framework, call, theirs):
        return True, "the runtime's average differs from its own, axis by axis"
    return acceptable, outcome


def omit_default_padding(call):
    """With `output_shape`, TensorFlow's padding defaults to SAME if that fits, else to VALID."""
    if call.dialect != "tensorflow" or "output_shape" not in call.arguments:
        return
    if call.arguments["padding"] == ("SAME" if output_fits_same(call) else "VALID"):
        del call.arguments["padding"]


def spoil(r, call):
    """Makes a mistake that every framework should refuse."""
    name = next((n for n in ("strides", "stride") if n in call.arguments), "kernel_size")
    mistake = r.choice(["zero", "length", "channels"] if call.w is not None else ["zero", "length"])
    if mistake == "channels":
        call.x = np.concatenate([call.x] * 7, 1)[:, 1:]
    else:
        call.arguments[name] = [1] * 7 if mistake == "length" else [0] * len(call.sizes)


def record(call, reply, theirs):
    request = {
        k: wire.to_json(v) if isinstance(v, np.ndarray) else v for k, v in call.request.items()
    }
    case = {"route": call.route, "request": request}
    if not isinstance(theirs, Refusal):
        case |= {"pads": reply.pads, "answer": {k: wire.to_json(v) for k, v in theirs.items()}}
    return json.dumps(case, separators=(",", ":")).replace(".0,", ",") + "\n"


def run_dialect(server, dialect, options):
    r = random.Random(f"{options.seed} {dialect}")
    usual = Framework(sys.executable)
    old = Framework(options.old_mindspore) if dialect == "mindspore" else usual
    versions = dict.fromkeys(f.ask("version", PACKAGES[dialect]) for f in (usual, old))
    tally, faults, lines = collections.Counter(), [], []
    excused = collections.Counter()  # The calls with a listed difference, by samepad's status.
    for number in range(options.calls):
        call = calls.draw_call(r, dialect, large=number % 20 == 0)
        if number % 3 == 0:
            omit_default_padding(call)
        if r.random() < 0.04:
            spoil(r, call)
        theirs = (old if call.route == "dilation2d" else usual).ask(
            "call", dialect, call.route, call.request
        )
        reply = (server.post if number % 2 else server.post_binary)(call.route, **call.request)
        acceptable, outcome = judge(server, usual, call, reply, theirs)
        if acceptable and outcome not in (SAME_ANSWER, BOTH_REFUSE):
            excused[reply.status] += 1
        tally[outcome if acceptable else "UNEXPLAINED"] += 1
        if not acceptable:
            shapes = {
                k: (v.dtype.name, v.shape) for k, v in wire.split_tensors(call.request)[0].items()
            }
            faults.append(
                f"{dialect} #{number} {call.route} {call.taste}: {outcome!r} {shapes} {call.arguments}"
            )
        elif outcome in (SAME_ANSWER, BOTH_REFUSE) and call.taste != "real" and call.x.size < 100:
            lines.append(record(call, reply, theirs))
    usual.close()
    old.close()
    print(
        f"\n{dialect}: {options.calls} calls against {' and '.join(versions)}",
        *(f"{count:8} {outcome}" for outcome, count in tally.most_common()),
        f"  /diagnose accepted the framework's output in {tally[SAME_ANSWER]} calls.",
        f"  Of {excused.total()} listed differences, samepad refused {excused[422]}, and its "
        f"answer to the other {excused[200]} equals NumPy's.",
        sep="\n",
        flush=True,
    )
    return faults, lines


def write_answers(lines_by_dialect):
    with ANSWERS.open("w") as file:
        for lines in lines_by_dialect:
            room = RECORDED_BYTES_PER_DIALECT
            for line in lines:
                if len(line) < min(room, 900):
                    room -= file.write(line)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialects", nargs="*", default=[*PACKAGES, "tflite"])
    parser.add_argument("--calls", type=int, default=12000, help="per dialect")
    parser.add_argument("--translations", type=int, default=1000, help="calls to translate")
    parser.add_argument(
        "--layers", type=int, help="large layers to diagnose per framework setting (default: all)"
    )
    parser.add_argument("--lines", type=int, default=3000, help="lines of code to draw")
    parser.add_argument("--family", type=int, default=200, help="draws of each further op")
    parser.add_argument("--quantized", type=int, default=10000, help="calls, over all runtimes")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--old-mindspore", required=True, help="a Python whose MindSpore runs Dilation2D"
    )
    parser.add_argument("--record", action="store_true", help="rewrite the recorded answers")
    options = parser.parse_args()
    with Server() as server, ThreadPoolExecutor(2) as pool:
        dialects = [dialect for dialect in options.dialects if dialect in PACKAGES]
        results = list(pool.map(lambda dialect: run_dialect(server, dialect, options), dialects))
        faults = [fault for found, _ in results for fault in found]
        faults += quantized.check(server, options)
        faults += verdicts.check(server, options)
        faults += translations.check(server, options)
        faults += layers.check(server, options)
        faults += family.check(server, options.seed, options.family, options.old_mindspore)
        faults += models.check(server)
        faults += ports.check(server)
    print("", *faults, f"{len(faults)} unexplained differences", sep="\n")
    if options.record and not faults:
        write_answers(lines for _, lines in results)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
