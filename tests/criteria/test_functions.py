import asyncio

import pytest

from workbench.criteria import functions
from workbench.criteria.build import BadCriterion, build_criterion
from workbench.domain.cases import Case
from workbench.domain.samples import Output

CASE = Case("c", "the input", expected="the answer", variables={"name": "Ada"})


def build(folder, source, **fields):
    (folder / "checks.py").write_text(source)
    return build_criterion({"python": "checks.py:f", **fields}, folder)


def run(criterion, folder, output=None):
    return asyncio.run(functions.run_function(criterion, CASE, output or Output("text"), folder))


@pytest.mark.parametrize(
    ("body", "score", "reason"),
    [
        ("return True", 1.0, "returned True"),
        ("return 0.25, 'a quarter'", 0.25, "a quarter"),
        ("return {'score': 0, 'reason': 'none'}", 0.0, "none"),
        ("import numpy; return numpy.bool_(True)", 1.0, "returned True"),
        ("return 3", None, "from 0 to 1"),
        ("return float('nan')", None, "from 0 to 1"),
        ("return 'yes'", None, "from 0 to 1"),
        ("pass", None, "returned None"),
        ("1 / 0", None, "ZeroDivisionError"),
        ("raise SystemExit(1)", None, "SystemExit"),
    ],
)
def test_a_result_is_a_score_or_unscored(tmp_path, body, score, reason):
    verdict = run(build(tmp_path, f"def f(output):\n    {body}\n"), tmp_path)
    assert verdict.score == score
    assert reason in verdict.reason


def test_a_function_gets_what_it_names(tmp_path):
    source = (
        "async def f(text, expected, input, variables, n):\n    return 1, f'{text} {input} {expected} {variables} {n}'"
    )
    verdict = run(build(tmp_path, source, **{"with": {"n": 3}}), tmp_path)
    assert verdict.reason == "text the input the answer {'name': 'Ada'} 3"


def test_a_function_that_hangs_is_unscored(tmp_path, monkeypatch):
    monkeypatch.setattr(functions, "TIMEOUT_SECONDS", 0.01)
    criterion = build(tmp_path, "import asyncio\nasync def f(output):\n    await asyncio.Event().wait()")
    assert run(criterion, tmp_path).score is None


def test_a_cut_off_output_fails(tmp_path):
    assert run(build(tmp_path, "f = lambda output: True"), tmp_path, Output("te", cut_off=True)).score == 0


def test_editing_the_file_makes_another_criterion_and_leaves_the_loaded_one_alone(tmp_path):
    first, second = build(tmp_path, "f = lambda output: 1"), build(tmp_path, "f = lambda output: 0")
    assert first.fingerprint != second.fingerprint
    assert (run(first, tmp_path).score, run(second, tmp_path).score) == (1, 0)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(output:\n", "line 1"),
        ("g = 1", "no function `f`"),
        ("def f(): ...", "cannot be called"),
        ("def f(output, answer): ...", "answer"),
    ],
)
def test_a_broken_function_is_refused_at_load(tmp_path, source, message):
    with pytest.raises(BadCriterion, match=message):
        build(tmp_path, source)
