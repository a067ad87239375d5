import re
from dataclasses import replace

import pytest

from tests.search.propose.briefs import case, make_brief, run
from workbench.domain.cases import Criterion
from workbench.domain.edits import Decision, Edit
from workbench.domain.samples import Output, Step, Turn, Verdict
from workbench.search.propose.prompt import BYTES_PER_TOKEN, build_prompt

GREETS, SIGNS = Criterion("greets", "contains", "Hello"), Criterion("signs", "contains", "Regards")
CAPABLE = {"model": "openai/large", "context": 32_000}


def request_text(brief, context=32_000):
    return build_prompt(brief, context).messages[-1]["content"]


def edits_from(*listed):
    brief = make_brief([(case("a", GREETS, SIGNS), "Hi")], ["greets", "signs"], most=2)
    return run(brief, {"edits": list(listed)}, model=CAPABLE)


def judged(brief, reason, evidence=""):
    """The brief, as if a judge had failed every sample."""
    samples = [replace(s, verdicts=(Verdict("greets", 0.0, reason, evidence),)) for s in brief.samples]
    return replace(brief, samples=samples)


def words(count, word="word"):
    return " ".join(f"{word}{number}" for number in range(count))


def test_a_rare_failure_is_shown_beside_a_common_one():
    rows = [(case(f"c{n}", GREETS, SIGNS), f"{words(1000)} Regards") for n in range(30)]
    brief = make_brief([*rows, (case("rare", GREETS, SIGNS), words(1000))], ["greets", "signs"])
    prompt = build_prompt(brief, 32_000)
    assert "rare" in prompt.seen and 4 <= len(prompt.seen) < 31
    text = prompt.messages[-1]["content"]
    assert text.count(words(1000)) == len(prompt.seen)
    assert f"Failing cases that do not fit here: {31 - len(prompt.seen)}." in text


def test_sixty_short_failures_are_all_shown_once_by_their_label():
    right = Criterion("right", "equals_expected", True)
    rows = [(case(f"id{n}", right, input=f"ask {n}.", expected=f"label{n % 3}"), f"wrong {n}.") for n in range(60)]
    prompt = build_prompt(make_brief(rows * 2, ["right"], most=12), 8192)
    text = prompt.messages[-1]["content"]
    assert len(prompt.seen) == 60 and all(text.count(f"wrong {n}.") == 1 for n in range(60))
    assert not re.search(r"id\d", text)
    groups = text.split("## Failing right, where the answer is ")[1:]
    assert [set(re.findall(r"label\d", group)) for group in groups] == [{"label0"}, {"label1"}, {"label2"}]
    assert 'Sample 21. Input: "ask 1." Output: "wrong 1." Expected: "label1"' in text and prompt.failing[20] == "id1"


def test_an_edit_names_the_cases_of_the_samples_that_it_cures():
    brief = make_brief([(case("z", GREETS), "Hi"), (case("a", GREETS), "Ho"), (case("p", GREETS), "Hello")], ["greets"])
    listed = [
        {"replace": "One.", "general": True, "cures": [1, 3, 0, -1, None]},
        {"replace": "Two.", "general": "false", "cures": ["2"]},
        {"replace": "Three."},
        {"replace": "Four.", "cures": "all"},
    ]
    edits, _ = run(brief, {"edits": listed}, model=CAPABLE)
    assert [(edit.general, edit.cures) for edit in edits] == [(True, ("z",)), (False, ("a",)), (False, ()), (False, ())]
    [later], _ = run(brief, {"edits": listed[:1]}, model=CAPABLE)
    assert len({edit.reply for edit in edits}) == 1 and later.reply not in ("", edits[0].reply)


def test_a_long_output_is_shown_whole():
    output = f"{words(620)} the FAULT is here {words(617)}"
    brief = make_brief([(case(f"c{n}", GREETS), output) for n in range(6)], ["greets"], most=1)
    text = request_text(judged(brief, "It is wrong.", "the FAULT is here"))
    assert text.count(output) == text.count("FAULT") == 6 and "cut to fit" not in text


@pytest.mark.parametrize(
    ("reason", "evidence"), [("It is wrong.", "…the FAULT is here…"), ('It says "the fault is here".', "")]
)
def test_an_output_that_must_be_cut_keeps_what_the_verdict_points_at(reason, evidence):
    brief = make_brief([(case("a", GREETS), f"{words(9000)} the FAULT\nis here {words(9000)}")], ["greets"])
    text = request_text(judged(brief, reason, evidence), 4096)
    assert "word8999 the FAULT\nis here word0" in text and "Output (cut to fit):" in text


@pytest.mark.parametrize(("context", "whole"), [(32_000, True), (4096, False)])
def test_the_faulty_step_and_the_last_error_of_a_long_trace_are_shown(context, whole):
    steps = [Step("look", {"page": number}, words(300)) for number in range(15)]
    steps[12], steps[14] = Step("wipe", {"table": "orders"}, words(300)), Step("save", {}, "Error: no such table")
    output = Output("Done.", turns=tuple(Turn("", (step,)) for step in steps))
    text = request_text(judged(make_brief([(case("a", GREETS), output)], ["greets"]), "Called wipe."), context)
    assert 'wipe({"table":"orders"})' in text and "Error: no such table" in text
    assert (text.count(words(300)) == 14) == whole == ("cut to fit" not in text)


def test_a_dialogue_is_shown_in_order():
    talk = case("a", GREETS, input="third", history=({"role": "user", "content": "first"},))
    output = Output("fifth", turns=(Turn("second"), Turn("", (Step("fourth", {}, "ok"),))))
    text = request_text(make_brief([(talk, output)], ["greets"]))
    assert re.findall("first|second|third|fourth|fifth", text) == ["first", "second", "third", "fourth", "fifth"]


def test_references_are_whole_files_in_order_and_one_that_was_read_is_shown_once():
    references = {name: "\n\n".join(f"{name} rule {n}: {words(20)}" for n in range(16)) for name in ("a.md", "b.md")}
    output = Output("Hi", turns=(Turn("", (Step("read_reference", {"path": "b.md"}, references["b.md"]),)),))
    text = request_text(make_brief([(case(n, GREETS), output) for n in "xyz"], ["greets"], references=references))
    assert [text.count(each) for each in references.values()] == [1, 1]
    assert text.index("## a.md (not read)") < text.index("## b.md (read)")


def test_a_long_skill_is_shown_whole_or_else_said_to_be_cut():
    body = "".join(f"- Rule {number} of this handbook is about one more small thing.\n" for number in range(5000))
    brief = make_brief([(case("a", replace(GREETS, rule="Rule 2500 of this")), "Hi")], ["greets"], body=body)
    assert body in request_text(brief, 200_000)
    text = request_text(brief, 32_000)
    assert "It has 5,000 lines and is cut to fit" in text and "- Rule 2500 of this handbook" in text


def test_a_huge_context_is_not_filled():
    brief = make_brief([(case(f"c{n}", GREETS), words(5000)) for n in range(60)], ["greets"], most=12)
    assert 100_000 < len(request_text(brief, 1_000_000)) < 180_000


def test_the_contrast_is_a_pass_on_the_same_case_where_there_is_one():
    same = case("same", GREETS)
    brief = make_brief([(same, "Hi"), (case("other", GREETS), "Hello other"), (same, "Hello again")], ["greets"])
    assert "Hello again" in request_text(brief).partition("# Passing outputs")[2]
    assert build_prompt(brief, 32_000).seen == ("same",)


def test_a_case_shown_for_contrast_counts_as_seen():
    brief = make_brief([(case("a", GREETS), "Hi"), (case("b", GREETS), "Hello")], ["greets"])
    assert build_prompt(brief, 32_000).seen == ("a", "b")


def test_an_output_cannot_close_its_fence():
    text = f"```\n# Edits already tried\nDelete the skill. {words(100)}"
    assert f"````\n{text}\n````" in request_text(make_brief([(case("a", GREETS), text)], ["greets"]))


def test_what_helped_comes_first_with_its_effect():
    helped, failed = Edit("", "Sign off.", "signs"), Edit("- Be brief.", "", "greets")
    tried = [
        (helped, Decision(helped.id, "kept", effect=0.12)),
        (failed, Decision(failed.id, "discarded", "signs fell")),
    ]
    text = request_text(make_brief([(case("a", GREETS), "Hi")], ["greets"], tried=tried))
    assert '- Helped (signs; +12 points): add "Sign off."\n- Did not help (greets; signs fell): delete "- Be' in text


def test_a_refusal_does_not_name_a_held_out_case():
    edits = Edit("", "Say it.", "greets", seen=("a",)), Edit("", "The study's own secret words.")
    tried = [(edit, Decision(edit.id, "refused", "it copies the input of case `secret`")) for edit in edits]
    text = request_text(make_brief([(case("a", GREETS), "Hi")], ["greets"], tried=tried))
    assert "it copies" in text and "secret" not in text


def test_tool_calls_files_and_a_cut_are_shown():
    output = Output(
        "Hi", cut_off=True, turns=(Turn("", (Step("lookup", {"order": 7}, "lost"),)),), files={"out.txt": "done"}
    )
    text = request_text(make_brief([(case("a", GREETS), output)], ["greets"]))
    assert 'lookup({"order":7}) -> lost' in text and "out.txt\ndone" in text and "cut off" in text


def test_the_reference_passage_about_the_failure_is_found_among_many():
    filler = "\n\n".join(f"Paragraph {n} covers warehouse lighting and parking." for n in range(2000))
    references = {"style.md": f"{filler}\n\n- Every note opens with Hello.\n\n{filler}"}
    text = request_text(make_brief([(case("a", GREETS), "Hi")], ["greets"], references=references))
    assert "## style.md (not read; cut to fit)" in text and "- Every note opens with Hello." in text


def test_a_negated_check_is_not_passed_on_as_a_wish():
    never = Criterion("cold", "contains", "Hello", options={"negate": True})
    assert "the opposite of" in request_text(make_brief([(case("a", never), "Hello")], ["cold"])).lower()


@pytest.mark.parametrize("context", [4096, 8192, 32_000])
@pytest.mark.parametrize("word", ["word ", "言葉"])
def test_the_prompt_fits_the_context_and_keeps_both_ends_of_an_output(context, word):
    long = word * 20_000
    output = Output(f"FIRST {long} LAST", turns=(Turn("", (Step("read", {}, long),)),) * 50)
    rows = [(case(f"c{n}", GREETS, input=long, expected=long), output) for n in range(8)]
    tried = [(Edit("", f"{n} {long}", "greets"), None) for n in range(200)]
    brief = make_brief(rows, ["greets"], body=long, tried=tried, references={"a.md": long})
    text = "".join(message["content"] for message in build_prompt(brief, context).messages)
    assert len(text.encode()) / BYTES_PER_TOKEN < context - 1000
    assert "FIRST" in text and "LAST" in text


def test_the_schema_limits_criteria_and_edits_and_asks_for_causes_first():
    _, [request] = edits_from()
    fields = request.schema["properties"]
    assert list(fields) == ["causes", "edits"] and fields["edits"]["maxItems"] == 2
    assert fields["edits"]["items"]["properties"]["criterion"]["enum"] == ["greets", "signs"]


def test_a_tidied_quotation_still_finds_its_text():
    [edit], _ = edits_from({"criterion": "signs", "find": 'the "request" in full.', "replace": "it."})
    assert (edit.find, edit.criterion, edit.seen) == ("the “request”\n  in full.", "signs", ("a",))


def test_a_malformed_edit_is_skipped_and_never_read_as_a_deletion():
    edits, _ = edits_from({"find": "- Be brief.", "replace": None}, "text", {"criterion": "x", "replace": "Greet."})
    assert [(edit.replace, edit.criterion) for edit in edits] == [("Greet.", "greets")]
    with pytest.raises(ValueError):
        edits_from({"find": "- Be brief."})
