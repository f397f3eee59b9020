"""Puts a difference into words, for a person and for the engine that wrote the change."""

from reflex_cell.evidence import Finding, syntax
from reflex_cell.evidence.behaviour import ready_test
from reflex_cell.evidence.behaviour.differences import Difference
from reflex_cell.evidence.calls import descriptions, literals
from reflex_cell.evidence.calls.answers import SLEEP, Answer
from reflex_cell.evidence.change import Function

_CALL_MAX = 300


def changed_line(function: Function, difference: Difference) -> int | None:
    """Returns the function's first changed line that the call ran, on the new side if it can."""
    for definitions, answer in ((function.new, difference.new), (function.old, difference.old)):
        spans = [syntax.span_of(it) for it in definitions]
        lines = [line for path, line in answer.lines if path == function.path]
        if inside := [it for it in lines if any(first <= it <= last for first, last in spans)]:
            return min(inside) if answer is difference.new else function.line
    return None


def call_of(script: str) -> str:
    parsed = literals.parse(script)
    steps = [it for it in parsed.statements if not literals.is_import(it)]
    texts = [parsed.source(it) for it in steps]
    return ("\n" if any("\n" in it for it in texts) else "; ").join(texts)


def answers_of(difference: Difference) -> tuple[str, str]:
    """Says what each side did, narrowed to the part that differs where the whole would hide it."""
    old, new, mismatch = difference.old, difference.new, difference.mismatch
    if mismatch.part == SLEEP:
        return f"sleeps for {old.slept_s:g} s", "does not sleep"
    is_plain = not any(how == "view" for how, _ in mismatch.steps) and old.shown != new.shown
    if not mismatch.part or (mismatch.part == "result" and is_plain):
        if old.is_awaited == new.is_awaited:
            return old.shown, new.shown
        before, after = ("an awaitable of " * it.is_awaited + it.shown for it in (old, new))
        return before, after
    before, after = descriptions.show(mismatch.old), descriptions.show(mismatch.new)
    if mismatch.part == "printed":
        return f"prints {before}", f"prints {after}"
    if mismatch.part == "written_files":
        before, after = (descriptions.show(it.parts[mismatch.part]) for it in (old, new))
        return f"writes {before}", f"writes {after}"
    place = ready_test.path_of(mismatch.part, mismatch.steps)
    verb = f"{place} is" if mismatch.part == "result" else f"leaves {place} as"
    return f"{verb} {before}", f"{verb} {after}"


def row(difference: Difference) -> dict[str, str]:
    before, after = answers_of(difference)
    return {"call": call_of(difference.script), "before": before, "after": after}


def obstacle(answer: Answer) -> str:
    if answer.denied:
        return f"its call {answer.denied}, which a varied call may not do"
    return f"on the old version, its call {answer.shown}"


def finding(function: Function, difference: Difference) -> Finding:
    shown = row(difference)
    call = shown["call"].replace("\n", "\\n")  # A message is one line.
    call = call if len(call) <= _CALL_MAX else f"... {call[-_CALL_MAX:]}"
    test = ready_test.write(difference, function.name)
    # A function that has moved to another file may still answer under its old name.
    is_gone = function.old and not function.new and difference.new.classes
    how = "gone" if is_gone and not difference.new.reached else "changed"
    answers = f"before: {shown['before']}; after: {shown['after']}"
    message = f"{function.name} has {how}, and no test claims that: {call} ({answers})"
    advice = f"If that is not meant, mend {function.name} so that this call behaves as before."
    if difference.new.kind in ("timeout", "crashed", "memory"):
        advice = f"Mend {function.name} so that this call ends as it did before."
    else:
        advice += " If it is meant, add a test that passes with the change and fails without it"
        advice += ", such as the one given." if test else "."
    line = changed_line(function, difference) or function.line
    witness = {"call": difference.script, "before": shown["before"], "after": shown["after"]}
    return Finding(function.path, line, message, advice, witness, test)
