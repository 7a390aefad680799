"""Runs the code that /translate writes in the real frameworks, at two input sizes."""

import collections
import random
import sys

import numpy as np

from support import porting, quantized

from .frameworks import Framework, Refusal


def fault_of(server, framework, route, request, code):
    expected = server.post_binary(route, **request).output
    arrays = [request[name] for name in ("input", "filter", "bias") if name in request]
    got = framework.ask("run_code", code, *arrays)
    if isinstance(got, Refusal):
        return got[:300]
    return (
        None
        if got.shape == expected.shape and np.allclose(got, expected, 1e-5, 1e-4)
        else "another answer"
    )


def check_from_tflite(server, frameworks, r, count, tally):
    """Yields the faults. These calls have filters in another order, and fused activations."""
    for _ in range(count):
        route, request = quantized.draw_float_tflite(r)
        request["dialect"] = "tflite"
        reply = server.post(f"{route}/translate", **request).json
        for target in porting.TARGETS:
            code = reply[target]["code"]
            tally[target, "run from tflite" if code else "no translation"] += 1
            if code and (fault := fault_of(server, frameworks[target], route, request, code)):
                yield f"{route} {request['input'].shape} from tflite: {fault!r}\n{code}"


def check(server, options):
    r, tally, faults = random.Random(options.seed), collections.Counter(), []
    frameworks = {name: Framework(sys.executable) for name in porting.TARGETS}
    frameworks["old"] = Framework(options.old_mindspore)
    drawn, counted = porting.draw_requests(server, r), 0
    while counted < options.translations:
        call, request = next(drawn)
        reply, at_two_sizes = server.post(f"{call.route}/translate", **request).json, False
        for target in porting.TARGETS:
            made = reply[target]
            if not made["code"]:
                tally[target, "no translation"] += 1
                continue
            other = porting.resized(r, call, request, made["holds_for"])
            framework = frameworks[
                "old" if (target, call.route) == ("mindspore", "dilation2d") else target
            ]
            for sized in filter(None, [request, other]):
                if fault := fault_of(server, framework, call.route, sized, made["code"]):
                    faults.append(
                        f"{call.route} {sized['input'].shape} {call.arguments}: {fault!r}\n{made['code']}"
                    )
            tally[target, "run at two sizes" if other else "run at its one size"] += 1
            at_two_sizes |= other is not None
        counted += at_two_sizes
    faults += check_from_tflite(server, frameworks, r, options.translations // 4, tally)
    for framework in frameworks.values():
        framework.close()
    print(f"\ntranslations of {counted} calls, and of those drawn meanwhile that hold for one size")
    for (target, outcome), count in sorted(tally.items()):
        print(f"{count:8} to {target}: {outcome}")
    return faults
