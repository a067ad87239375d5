"""Style metrics. Each takes a text, and returns a score from 0 to 1 with its reason."""

import re
from statistics import fmean, pstdev

STOCK_WORDS = r"delv\w+|leverag\w+|pivotal|seamless\w*|testament|thrilled|vibrant|tapestry|worth noting"
AMERICAN = (
    r"(?:col|fav|flav|hon|neighb|behavi)or\w*|(?:cent|theat|lit)ers?"
    r"|(?:organ|real|apolog|recogn|priorit)iz\w+|analyz\w+"
)
CONTRACTED = r"\w+n['’]t|\w+['’](?:re|ll|ve|m|d)|(?:it|that|there|here|let)['’]s"
SPELT_OUT = r"(?:do|does|did|is|are|will|would) not|cannot|it is|(?:we|you|they) (?:are|will)"
PASSIVE = r"(?:is|are|was|were|be|been|being) (?:\w+ed|held|made|given|taken|built)"
HEDGES = r"perhaps|arguably|somewhat|possibly|it seems|sort of"
GOOD_SPREAD = 0.35  # of sentence lengths, as a share of their mean
LONGEST_SENTENCE = 25  # words


def find(pattern, text):
    return re.findall(rf"\b(?:{pattern})\b", text, re.IGNORECASE)


def penalise(found, cost):
    return max(1 - cost * len(found), 0), f"Found: {', '.join(found)}." if found else "None found."


def sentence_lengths(text):
    return [len(sentence.split()) for sentence in re.split(r"(?<=[.!?])\s+|\n+", text) if sentence.strip()]


def banned_words(text):
    return penalise(find(STOCK_WORDS, text), 0.5)


def em_dashes(text):
    return penalise(re.findall("—| -- ", text), 1)


def contractions(text):
    short, long = find(CONTRACTED, text), find(SPELT_OUT, text)
    if not long:
        return 1, "Nothing is left to contract."
    return len(short) / (len(short) + len(long)), f"Not contracted: {', '.join(long)}."


def australian_spelling(text):
    return penalise(find(AMERICAN, text), 0.5)


def sentence_variety(text):
    lengths = sentence_lengths(text)
    spread = pstdev(lengths) / fmean(lengths) if lengths else 0
    return min(spread / GOOD_SPREAD, 1), f"Words in each sentence: {lengths}."


def short_sentences(text):
    return penalise([f"{words} words" for words in sentence_lengths(text) if words > LONGEST_SENTENCE], 0.5)


def active_voice(text):
    return penalise(find(PASSIVE, text), 0.5)


def no_hedging(text):
    return penalise(find(HEDGES, text), 0.5)


def no_preamble(text):
    return penalise(re.findall(r"(?i)\A\W*(sure|certainly|(?:here.{0,30}?)?(?:rewrit|revis|draft)\w*)\b", text), 1)
