"""Best-of-many times, with the contenders taking turns."""

import dataclasses
import math
import time
from typing import Callable


@dataclasses.dataclass
class Form:
    """One way to run a workload."""

    name: str
    run: Callable
    read: Callable = None  # from run's result to a channels-first array
    one_off: bool = False  # nothing is prepared ahead
    same_borders: bool = True  # it pads as the workload does
    seconds: float = math.inf


def race(forms, rounds=3, turn=0.04, pause=0.0, clock=time.perf_counter):
    """`pause` lets the threads that a contender left spinning go to sleep."""
    for number in range(rounds):
        for form in forms:
            if number and form.seconds > 0.5:
                continue
            time.sleep(pause)
            end, runs = time.perf_counter() + turn, 0
            while runs < 2 or time.perf_counter() < end:
                start = clock()
                form.run()
                form.seconds = min(form.seconds, clock() - start)
                runs += 1


def fastest(forms):
    return min(forms, key=lambda form: form.seconds, default=None)


def print_row(*cells):
    shown = [
        f"{c:.3g}"
        if isinstance(c, float) and c < 1000
        else f"{c:,.0f}"
        if isinstance(c, float)
        else str(c)
        for c in cells
    ]
    print("|", " | ".join(shown), "|", flush=True)


def print_heading(title, *columns):
    print(f"\n{title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")
