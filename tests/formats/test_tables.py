import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.formats.conftest import checks, refusal
from workbench.formats.tables.excel import cell_text
from workbench.formats.tables.read import read_table

CLEAN = 'id,input,expected\n007,"Hi, ""you""\nthere",1.10\nb,N/A,no\n'
CASES = [("007", 'Hi, "you"\nthere', "1.10"), ("b", "N/A", "no")]
SEMICOLONS = 'id;input;expected\n007;"Hi, ""you""\nthere";1.10\nb;N/A;no\n'


def triples(spec):
    return [(case.id, case.prompt, case.expected) for case in spec.cases]


def workbook(project, sheets, merged=(), **formats):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats.items():
        sheet[cell].number_format = number_format
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(project.write("cases.xlsx", ""))
    return project.study("cases: cases.xlsx")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        SEMICOLONS,
        f"sep=;\n{SEMICOLONS}",
        f"Tickets, March;;\n;;\n{SEMICOLONS};;\n",
        SEMICOLONS.replace(";", "\t"),
        CLEAN.replace("id,input,expected", " ID , Prompt ,Expected Output"),
        CLEAN.replace(',"Hi', ', "Hi').replace('there",', 'there" , '),
        f"Our cases\nExported,2025-01-01,by,the team\n\n{CLEAN}\n,,\n  \n",
        CLEAN.replace("b,N/A", "id,input,expected\nb,N/A"),
        ',id,input,expected\n0,007,"Hi, ""you""\nthere",1.10\n1,b,N/A,no,,\n',
    ],
    ids=range(12),
)
@pytest.mark.parametrize("name", ["cases.csv", "cases.TSV"])
def test_a_table_reads_the_same_however_it_was_saved(project, name, text):
    assert triples(project.cases(name, text)) == CASES


def test_one_column_may_hold_any_separator(project):
    spec = project.cases("cases.csv", "input\nHi, you\nA; b\n", "criteria: [Kind?]")
    assert [case.input for case in spec.cases] == ["Hi, you", "A; b"]


def test_columns_fill_the_template_and_give_checks(project):
    table = (
        'Question,Customer Name,Tags,Max Words,Contains Any,Criteria,Remark\nWhy?,Ada,a; b,40,"007, x",Is it kind?,r'
    )
    spec = project.cases("cases.csv", table, "template: '{{customer_name}} asks {{question}}'")
    (case,) = spec.cases
    assert (case.prompt, case.tags) == ("Ada asks Why?", ("a", "b"))
    assert checks(case) == [("max_words", 40), ("contains_any", ["007", "x"]), ("judge", "Is it kind?")]
    assert "not used: Remark" in spec.notes[0]


def test_the_one_column_left_is_the_input(project):
    assert triples(project.cases("cases.csv", "ticket,expected\nHelp,tech")) == [("case-1", "Help", "tech")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("input,expected\nHi, you,there\n", "line 2: this row has 3 cells"),
        ("input,expected,note\na,b,\nHi, you,there,\n", "line 3: this row has 4 cells"),
        ('input,expected\na,b\n"Hi,there\nc,d\n', "line 3: a cell's opening quote"),
        ("input,Input,expected\na,b,c", "two columns are named"),
        ("prompt,question,expected\na,b,c", "both `prompt` and `question`"),
        ("subject,body,expected\na,b,c", "The header has: subject, body, expected"),
        ("subject,kind\nHi,question\nHo,bug", "The header has: subject, kind"),
        ("First ticket\nSecond ticket\n", "no column is the input"),
        ("input,expected\na,b\n,c", "line 3: case `case-2` has no input"),
        ("input,expected\n", "cases.csv holds no cases"),
        ("", "is empty"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(project, text, words):
    assert words in refusal(project.cases, "cases.csv", text)


def test_a_table_with_no_known_names_finds_its_header(project):
    path = project.write("drugs.csv", "Drug library\n\nalias;field;note\nT3;;x\nT4;a;y\nT5;b;z\n")
    assert read_table(path)[0] == {"alias": "T3", "field": "", "note": "x"}


def test_excel_cells_are_read_as_shown(project):
    rows = [
        ["Title"],
        [],
        ["ID", "Input", "Expected"],
        [7, 1.1, 0.15],
        [8, datetime.date(2025, 3, 1), 1234.5],
        [9, 0.1 + 0.2, True],
    ]
    formats = {"A4": "000", "B4": "0.00", "C4": "0%", "C5": '"$"#,##0.00'}
    spec = workbook(project, {"Read me": [["Fill in"], ["the next sheet"]], "Cases": rows}, **formats)
    assert triples(spec) == [("007", "1.10", "15%"), ("8", "2025-03-01", "$1,234.50"), ("9", "0.3", "true")]
    assert "only the sheet Cases is read, not Read me" in spec.notes[0]


@pytest.mark.parametrize(("cell", "words"), [("=A1", "no saved result"), ("#N/A", "the error #N/A")])
def test_an_excel_cell_with_no_value_is_named(project, cell, words):
    message = refusal(workbook, project, {"S": [["input", "expected"], ["a", cell]]})
    assert "cell B2" in message and words in message


def test_other_spreadsheets_are_refused_with_the_cure(project):
    assert "save it as .xlsx" in refusal(project.cases, "cases.xlsx", "input\na")
    assert "Save it as one of" in refusal(project.cases, "cases.xls", "")


def test_json_lines(project):
    lines = '\ufeff{"ID": "007", "Question": "a\u2028b", "answer": 1.10}\r\n\r\n'
    lines += '{"ID": 8, "Question": "c", "answer": {"n": 1}}'
    assert triples(project.cases("cases.jsonl", lines)) == [("007", "a\u2028b", "1.10"), ("8", "c", '{"n": 1}')]
    assert "end the file's name in .json" in refusal(project.cases, "cases.jsonl", '[\n{"input": "a"}\n]')


def test_a_folder_of_text_files(project, tmp_path):
    for name in ["a.txt", "a.expected.txt", "more/b.md", ".DS_Store", "README.md", "a.txt~"]:
        project.write(f"inputs/{name}", f"\ufeff{name}\r\n")
    study = "cases: inputs\ncriteria: [Kind?]"
    assert triples(project.study(study)) == [("a", "a.txt", "a.expected.txt"), ("more/b", "more/b.md", None)]
    (project.folder / "inputs" / "c.txt").symlink_to(project.folder / "study.yaml")
    assert "outside the folder" in refusal(project.study, study)


def test_a_dataframe(project):
    columns = {"Prompt": ["a", None, "007"], "expected": [7, None, None], "tags": [["x", "y"], None, "z"]}
    frame = pd.DataFrame(columns, index=pd.Index(["p", None, "q"], name="id"))
    spec = project.study("criteria: [Kind?]", overrides={"cases": frame})
    assert triples(spec) == [("p", "a", "7"), ("q", "007", None)]
    assert [case.tags for case in spec.cases] == [("x", "y"), ("z",)]


@pytest.mark.parametrize("title", ["", "Prices, March\n"])
@pytest.mark.parametrize("name", ["Bolt", "Bolt, M8"])
def test_decimal_commas_are_not_taken_for_separators(project, title, name):
    rows = read_table(project.write("parts.csv", f"{title}code;name;price\n007;{name};1,10\nA1;Nut;2,5\nB7;Pin;0,25\n"))
    assert (len(rows), rows[0]) == (3, {"code": "007", "name": name, "price": "1,10"})


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (datetime.time(9, 5), "h:mm", "9:05"),
        (datetime.time(0, 5, 7), "hh:mm:ss", "00:05:07"),
        (datetime.time(14, 30), r"[$-409]h:mm\ AM/PM;@", "2:30 PM"),
        (datetime.timedelta(hours=26), "[h]:mm", "26:00"),
        (21340001, r"00000\-0000", "02134-0001"),
        (5551234567, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(555) 123-4567"),
        (0.155, "0.0#%", "15.5%"),
        (1200, "#,###", "1,200"),
        (100, "0.##", "100"),
        (1500000, '0.0,,"M"', "1500000"),
        (1500, "#,##0,", "1500"),
        (15, '0"%"', "15%"),
        (15, r"0.0\%", "15.0%"),
        (5, '0" x 100"', "5 x 100"),
        (12.5, r"#,##0.00\ [$€-407]", "12.50 €"),
        (1200, '_("$"* #,##0.00_);_("$"* (#,##0.00);_("$"* "-"??_);_(@_)', "$1,200.00"),
        (-1200.5, "#,##0.00;[Red](#,##0.00)", "-1200.5"),
        (0, '0.00;-0.00;"none"', "0"),
        (0, "0.00;-0.00", "0.00"),
        (-3, "0.00", "-3.00"),
        (2500, '[>999]0.0,"K";0', "2500"),
        (5, '[=1]0" day";0" days"', "5"),
        (12345, "0.00E+00", "12345"),
        (0.5, "# ?/?", "0.5"),
        (0.00001, "General", "0.00001"),
        (1234567890123456.0, "", "1234567890123456"),
        (123456789012345, "0", "123456789012345"),
    ],
)
def test_times_and_numbers_read_as_their_format_shows(value, number_format, shown):
    assert cell_text(value, number_format) == shown


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "float32[pyarrow]", "category", "object"])
def test_a_narrow_float_reads_as_it_was_typed(project, dtype):
    narrow = [np.float32(0.1), np.float32("nan"), np.float32(3)]
    column = pd.Series(narrow, dtype=object) if dtype == "object" else pd.Series(narrow).astype(dtype)
    frame = pd.DataFrame({"input": ["a", "b", "c"], "expected": column})
    spec = project.study("criteria: [Kind?]", overrides={"cases": frame})
    assert [case.expected for case in spec.cases] == ["0.1", None, "3"]


def test_a_merged_cell_counts_for_each_of_its_rows(project):
    rows = [["input", "expected"], ["a", "billing"], ["b"], ["c"], ["d", "tech"]]
    spec = workbook(project, {"S": rows}, merged=["B2:B4"])
    assert [case.expected for case in spec.cases] == ["billing", "billing", "billing", "tech"]


def test_code_in_a_cell_keeps_its_indent(project):
    spec = project.cases("cases.csv", 'input,expected\n"\n    if a:\n        b\n", c ')
    assert triples(spec) == [("case-1", "    if a:\n        b", "c")]


def test_an_answer_file_is_no_case(project):
    for name in ["a.txt", "a_expected.txt", "as-expected.txt"]:
        project.write(f"inputs/{name}", name)
    spec = project.study("cases: inputs\ncriteria: [Kind?]")
    assert triples(spec) == [("a", "a.txt", "a_expected.txt"), ("as-expected", "as-expected.txt", None)]
