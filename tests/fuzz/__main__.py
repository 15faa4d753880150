"""The long run: `python tests/fuzz --count 20000`. It exits with 1 if any program fails."""

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

from fuzz.harness import describe, judge, trial_for, verdicts  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description="Compare random programs with CPython.")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--step", type=int, default=1, help="from one seed to the next")
    parser.add_argument("--no-shrink", action="store_true", help="only list the seeds that fail")
    options = parser.parse_args()

    # The children inherit a loaded compiler.
    first = trial_for(0)
    judge(first._replace(program=first.program._replace(statements=(), results=())))
    trials = [trial_for(options.seed + number * options.step) for number in range(options.count)]
    kinds, refusals, fired, failures = Counter(), Counter(), Counter(), 0
    for trial, verdict in zip(trials, verdicts(trials)):
        kinds[verdict.kind] += 1
        fired.update(verdict.fired)
        refusals.update([verdict.detail] * (verdict.kind == "refused"))
        if verdict.failed:
            failures += 1
            summary = f"seed {trial.program.seed}: {verdict.kind}: {verdict.detail}"
            print(summary if options.no_shrink else describe(trial, verdict), flush=True)
    for title, counts in (("refusals", refusals), ("fired", fired), ("programs", kinds)):
        print(f"{title}: {'; '.join(f'{count} {name}' for name, count in counts.most_common(20))}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
