import numpy as np
import pytest

from tests.drafting.shop import card, flags, open_drafter, write_shop
from tests.support.studies import make_study
from workbench.domain.cases import Case, Criterion
from workbench.engine.split import held_out_cases
from workbench.stats.scores import Cells, lift
from workbench.tasks.drafting import forms, power, readable
from workbench.tasks.drafting.flags import wording_flags


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Is the reply engaging?", {"subjective"}),
        ("Is it polite? Passes if it thanks the customer and blames nobody.", set()),
        ('Does it say "good morning and welcome"?', set()),
        ("Does it name a price and offer a refund?", {"double"}),
        ("Is it signed? Is it dated?", {"double"}),
        ("Does it give between two and four options?", set()),
        ("Is the reply under 300 words?", {"exact"}),
        ("Does the output name the PRICE?", {"duplicate"}),
        ("Does it not name the price?", set()),
        ("Does it name the date?", set()),
    ],
)
def test_wording(question, wanted):
    earlier = [Criterion("price", "judge", "Does it name the price?")]
    assert {flag.kind for flag in wording_flags(Criterion("new", "judge", question), earlier)} == wanted


def test_what_the_samples_and_decoys_show(tmp_path):
    drafter = open_drafter(write_shop(tmp_path))
    drafter.add("Under 40 words")
    drafter.try_out()
    assert flags(drafter, "under-40-words") == {"always", "empty"}
    assert "A nearly empty reply would get full marks" in drafter.review().warnings[0]
    drafter.add(forms.from_form("contains", "Oslo", id="oslo"), "Does it say Sorry?", "Does it say Regards?")
    drafter.try_out()
    assert [flags(drafter, name) for name in ("oslo", "say-sorry", "say-regards")] == [
        {"constant"},
        {"constant"},
        {"never"},
    ]


def test_a_split_shares_the_weight(tmp_path):
    drafter = open_drafter(write_shop(tmp_path))
    (name,) = drafter.add(forms.from_question("Does it say Sorry, and is it under 9 words?", weight=3))
    halves = [card(drafter, each).criterion for each in drafter.use_rewrite(name)]
    assert [(c.argument, c.weight) for c in halves] == [("Does it say Sorry?", 1.5), (8, 1.5)]


@pytest.mark.parametrize(
    ("rule", "check"),
    [
        ("Keep your reply under 80 words.", ("max_words", 79)),
        ("Limit responses to three sentences.", ("max_sentences", 3)),
        ("Reply with JSON only.", ("valid_json", True)),
        ("Never use em dashes.", ("no_em_dashes", True)),
        ("Don't end with a question.", ("last_line_not_question", True)),
        ('Never say "delve," "synergy" or "game changer".', ("banned_words", ["delve", "synergy", "game changer"])),
        ('Always start your reply with "Category:".', ("starts_with", "Category:")),
        ('Start with "Dear <name>".', None),
        ("If the user is angry, keep the reply under 80 words.", None),
        ("Keep the subject line under 8 words.", None),
        ('Never say "sorry" twice.', None),
    ],
)
def test_code_reads_a_rule_only_if_it_says_all_of_it(rule, check):
    criterion = readable.read_rule(rule)
    assert (criterion and (criterion.kind, criterion.argument)) == check


def test_a_rule_under_a_condition_is_not_made_a_check_for_all(tmp_path):
    folder = write_shop(tmp_path)
    (folder / "shop.md").write_text("When it is a text message:\n\n- Keep it under 20 words.\n\nNever use em dashes.\n")
    assert list(open_drafter(folder).draft(cases=0).criteria.kind) == ["no_em_dashes"]


def test_the_provable_gain_is_about_what_the_real_interval_proves(tmp_path):
    reach, dice, proved = power.provable_gain(make_study(tmp_path, 30).plan), np.random.default_rng(0), 0
    flips, cases = power.CHANCE_FLIPS, {case: Case(str(case), str(case)) for case in range(reach.held_out)}
    for _ in range(400):
        before, after = Cells((), cases), Cells((), cases)
        for case in range(reach.held_out):
            shared = dice.random()
            for check in range(3):
                luck = shared if dice.random() < power.CORRELATION**0.5 else dice.random()
                cell = (case, check)
                before.scores[cell], after.scores[cell] = [luck > reach.gain + flips], [luck < 1 - flips]
                before.weights[cell] = after.weights[cell] = 1
        proved += lift(before, after).low > 0
    assert 0.7 < proved / 400 < 0.92


def test_the_cases_asked_for_are_enough(tmp_path):
    few = power.provable_gain(make_study(tmp_path, 9).plan)
    assert few.gain > 0.4
    enough = 9 + few.steps[0].more_cases  # how many of them are held out varies with the seed
    gains = [power.provable_gain(make_study(tmp_path, enough, seed=seed).plan).gain for seed in range(21)]
    assert np.median(gains) == pytest.approx(0.2, abs=0.011)
    assert "these cases only" in str(power.provable_gain(make_study(tmp_path, 5).plan))


def test_only_the_cases_that_the_budget_can_confirm_count(tmp_path):
    study = make_study(tmp_path, 500, budget={"calls": 100})
    reach, held_out = power.provable_gain(study.plan), len(held_out_cases(study.spec))
    assert (reach.held_out, reach.confirmed, reach.steps[0].more_cases) == (held_out, 10, 0) and reach.gain > 0.25
    assert power.provable_gain(make_study(tmp_path, 500, budget={"calls": reach.steps[0].calls}).plan).gain <= 0.2
