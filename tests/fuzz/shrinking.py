"""Make a failure small, and say what is to blame for it."""

from fuzz.harness import OPTIONAL
from fuzz.workers import verdicts


def shrink(trial, verdict):
    """A trial that fails in the same way and pass, and from which no call, statement or result can be left out."""
    position = 0
    while candidates := list(_smaller(trial))[position:]:
        for candidate, found in verdicts(candidates):
            if (found.kind, found.culprit) == (verdict.kind, verdict.culprit):
                trial, verdict = candidate, found
                break
            position += 1
    return trial, verdict


def _smaller(trial):
    program, calls = trial.program, trial.calls
    if len(calls) > 1:
        yield from (trial._replace(calls=[call]) for call in calls)
        yield from (trial._replace(calls=rest) for rest in _without_one(calls))
    for disable in _without_one(trial.disable):
        yield trial._replace(disable=disable)
    for results in _without_one(program.results):
        yield trial._replace(program=program._replace(results=results))
    for statements in _pruned(program.statements):
        yield trial._replace(program=program._replace(statements=statements))


def _without_one(items):
    return [items[:at] + items[at + 1 :] for at in reversed(range(len(items)))]


def _pruned(block):
    """Last statement first, so that a use goes before its definition."""
    for at, statement in reversed(list(enumerate(block))):
        options = [()]
        options += [(statement._replace(otherwise=rest),) for rest in _pruned(statement.otherwise)]
        options += [(statement._replace(body=rest),) for rest in _pruned(statement.body) if rest]
        options += [statement.body, statement.otherwise] * statement.text.startswith("if")
        yield from (block[:at] + option + block[at + 1 :] for option in dict.fromkeys(options))


def blame(trial):
    """The keywords that each hide the failure when they are disabled."""
    trials = [trial._replace(disable=(*trial.disable, keyword)) for keyword in OPTIONAL]
    return [each.disable[-1] for each, verdict in verdicts(trials) if verdict.kind == "match"]


def describe(trial, verdict):
    """Shrink a failure, and say all that is needed to repeat it."""
    trial, verdict = shrink(trial, verdict)
    return "\n".join(
        [
            f"seed {trial.program.seed}, disable={trial.disable}, {trial.vector_bytes}-byte vectors, "
            f"masks={trial.masks}, small={trial.small}: {verdict}",
            trial.program.source,
            ", ".join(f"{each.name}: {each.dtype}[{each.dims}] {each.layout}" for each in trial.program.parameters),
            *map(str, trial.calls),
            f"hidden by disabling: {', '.join(blame(trial)) or 'nothing'}\n",
        ]
    )
