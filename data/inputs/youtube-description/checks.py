"""Checks on the timestamps of a video's description."""

import re

TIMESTAMP = r"(?<![\d:])\d+(?::\d\d){1,2}(?![\d:]\d|\d)"


def seconds(timestamp):
    return sum(int(part) * 60**place for place, part in enumerate(reversed(timestamp.split(":"))))


def real_timestamps(output, input):
    spoken = {seconds(timestamp) for timestamp in re.findall(TIMESTAMP, input)}
    written = re.findall(TIMESTAMP, output)
    if not written:
        return False, "There are no timestamps."
    if invented := [timestamp for timestamp in written if seconds(timestamp) not in spoken]:
        return False, f"Not in the transcript: {', '.join(invented)}."
    return True, "Every timestamp is in the transcript."


def chapter_list(output):
    starts = [seconds(timestamp) for timestamp in re.findall(rf"(?m)^\W*?({TIMESTAMP})[^\w\n]+\w", output)]
    if len(starts) < 3:
        return False, f"Lines that start with a timestamp and a title: {len(starts)}. Three are needed."
    if starts[0] != 0:
        return False, "The first chapter does not start at 0:00."
    if starts != sorted(set(starts)):
        return False, "The chapters are out of order."
    return True, f"Has {len(starts)} chapters, in order from 0:00."
