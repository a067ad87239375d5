import pytest

from tests.support.gated import MARKUP
from tests.support.studies import make_study, write_study
from workbench.domain.results import RESULT_TYPES
from workbench.views import words
from workbench.views.html import join, ui
from workbench.views.result import result_html
from workbench.views.verify_reports import as_junit, as_markdown

CASES = [{"id": f"c{n}", "input": f"request {n % 10}"} for n in range(12)]
COPIES = "Only 10 of the 12 cases are distinct"
QUERIES = {"should_trigger": [f"memo {n}" for n in range(12)], "should_not_trigger": [f"tune {n}" for n in range(6)]}
RUNS = {
    "baseline": lambda study: study.baseline(no_skill=True),
    "improve": lambda study: study.improve(),
    "verify": lambda study: study.verify(study.baseline().name),
    "audit": lambda study: study.audit(),
    "triggers": lambda study: study.triggers().measure(),
    "triggers-improve": lambda study: study.triggers().improve(),
}


@pytest.mark.parametrize("kind", RUNS)
def test_every_interface_gives_the_same_figures_and_caveats(tmp_path, kind):
    skill = write_study(tmp_path) / "notes.md"
    skill.write_text(skill.read_text() + "- Start with Hello.\n- Be calm.\n")
    run = RUNS[kind](make_study(tmp_path, CASES, triggers=QUERIES))
    assert type(run.record.outcome) is RESULT_TYPES[kind]
    outcome = run.record.outcome
    run.record.outcome = outcome.model_copy(update={"notes": (*outcome.notes, "Two rows were left out.")})
    summary = words.summarise(run.record)
    said = [summary.title, *(figure.value for figure in summary.figures), *words.caveats(run.record)]
    assert "Two rows were left out." in said
    texts = [repr(run), repr(result_html(run.record))]
    if kind == "verify":
        texts.append(as_markdown(run.record))
        assert COPIES in as_junit(run.record)
    for text in texts:
        assert [part for part in said if part.replace("`", "") not in text.replace("`", "")] == []
    assert kind.startswith("triggers") or COPIES in run.report().read_text("utf-8")


def test_the_review_command_gives_the_runs_caveats(tmp_path, cli):
    cli("improve", write_study(tmp_path, CASES), "--name", "night")
    assert COPIES in cli("review", "night", as_json=False).stdout


@pytest.mark.parametrize(
    ("refused", "sentence"),
    [
        ({"it is long": 1}, "1 edit was refused and never tried: it is long (1)."),
        ({"a": 2, "b": 5, "c": 2, "d": 3}, "12 edits were refused and never tried: b (5); d (3); a (2); and 2 more."),
    ],
)
def test_refused_edits_are_counted_by_reason(tmp_path, refused, sentence):
    record = make_study(tmp_path).improve(progress=False).record
    record.outcome = record.outcome.model_copy(update={"refused": refused})
    assert sentence in words.caveats(record)


def test_only_html_is_markup_and_classes_get_their_styles():
    page = join(MARKUP, None, ui.note(ui.muted(' class="card"'))).page.partition("</style>")[2]
    assert "<img" not in page and "None" not in page
    assert 'class="muted" style="opacity' in page and 'class="note" style="padding' in page
    assert "> class=&#34;card&#34;<" in page
