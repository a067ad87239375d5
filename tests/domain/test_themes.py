import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from tests.analysis.worlds import shop
from workbench.domain.rules import split_rules, without_rules
from workbench.domain.themes import OTHER, Assertion, group_assertions

SKILL = """# Recipes

## Ingredients

- List every ingredient with its weight in grams.
- Warn about allergens such as nuts and gluten.

## Method

Number the steps. Give the oven temperature in Celsius.
"""
ASKED = {
    "cake": ["Gives the weight of the flour in grams", "States an oven temperature of 180 Celsius", "Suggests a wine"],
    "bread": ["Warns that gluten is an allergen", "The steps are numbered", "Suggests a wine to go with bread"],
    "pie": ["Butter is listed by weight, in grams", "Suggests a dessert wine", "Rhymes"],
}


def grouped(body, asked):
    assertions = [Assertion(case, text, "judge", text) for case in asked for text in asked[case]]
    return {text: placement for (_, text), placement in group_assertions(body, assertions).items()}


@pytest.mark.parametrize(
    ("body", "texts"),
    [
        ("Be brief. Say e.g. Yes.\nNever guess.", ["Be brief.", "Say e.g. Yes.", "Never guess."]),
        ('Say "Hi. Bye." to all.', ['Say "Hi. Bye." to all.']),
        ("# T\n\n- a\n  goes on\n  - b\n1. c\n\n---\n", ["- a\n  goes on", "  - b", "1. c"]),
        ("Like so:\n```\n# no heading\n\n- x\n```\nEnd", ["Like so:", "```\n# no heading\n\n- x\n```", "End"]),
        ("Title\n===\n| a | b |\n|---|---|\n| 1 | 2 |\n<!-- aside -->", ["| 1 | 2 |"]),
        ("要简短。不要猜测。", ["要简短。", "不要猜测。"]),
    ],
)
def test_a_skill_splits_into_rules(body, texts):
    assert [rule.text for rule in split_rules(body)] == texts


@settings(max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["- ", "# ", "A b.", " ", "\n", "\n\n", "```", "|", "---", "。", '"', "\u00a0"])))
def test_rules_are_the_bodys_own_text_and_never_overlap(pieces):
    body, done = "".join(pieces), 0
    for rule in split_rules(body):
        assert done <= rule.start and body[rule.start : rule.end] == rule.text and rule.text.strip()
        done = rule.end


def test_cutting_rules_leaves_no_gaps():
    rules = split_rules(SKILL)
    cut = without_rules(SKILL, [rules[0], rules[3]])
    assert cut == SKILL.replace(f"{rules[0].text}\n", "").replace(f" {rules[3].text}", "")


def test_one_off_assertions_group_by_section_or_shared_words():
    found = grouped(SKILL, ASKED)
    assert [[found[text].rule for text in texts] for texts in ASKED.values()] == [
        [0, 3, None],
        [1, 2, None],
        [0, None, None],
    ]
    assert [found[text].theme for text in ASKED["cake"]] == ["Ingredients", "Method", "Like “Suggests a wine”"]
    assert found["Suggests a dessert wine"].theme == "Like “Suggests a wine”"
    assert found["Rhymes"].theme == OTHER


def test_chinese_assertions_find_their_rule():
    found = grouped(
        "# 评审\n## 裁决\n- 给出明确裁决。\n## 问题\n- 每条问题标注严重级别。", {"a": ["问题都标注了严重级别"]}
    )
    assert [placement[:2] for placement in found.values()] == [("问题", 1)]


def test_a_stated_rule_that_the_skill_lacks_is_not_guessed_at():
    assertion = Assertion("a", "grams", "judge", "Gives each weight in grams", rule="See the conversion table")
    assert group_assertions(SKILL, [assertion])["a", "grams"].rule is None


def recipes(folder, prompts):
    def model(messages, schema=None):
        if not schema:
            return "A recipe."
        asked = dict(re.findall(r"^([cq]\d+): (.*)", messages[-1]["content"], re.MULTILINE))
        if "c1" in asked:
            prompts.append(messages[-1]["content"])
            named = {key: ("drinks", 99) if "wine" in text else ("cooking", 3) for key, text in asked.items()}
            return json.dumps({key: {"theme": theme, "rule": rule} for key, (theme, rule) in named.items()})
        answers = {key: "no" if re.search("grams|Rhymes", text) else "yes" for key, text in asked.items()}
        return json.dumps({key: {"evidence": "", "reason": "", "answer": answer} for key, answer in answers.items()})

    cases = [{"id": name, "input": name, "criteria": [{"judge": t} for t in texts]} for name, texts in ASKED.items()]
    return shop(folder, skill=SKILL, model=model, cases=cases, criteria=[])


def test_themes_rank_by_the_score_they_cost(tmp_path):
    themes = recipes(tmp_path, []).baseline(progress=False).patterns().themes
    assert themes[["theme", "failed", "checks", "criteria"]].head(2).values.tolist() == [
        ["Ingredients", 6, 9, 3],
        [OTHER, 3, 3, 1],
    ]


def test_a_model_regroups_on_request_and_is_paid_once(tmp_path):
    prompts = []
    study = recipes(tmp_path, prompts)
    study.baseline(progress=False)
    for _ in range(2):
        run = study.name_themes("named", progress=False)
    assert len(prompts) == run.result["calls"] == 1 and "3. Number the steps." in prompts[0]
    patterns = wb.failure_patterns(study.runs_dir)
    assert patterns.themes[["theme", "criteria"]].values.tolist() == [["Cooking", 6], ["Drinks", 3]]
    assert patterns.rules.dropna()[["text", "matched"]].values.tolist() == [["Number the steps.", "model"]]
    assert "Drinks" in run.report().read_text("utf-8")
