"""A review and an agreement as users get them: with words for a terminal, and a page for a notebook."""

from workbench.tasks.drafting.agreement import Agreement
from workbench.tasks.drafting.draft_review import DraftReview


class ShownReview(DraftReview):
    def _repr_html_(self) -> str:
        from workbench.views.drafts import html

        return html.page(self).page

    def __repr__(self) -> str:
        from workbench.views.drafts import summarise_review

        return summarise_review(self)


class ShownAgreement(Agreement):
    def _repr_html_(self) -> str:
        from workbench.views.agreement import html

        return html.page(self).page

    def __repr__(self) -> str:
        from workbench.views.agreement import summarise_agreement

        return summarise_agreement(self)
