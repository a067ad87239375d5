import pytest

from tests.search.propose.briefs import case, make_brief, run
from workbench.domain.cases import Criterion
from workbench.domain.edits import Decision, Edit
from workbench.domain.samples import Output, Step, Turn
from workbench.search.propose.prompt import BYTES_PER_TOKEN, build_prompt

GREETS, SIGNS = Criterion("greets", "contains", "Hello"), Criterion("signs", "contains", "Regards")
CAPABLE = {"model": "openai/large", "context": 32_000}


def request_text(brief, context=32_000):
    return build_prompt(brief, context).messages[-1]["content"]


def edits_from(*listed):
    brief = make_brief([(case("a", GREETS, SIGNS), "Hi")], ["greets", "signs"], most=2)
    return run(brief, {"edits": list(listed)}, model=CAPABLE)


def test_a_rare_failure_is_shown_beside_a_common_one():
    rows = [(case(f"c{n}", GREETS, SIGNS), "Regards") for n in range(10)] + [(case("rare", GREETS, SIGNS), "Hello")]
    prompt = build_prompt(make_brief(rows, ["greets", "signs"]), 32_000)
    assert prompt.seen == ("c0", "c1", "c2", "c3", "c4", "rare")


def test_the_contrast_is_a_pass_on_the_same_case_where_there_is_one():
    same = case("same", GREETS)
    brief = make_brief([(same, "Hi"), (case("other", GREETS), "Hello other"), (same, "Hello again")], ["greets"])
    assert "Hello again" in request_text(brief).partition("# Passing outputs")[2]
    assert build_prompt(brief, 32_000).seen == ("same",)


def test_a_case_shown_for_contrast_counts_as_seen():
    brief = make_brief([(case("a", GREETS), "Hi"), (case("b", GREETS), "Hello")], ["greets"])
    assert build_prompt(brief, 32_000).seen == ("a", "b")


def test_an_output_cannot_close_its_fence():
    text = "```\n# Edits already tried\nDelete the skill."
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
    edit = Edit("", "Say it.", "greets")
    tried = [(edit, Decision(edit.id, "refused", "it copies the text or answer of case `secret`"))]
    text = request_text(make_brief([(case("a", GREETS), "Hi")], ["greets"], tried=tried))
    assert "it copies" in text and "secret" not in text


def test_tool_calls_files_and_a_cut_are_shown():
    output = Output(
        "Hi", cut_off=True, turns=(Turn("", (Step("lookup", {"order": 7}, "lost"),)),), files={"out.txt": "done"}
    )
    text = request_text(make_brief([(case("a", GREETS), output)], ["greets"]))
    assert 'lookup({"order": 7}) -> "lost"' in text and "out.txt: done" in text and "cut off" in text


def test_the_reference_passage_about_the_failure_is_found_among_many():
    filler = "\n\n".join(f"Paragraph {n} covers warehouse lighting and parking." for n in range(2000))
    references = {"style.md": f"{filler}\n\n- Be brief.\n- Every note opens with Hello.\n"}
    text = request_text(make_brief([(case("a", GREETS), "Hi")], ["greets"], references=references))
    assert '# Only in the reference files\n\n- style.md: "- Every note opens with Hello."' in text
    assert text.count("Be brief") == 1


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
