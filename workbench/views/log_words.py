"""What is said of a logs run."""

from collections.abc import Iterator

from workbench.domain.results import LogsResult
from workbench.domain.wording import count, percent
from workbench.store.log import BAD_RECORDS, Log
from workbench.store.record import Record

MOST_NAMED = 5


def log_remarks(record: Record, result: LogsResult) -> Iterator[str]:
    if not result.criteria and not result.rules:
        yield "Nothing was scored. Add `criteria` to the study, and run this again."
    if 0 < result.judged < result.conversations:
        extra = ", with extra weight on complaints" if 0 < result.complaints < result.conversations else ""
        yield (
            f"The judge read a random {result.judged:,} of them{extra}, and its rates are weighted to hold for the "
            "whole log. To read more, raise `budget` and run the same name again."
        )
    names = Log(record).labels
    if result.prompts > 1:
        yield f"The log was made under {result.prompts:,} prompts, and each is a version:"
        for version, own in list(result.versions.items())[:MOST_NAMED]:
            score = f", score {percent(own.score, own.interval)}" if own.score is not None else ""
            yield f"  {names[version]} ({version}): {count(own.conversations, 'conversation')}{score}."


def log_caveats(record: Record, result: LogsResult) -> Iterator[str]:
    if result.bad_records:
        shown = "; ".join(result.bad[:MOST_NAMED])
        rest = f" All are listed in {record.folder / BAD_RECORDS}." if result.bad_records > MOST_NAMED else ""
        yield f"{count(result.bad_records, 'record')} could not be read, and count in no score: {shown}.{rest}"
    own = result.versions.get(record.skill.version)
    if result.rules and own and own.conversations < result.conversations:
        others = count(result.conversations - own.conversations, "conversation")
        yield f"The rules are those of {record.skill.path.name}. {others} of other prompts are held to them too."
    if result.prompts > MOST_NAMED:
        yield "If the prompts differ only by a date or a name, write {{date}} or {{name}} at that place in the skill."
    elif record.skill.version not in result.versions:
        yield f"No conversation was made under {record.skill.path.name} as it is now, so this is not its score."
