import shutil
from pathlib import Path

import nbformat
import papermill
import pytest

from tests.support.studies import write_study
from workbench import Run

OLD = Path(__file__).parents[1] / "fixtures/old-notebooks"
SHIPPED = Path(__file__).parents[2] / "notebooks"


@pytest.fixture
def notebooks(tmp_path):
    return shutil.copytree(OLD, write_study(tmp_path) / "notebooks")


def code(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def edit(path, change):
    change((notebook := nbformat.read(path, 4)).cells)
    nbformat.write(notebook, path)


def test_untouched_copies_become_the_shipped_ones_and_keep_their_outputs(cli, notebooks):
    output = nbformat.v4.new_output("stream", text="33%")
    edit(notebooks / "02_baseline.ipynb", lambda cells: cells[6].outputs.append(output))
    first = cli("init", notebooks.parent).data
    assert len(first["updated"]) == 7 and first["warnings"] == []
    for path in OLD.glob("*.ipynb"):
        copied, shipped = (nbformat.read(folder / path.name, 4).cells for folder in (notebooks, SHIPPED))
        assert [cell.source for cell in copied] == [cell.source for cell in shipped]
    assert nbformat.read(notebooks / "02_baseline.ipynb", 4).cells[6].outputs == [output]
    assert cli("init", notebooks.parent).data["updated"] == []


def test_copies_with_other_parameters_get_public_names(cli, notebooks):
    for path in notebooks.glob("*.ipynb"):
        edit(path, lambda cells: cells[1].update(source="name = 'mine'"))
    assert cli("init", notebooks.parent).data["warnings"] == []
    for path in OLD.glob("*.ipynb"):
        first, *rest = code(notebooks / path.name)
        assert first == "name = 'mine'" and "import workbench as wb" in rest[0] and "workbench." not in "".join(rest)


def test_an_edited_copy_keeps_its_cells_parameters_and_outputs_and_runs(cli, notebooks, tmp_path):
    notebook = nbformat.read(path := notebooks / "02_baseline.ipynb", 4)
    notebook.cells[1].source = notebook.cells[1].source.replace("name = None", 'name = "mine"')
    notebook.cells[2].source = f"import math\n{notebook.cells[2].source}"
    notebook.cells[6].outputs = [nbformat.v4.new_output("stream", text="Größe 33%")]
    notebook.cells.append(nbformat.v4.new_markdown_cell("My note on baseline.heat_map()"))
    mine = 'baseline.heat_map(run.record)\nprint(math.floor(100 * run.score), "out/baseline.csv")'
    notebook.cells.append(nbformat.v4.new_code_cell(mine))
    path.write_bytes(nbformat.writes(notebook).replace("\n", "\r\n").encode("utf-8-sig"))

    assert cli("init", notebooks.parent).data["warnings"] == []
    cells = nbformat.read(path, 4).cells
    assert (cells[1], cells[6], cells[-2]) == (notebook.cells[1], notebook.cells[6], notebook.cells[-2])
    done = papermill.execute_notebook(path, None, {"runs_dir": str(tmp_path)}, cwd=notebooks, progress_bar=False)
    assert done.cells[-1].outputs[0].text == "33 out/baseline.csv\n"
    assert Run.load("mine", tmp_path).score == pytest.approx(1 / 3)


def test_the_package_is_imported_before_its_first_use(cli, notebooks):
    path = notebooks / "05_review.ipynb"
    edit(path, lambda cells: cells.append(nbformat.v4.new_code_cell("import workbench as wb")))
    cli("init", notebooks.parent)
    assert code(path)[1].startswith("import workbench as wb\n") and code(path)[-1] == "import workbench as wb"


def test_an_import_with_no_public_name_stays_and_is_named(cli, notebooks):
    notebook = nbformat.read(notebooks / "02_baseline.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("baseline.baseline_html(run.record)"))
    nbformat.write(notebook, path := notebooks / "my copy.ipynb")
    (warning,) = cli("init", notebooks.parent).data["warnings"]
    assert "my copy.ipynb still has `from workbench.views import baseline`." in warning
    assert code(path)[-1] == "baseline.baseline_html(run.record)" and "wb.show.live_baseline" in code(path)[2]


@pytest.mark.parametrize("content", [b"", b"<<<<<<< HEAD", b"[]", b"{}", b'{"nbformat": 4}', b"\xff\xfe"])
def test_a_damaged_copy_is_left_and_the_rest_are_updated(cli, notebooks, content):
    (path := notebooks / "02_baseline.ipynb").write_bytes(content)
    made = cli("init", notebooks.parent).data
    assert len(made["updated"]) == 6 and "cannot be read" in made["warnings"][0] and path.read_bytes() == content
