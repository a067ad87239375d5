"""A review as static HTML: the outputs side by side, the votes, and what became of the version."""

from workbench.analysis.review import KINDS, Pair, Review
from workbench.store.record import Record
from workbench.views import outputs, review_words
from workbench.views.html import Html, Template

_page = Template("review", outputs=outputs, words=review_words)


def review_html(record: Record) -> Html:
    """For the report. Empty unless the run ended on a new version."""
    if record.kind not in KINDS or record.outcome is None:
        return Html()
    review = Review(record)
    return _page.whole(review, outputs_html(review)) if review.changed else Html()


def introduction_html(review: Review, *, named: bool) -> Html:
    return _page.introduction(review, named)


def outputs_html(review: Review) -> Html:
    """Folded, so that they give nothing away before the vote. Cases where a check broke come first."""
    pairs = sorted(review.pairs, key=lambda pair: (-len(pair.turned(to=False)), -len(pair.turned(to=True))))
    return _page.side_by_side(review, pairs)


def blind_html(pair: Pair) -> Html:
    """With no verdicts, and nothing else that tells the versions apart."""
    return _page.blind(pair)


def ballots_html(review: Review) -> Html:
    """The pairs that await a vote."""
    return _page.ballots([pair for pair in review.ballot if not review.winner(pair)])


def tally_html(review: Review) -> Html:
    return _page.tally(review)


def caution_html(review: Review) -> Html:
    """What to know before promoting."""
    return _page.caution(review)


def standing_html(review: Review) -> Html:
    return _page.standing(review)
