import pytest

from workbench.criteria import patterns
from workbench.criteria.build import BadCriterion, build_criterion, criterion_fields
from workbench.criteria.checks import CUT_OFF, run_check
from workbench.criteria.shape_checks import count_sentences, count_words
from workbench.domain.cases import Case
from workbench.domain.samples import Output

CASE = Case("c", "input", expected="Billing")
SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "maximum": 5}}}
KEYED = {"patternProperties": {"^(a+)+$": {"type": "integer"}}, "additionalProperties": False}


def verdict(fields, text, cut_off=False):
    return run_check(build_criterion(fields), CASE, Output(text, cut_off))


@pytest.mark.parametrize(
    ("fields", "passing", "failing"),
    [
        ({"contains": "billing"}, "to billing.", "to Billing."),
        ({"contains": "STRASSE", "ignore_case": True}, "Straße", "Strand"),
        ({"contains": "café"}, "cafe\u0301", "cafe"),
        ({"contains": "cat", "whole_word": True}, "a cat.", "a category"),
        ({"contains": "a", "negate": True}, "b", "a"),
        ({"not_contains": "sorry"}, "fine", "so sorry"),
        ({"not_contains": ["x", "y"]}, "z", "y"),
        ({"contains_any": ["x", "y"]}, "y", "z"),
        ({"contains_all": ["x", "y"]}, "y x", "x"),
        ({"contains_expected": True}, "Queue: Billing", "Queue: Tech"),
        ({"contains_expected": True, "ignore_case": True}, "**billing**", "No rebilling."),
        ({"contains": "5", "whole_word": True}, "It is 5. Or 4,5,6", "15, 5.5, 0.5 or 5,000"),
        ({"contains": "500", "whole_word": True}, "$500,", "1,500"),
        ({"not_contains": "I'm sorry"}, "I am glad", "I’m sorry"),
        ({"not_contains": "’"}, "I'm", "I’m"),
        ({"contains": "10 mg follow-up"}, "10\u202fmg follow\u2011up", "10 mg followup"),
        ({"starts_with": "Here's"}, "Here’s one", "Here is one"),
        ({"last_line_not_question": True}, "Why?\nSo. #ai", "Do you agree? #ai\n\n#work #ux\n---"),
        ({"equals": "1.10"}, " 1.10\n", "1.1"),
        ({"equals_expected": True, "ignore_case": True}, "billing\n", "billing team"),
        ({"starts_with": "Hi"}, "\nHi there", "Oh Hi"),
        ({"ends_with": "bye"}, "good bye\n", "bye now"),
        ({"regex": r"(?m)^\d\d:\d\d$"}, "a\r\n01:30\r\nb", "at 01:30"),
        ({"not_regex": r"\bvery\b"}, "every", "very good"),
        ({"banned_words": ["delve", "it's worth noting"]}, "delved", "It’s worth\nnoting"),
        ({"banned_words": ["赋能"]}, "我们帮助客户", "我们赋能客户"),
        ({"no_em_dashes": True}, "1–2 - ok", "a—b"),
        ({"has_number": True}, "1. Save 20%", "1. Save\n2. Spend"),
        ({"max_words": 3}, "- one two three", "one two three four"),
        ({"min_words": 2}, "one two", "one"),
        ({"max_characters": 3}, "abc\n", "a bc"),
        ({"min_characters": 3}, "abc", "ab"),
        ({"max_lines": 2}, "a\n\nb\n", "a\nb\nc"),
        ({"min_lines": 2}, "a\nb", "a\n\n"),
        ({"max_sentences": 1}, "Dr. Lee paid $3.50.", "Go. Now."),
        ({"min_sentences": 2}, "Go! Now?", "Go now."),
        ({"last_line_not_question": True}, "Why?\nBecause.", "Done.\n**Any questions?** 🙂\n"),
        ({"first_line_alone": True}, "A hook.\n\nMore.", "A hook.\nMore."),
        ({"first_line_alone": True}, "A hook.", "A hook. And more.\n\nMore."),
        ({"valid_json": True}, ' {"a": [1]} ', '{"a": NaN}'),
        ({"valid_json": True}, "[]", "```json\n[]\n```"),
        ({"valid_json": True, "allow_fence": True}, "```json\n[]\n```", "Here: []"),
        ({"json_schema": SCHEMA}, '{"n": 5}', '{"n": 6}'),
        ({"json_schema": {"type": "string", "pattern": r"^\p{Lu}"}}, '"Éa"', '"ea"'),
        ({"json_schema": {"format": "date"}}, '"2025-03-01"', '"soon"'),
        ({"contains_json": True, "schema": {"items": {"format": "date-time"}}}, '["2025-03-01T09:00:00Z"]', '["9"]'),
        ({"last_line_not_question": True}, "Καλά.", "Τι κάνεις;"),
        ({"equals": "-5"}, "\u22125", "5"),
        ({"json_schema": KEYED}, '{"aa": 1}', '{"aa": "1"}'),
        ({"json_schema": KEYED}, "{}", f'{{"{"a" * 40}!": 1}}'),
        ({"equals_json": {"a": 1, "b": [2]}}, '{"b":[2.0],"a":1}', '{"b":[2],"a":true}'),
        ({"contains_json": True}, 'See {"a": 1}.', "See [1] and {a}."),
        ({"contains_json": True, "schema": SCHEMA}, '{"x": 1} {"n": 1}', '{"x": 1}'),
    ],
)
def test_a_check_tells_outputs_apart_and_can_be_written_back(fields, passing, failing):
    assert (verdict(fields, passing).score, verdict(fields, failing).score) == (1.0, 0.0)
    criterion = build_criterion({**fields, "weight": 2, "rule": "Be brief."})
    assert build_criterion(criterion_fields(criterion)) == criterion


@pytest.mark.parametrize(
    ("fields", "text", "stands"),
    [
        ({"contains": "cat"}, "a cat", True),
        ({"contains": "cat", "whole_word": True}, "a cat", False),
        ({"contains": "cat", "whole_word": True}, "a cat sa", True),
        ({"contains": "dog", "negate": True}, "a cat", False),
        ({"not_contains": "dog"}, "a cat", False),
        ({"contains_expected": True}, "Billing, as the", True),
        ({"contains_expected": True}, "To Billing", False),
        ({"regex": "c.t"}, "a cat", True),
        ({"regex": r"cat\b"}, "a cat sa", True),
        ({"regex": "cat$"}, "a cat", False),
        ({"regex": r"^[^!]*$"}, "a cat", False),
        ({"regex": r"cat(?!.*dog)"}, "a cat sa", False),
        ({"min_words": 2}, "a cat", True),
        ({"max_words": 9}, "a cat", False),
        ({"equals": "a cat"}, "a cat", False),
        ({"valid_json": True}, "12", False),
        ({"last_line_not_question": True}, "a cat", False),
        ({"first_line_alone": True}, "A cat.", False),
        ({"first_line_alone": True}, "A cat.\n\nIt", True),
    ],
)
def test_a_cut_off_output_fails_what_more_text_could_undo(fields, text, stands):
    assert verdict(fields, text).passed
    cut = verdict(fields, text, cut_off=True)
    assert (cut.passed, cut.reason == CUT_OFF) == (stands, not stands)


@pytest.mark.parametrize(
    ("text", "words", "sentences"),
    [
        ("", 0, 0),
        ("It's well-known—really.", 3, 1),
        ('He said "Go." Then e.g. this... and that!', 8, 2),
        ("# Title\n\n1. First step\n---\n2. Second", 6, 3),
        ("J. K. Rowling comes Jan. 5 at 9 a.m. Monday. See Fig. 2 by 3 p.m. Then go.", 18, 3),
        ("你好。再见！", 4, 2),
        ("we shipped it. it works! nobody noticed.", 7, 3),
        ("It broke. iPhones do. so do i. yes", 8, 4),
        ('"Go!" he said at 9 a.m. to Acme Inc. staff, cats etc. and E. coli.', 15, 1),
        ("यह पहला है। यह दूसरा है। यह तीसरा है।", 9, 3),
        ("كيف حالك؟ یہ ہے۔ نعم.", 5, 3),
        ("ሰላም፡ነው። ደህና፡ነኝ።", 4, 2),
        ("Τι κάνεις; Καλά.", 3, 2),
        ("Բարև։ Լավ եմ։", 3, 2),
        ("ฉันอยากออกไปเดินเล่น", 6, 1),
        ("ខ្ញុំស្រឡាញ់អ្នក។ ខ្ញុំ។", 4, 2),
    ],
)
def test_counts(text, words, sentences):
    assert (count_words(text), count_sentences(text)) == (words, sentences)


def test_thai_sentences_are_scored_only_where_its_spaces_cannot_change_the_verdict():
    text = "วันนี้อากาศดี ฉันอยากออกไป เดินเล่น"
    assert [verdict({"max_sentences": most}, text).score for most in (0, 1, 3)] == [0, None, 1]


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (
            "5",
            ["It is 5.", "- 5", "3-5", "4,5,6", "$5", "5.00", "+5", "so...5", "x=5, y=6", "答案是5", "ราคา5บาท"],
            ["-5", "\u22125", "\u20135", "-$5", "是-5", "1/5", "5/8", "5½", "5 1/2", ".5", "5,5", "2,5", "5.000"],
        ),
        ("5", [], ["5 000", "5'000", "5\u202f000", "5²", "10^5", "1e-5", "5:30", r"\frac{1}{5}", "1.2.5", "5,00,000"]),
        ("-5", ["is \u22125.", "(-5)", "**-5**", "= -5.0"], ["5", "3-5", "-55", "-5.5", "A-5"]),
        ("1/2", ["½", "1\u20442 cup", r"$\frac{1}{2}$"], ["-1/2", "2 1/2", "2½", "11/2", "1/2/2025"]),
        ("1200", ["1,200", "1 200", "$1,200.00", "1{,}200"], ["11,200", "1,200,000", "1.200", "1,200.5"]),
        ("1,200", ["1200"], ["12,00"]),
        ("0.5", ["0.50", ".5"], ["-0.5", "10.5", "0.55", "1.5"]),
        ("18.0", ["18", "18.0"], ["18.5"]),
        ("1.10", ["1.10"], ["1.1"]),
        ("007", ["007"], ["7"]),
        ("$5", ["$5.00"], ["-$5", "5"]),
        ("5 kg", ["5 kg"], ["-5 kg", "2,5 kg", "1/5 kg"]),
        ("500", ["In 2020 500 came"], ["1 500"]),
        ("19", ["COVID-19"], []),
    ],
)
def test_a_number_is_matched_whole(expected, right, wrong):
    criterion, case = build_criterion({"contains_expected": True}), Case("c", "input", expected=expected)
    assert [text for text in (*right, *wrong) if run_check(criterion, case, Output(text)).passed] == right


@pytest.mark.parametrize("kind", ["banned_words", "contains_any", "contains_all"])
def test_a_list_without_brackets_is_not_taken_for_one_phrase(kind):
    with pytest.raises(BadCriterion, match="list in brackets"):
        build_criterion({kind: "delve, seamless"})
    assert build_criterion({kind: ["Well, now"]}).argument == ["Well, now"]


def test_a_failure_says_why_and_quotes_the_output():
    banned = verdict({"banned_words": ["delve"]}, "First line\nLet us Delve in.\nLast")
    assert (banned.reason, banned.evidence) == ('Contains "delve".', "Let us Delve in.")
    assert "another letter case" in verdict({"contains": "billing"}, "Billing").reason
    assert verdict({"max_words": 1}, "a b").reason == "Has 2 words; the most allowed is 1."
    assert "$.n" in verdict({"json_schema": SCHEMA}, '{"n": 6}').reason


SLOW, BAIT = "^(a|aa)+$", "a" * 80 + "!"


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"regex": SLOW}, BAIT),
        ({"not_regex": SLOW}, BAIT),
        ({"json_schema": {"pattern": SLOW}}, f'"{BAIT}"'),
        ({"json_schema": {"patternProperties": {SLOW: {}}}}, f'{{"{BAIT}": 1}}'),
    ],
)
def test_a_regex_that_would_hang_is_unscored(fields, text, monkeypatch):
    monkeypatch.setattr(patterns, "TIMEOUT_SECONDS", 0.02)
    assert verdict(fields, text).score is None


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"contians": "x"}, "Did you mean `contains`"),
        ({"id": "a"}, "does not say what to check"),
        ({"contains": "x", "max_words": 3}, "both `contains` and `max_words`"),
        ({"contains": ""}, "at least 1 character"),
        ({"contains": ["a", "b"]}, "contains_all"),
        ({"max_words": "many"}, "valid integer"),
        ({"max_words": True}, "takes a number"),
        ({"max_words": 3, "ignore_case": True}, "not a key of a `max_words`"),
        ({"no_em_dashes": False}, "negate"),
        ({"judge": " "}, "at least 1 character"),
        ({"judge": "Kind?", "weight": 0}, "greater than 0"),
        ({"judge": "Kind?", "weight": float("nan")}, "finite"),
        ({"regex": "(a"}, "not a regular expression"),
        ({"regex": "\bword\b"}, "backspace"),
        ({"regex": "((a{1000}){1000}){1000}"}, "counted repeats"),
        ({"json_schema": {"type": "obj"}}, "not a JSON schema"),
        ({"json_schema": {"$ref": "other.json"}}, "outside the schema"),
        ({"python": "a.py:f"}, "cannot be used here"),
    ],
)
def test_a_bad_criterion_is_refused_with_its_cause(fields, message):
    with pytest.raises(BadCriterion, match=message):
        build_criterion(fields)


def test_criteria_without_ids_get_different_ones():
    arguments = ["a", "a!", "a?", "A", "x" * 60 + "1", "x" * 60 + "2", "$5", "5%"]
    assert len({build_criterion({"contains": argument}).id for argument in arguments}) == len(arguments)
