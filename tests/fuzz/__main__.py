"""The long run: `python tests/fuzz --count 20000 --jobs 2`. It exits with 1 if any program fails."""

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])
os.environ["BURNISH_CACHE"] = "0"

from fuzz import workers  # noqa: E402
from fuzz.harness import trial_for  # noqa: E402
from fuzz.shrinking import describe  # noqa: E402

from burnish.backends import BACKENDS  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description="Compare random programs with CPython.")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--step", type=int, default=1, help="from one seed to the next")
    parser.add_argument("--jobs", type=int, default=1, help="how many programs are judged at a time")
    parser.add_argument("--backend", choices=sorted(BACKENDS), default="native", help="to compare, beside the tape")
    parser.add_argument("--timeout", type=float, default=workers.SECONDS_PER_PROGRAM, help="seconds for one program")
    parser.add_argument("--no-shrink", action="store_true", help="only list the seeds that fail")
    options = parser.parse_args()
    if min(options.count, options.step, options.jobs) < 1:
        parser.error("--count, --step and --jobs must be at least 1")

    workers.SECONDS_PER_PROGRAM = options.timeout
    seeds = range(options.seed, options.seed + options.count * options.step, options.step)
    kinds, refusals, fired, runs, failures = Counter(), Counter(), Counter(), Counter(), 0
    started = time.monotonic()
    for trial, verdict in workers.verdicts((trial_for(seed, options.backend) for seed in seeds), options.jobs):
        kinds[verdict.kind] += 1
        fired.update(verdict.fired)
        runs.update(dict(zip(("on the tape", options.backend), verdict.runs)))
        refusals.update([verdict.detail] * (verdict.kind == "refused"))
        if verdict.failed:
            failures += 1
            print(
                f"seed {trial.program.seed}: {verdict}" if options.no_shrink else describe(trial, verdict), flush=True
            )
        if kinds.total() % 1000 == 0:
            print(f"{kinds.total()} programs, {failures} failed, {time.monotonic() - started:.0f} s", file=sys.stderr)
    for title, counts in (("refusals", refusals), ("fired", fired), ("runs", runs), ("programs", kinds)):
        print(f"{title}: {'; '.join(f'{count} {name}' for name, count in counts.most_common(24)) or 'none'}")
    print(f"{options.count / sum(os.times()[:4]):.1f} programs per CPU-second")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
