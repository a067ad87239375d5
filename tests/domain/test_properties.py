import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from workbench.domain.edits import Edit, EditDoesNotApply
from workbench.domain.events import Chosen, Fingerprint, Header
from workbench.domain.skill import Skill
from workbench.stats.scores import share_interval
from workbench.store.journal import JOURNAL, EventReader
from workbench.store.live_record import LiveRecord

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
lines = st.text("ab -#é\n", max_size=30)


@seeded
@given(lines, lines, lines)
def test_an_edit_changes_its_one_place_or_is_refused(body, find, replace):
    assume(find and replace)
    if body.count(find) == 1:
        before, _, after = body.partition(find)
        assert Edit(find, replace).apply(body) == before + replace + after
    else:
        with pytest.raises(EditDoesNotApply):
            Edit(find, replace).apply(body)


@seeded
@given(lines, lines, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_adding_keeps_the_front_matter_the_text_and_the_line_ends(body, addition, newline, mark):
    text = f"{mark}---\nname: a\n---\n{body}".replace("\n", newline)
    skill = Skill.from_text(Path("a.md"), text)
    assert (skill.text, skill.body) == (text, body)
    edited = skill.with_body(Edit("", addition).apply(skill.body)).text
    assert edited.startswith(text.rstrip("\r\n"))
    assert addition.strip("\n").replace("\n", newline) in edited


@seeded
@given(st.lists(st.text(), min_size=1, max_size=5), st.floats(0, 1))
def test_a_journal_torn_anywhere_keeps_its_whole_lines_and_takes_more(texts, share):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with LiveRecord(folder) as record:
            record.log(Header("test", "", "", folder, folder, {}, Fingerprint()))
            start = (folder / JOURNAL).stat().st_size
            for text in texts:
                record.log(Chosen("text", text))
        whole = (folder / JOURNAL).read_bytes()
        torn = whole[: start + int(share * (len(whole) - start))]
        (folder / JOURNAL).write_bytes(torn)
        kept = texts[: torn.count(b"\n") - 1]
        assert [event.value for event in EventReader(folder) if isinstance(event, Chosen)] == kept
        with LiveRecord(folder) as record:
            record.log(Chosen("text", "more"))
        assert [event.value for event in EventReader(folder) if isinstance(event, Chosen)] == [*kept, "more"]


@pytest.mark.parametrize(("cases", "mean"), [(6, 0.5), (12, 0.9), (40, 0.7)])
def test_a_scores_interval_covers_the_truth_when_checks_cluster_by_case(cases, mean):
    rng = np.random.default_rng(0)
    passed = rng.binomial(9, rng.beta(2 * mean, 2 * (1 - mean), (1000, cases)))
    intervals = [share_interval(row, [9] * cases, 9 * cases) for row in passed]
    assert 0.86 <= np.mean([low <= mean <= high for _, low, high in intervals]) <= 0.97


def test_two_cases_say_no_less_than_one():
    one, two = share_interval([11], [12], 12), share_interval([12, 10], [12, 12], 24)
    assert two.high - two.low <= one.high - one.low + 1e-9
