"""Tells when a YAML comment may be the end of someone's text, as in `input: Ticket # 5 is late`."""

import re

# Keys whose values are sent to a model or compared with its output, in a study or in another tool's file.
_TEXT_KEY = re.compile(
    r"(user_)?(input|prompt|message)s?|query|question|request|text|task|turns|user|assistant|content|description"
    r"|expected\w*|(reference_)?answer|ground_truth|ideal|template|find|replace|reply|judge|rubric|values?|patterns?"
    r"|(must_)?(not_)?(contains?|regex)(_any|_all)?|equals|(starts|ends)_with|banned_words"
    r"|assertions|expectations|should_(not_)?trigger|positive|negative",
    re.IGNORECASE,
)
_TEXT_WITHIN = {"variables", "vars", "replies", "with"}
ITEM = "-"  # stands for a list's item among the keys that lead to a value


def may_end_text(rest_of_line: str, value: str, keys: tuple[str, ...]) -> bool:
    """Two spaces before the # mark a comment, since nobody types them within a sentence."""
    if not re.match(r" #.*\S", rest_of_line) or keys[:1] == ("models",):
        return False
    # Under these, a value alone is a file's name, and an item with an underscore is a check's.
    if keys[-2:] in (("cases", ITEM), ("criteria", ITEM), (ITEM,)):
        return not re.fullmatch(r"[a-z]+(_[a-z]+)+", value)
    names = [key for key in keys if key != ITEM]
    return bool(names and (_TEXT_KEY.fullmatch(names[-1]) or _TEXT_WITHIN.intersection(names)))


def comment_note(file: object, cuts: list[tuple[int, str]]) -> str:
    """From the line and the text of each such comment."""
    (line, dropped), *others = cuts
    lines = ", ".join(str(line) for line, _ in others[:10]) + (" and more" if len(others) > 10 else "")
    also = f" The same goes for {'lines' if len(others) > 1 else 'line'} {lines}." if others else ""
    cure = "If it is part of the text, put the text in quotes. If it is a comment, put two spaces before the #."
    return f"{file}, line {line}: YAML drops `{dropped[:40]}` as a comment.{also} {cure}"
