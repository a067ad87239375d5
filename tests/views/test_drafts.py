from tests.drafting.shop import Proposer, open_drafter, write_shop
from tests.drafting.test_judge_check import label_all, open_check

RISKY = "<img src=x onerror=1>"
ESCAPED = "&lt;img src=x onerror=1&gt;"


def test_the_terminal_and_the_page_say_the_same_and_text_stays_text(tmp_path):
    folder = write_shop(
        tmp_path, "skill: shop.md\ncases: [{input: Hi, expected: Hello, criteria: [Under 300 words]}]\n"
    )
    (folder / "shop.md").write_text("".join(f"- Mention {RISKY} on day {day}.\n" for day in range(15)))
    reply = {
        "diagnosis": f"Cause {RISKY}",
        "replace": f"Add {RISKY}",
        "criteria": [{"question": f"Is {RISKY} nice, and is it kind?", "rule": 1}],
        "cases": [{"input": f"Input {RISKY}", "expected": f"Answer {RISKY}", "question": "Does it say Sorry?"}],
    }
    review = open_drafter(folder, proposer=Proposer(diagnosis=reply)).draft(f"Report {RISKY}")
    page, words = review._repr_html_(), repr(review)
    assert RISKY not in page
    assert all(f"{part} {ESCAPED}" in page for part in ("Report", "Cause", "Input", "Answer", "Is", "Mention"))
    for said in ("Recommended change", "Rewrite on offer", "Code could check", "(shop.md, line 1).", str(review.reach)):
        assert said in page and said in words
    assert "The failure came back" in page and "6 more" in page and "and 2 more" in words


def test_the_agreement_page_counts_and_shows_the_disagreements(tmp_path):
    check = open_check(tmp_path)
    label_all(check, 12)
    check.label(check.agreement().disagreements[0].label.item, False, RISKY)
    page = check.agreement()._repr_html_()
    assert all(part in page for part in ("67%", "0.40", "Disagreements (4)", f"You: {ESCAPED}"))
    assert repr(check.agreement()).count("you failed, the judge passed") == 4
