"""The files that a sample leaves: how they are kept, read and linked to."""

import base64
import io
import re
import shutil
import zipfile
from urllib.parse import unquote

import openpyxl
import pytest
from matplotlib.figure import Figure
from PIL import Image

import workbench as wb
from tests.runners.acting import actor, journals, one_case, only_sample, write
from workbench.domain.matching import BINARY, UNREADABLE
from workbench.runners import keep
from workbench.views.outputs import sample_view

KEY = "sk-live_0123456789_abcdefghijklmnop"
CHECKS = """
def listed(output, folder):
    found = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    shutil.rmtree(folder)
    return True, repr(sorted(found.items()))
def opens(output, folder):
    return bool((folder / "report.docx").read_bytes())
import shutil
"""
LISTED = {"id": "listed", "python": "checks.py:listed"}
OFFICE = "http://schemas.openxmlformats.org/"


def zipped(parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, text in parts.items():
            package.writestr(name, text)
    return content.getvalue()


def relations(kind, target):
    link = f'<Relationship Id="r1" Type="{OFFICE}officeDocument/2006/relationships/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{OFFICE}package/2006/relationships">{link}</Relationships>'


def word(*runs, footer=""):
    space = f'xmlns:w="{OFFICE}wordprocessingml/2006/main"'
    body = "".join(f"<w:r><w:t>{run}</w:t></w:r>" for run in runs)
    return zipped(
        {
            "_rels/.rels": relations("officeDocument", "word/document.xml"),
            "word/document.xml": f"<w:document {space}><w:body><w:p>{body}</w:p></w:body></w:document>",
            "word/footer1.xml": f"<w:ftr {space}><w:p><w:r><w:t>{footer}</w:t></w:r></w:p></w:ftr>",
        }
    )


def slides(text):
    spaces = (
        f'xmlns:p="{OFFICE}presentationml/2006/main" xmlns:a="{OFFICE}drawingml/2006/main" '
        f'xmlns:r="{OFFICE}officeDocument/2006/relationships"'
    )
    listed, shape = (
        '<p:sldId id="256" r:id="r1"/>',
        f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>",
    )
    return zipped(
        {
            "_rels/.rels": relations("officeDocument", "ppt/presentation.xml"),
            "ppt/presentation.xml": f"<p:presentation {spaces}><p:sldIdLst>{listed}</p:sldIdLst></p:presentation>",
            "ppt/_rels/presentation.xml.rels": relations("slide", "slides/slide1.xml"),
            "ppt/slides/slide1.xml": f"<p:sld {spaces}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>",
        }
    )


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def pdf(text):
    (figure := Figure()).text(0.1, 0.5, text)
    figure.savefig(content := io.BytesIO(), format="pdf")
    return content.getvalue()


def png(size=(20, 20)):
    Image.new("RGBA", size).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def leaving(tmp_path, files, judge=None, **keys):
    """A study whose target leaves these files. A path stands for a link to it."""

    def make(workspace):
        for name, content in files.items():
            (path := workspace / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content) if isinstance(content, bytes) else path.symlink_to(content)

    write(tmp_path, {"checks.py": CHECKS})
    study = one_case(tmp_path, **keys)
    models = {"target": actor(("make", {})), **({"judge": judge} if judge else {})}
    return wb.Study.load(study.spec.path, study.runs_dir, tools=[make], models=models)


def test_files_are_kept_once_and_each_criterion_gets_its_own_exact_copy(tmp_path):
    files = {"a.bin": b"\0\1", "copy/a.bin": b"\0\1", "notes.txt": b"\xef\xbb\xbfone\r\n"}
    run = leaving(tmp_path, files, criteria=[LISTED, LISTED | {"id": "again"}], repeats=3).baseline(progress=False)
    assert list(run.verdicts["reason"]) == [repr(sorted(files.items()))] * 6
    assert sorted(path.read_bytes() for path in (run.folder / "files").iterdir()) == sorted(set(files.values()))
    first = run.frames.files.query("repeat == 0").set_index("file")
    assert (len(run.frames.files), first["text"]["notes.txt"], first["bytes"]["a.bin"]) == (9, "one\n", 2)
    assert (run.folder.parent / first["path"]["copy/a.bin"]).read_bytes() == b"\0\1"
    assert run.frames.traces[["repeat", "step", "tool"]].values.tolist() == [[n, 1, "make"] for n in range(3)]


def test_a_file_that_was_never_made_fails_the_criterion_that_opens_it(tmp_path):
    (verdict,) = only_sample(leaving(tmp_path, {}, criteria=[{"python": "checks.py:opens"}])).verdicts
    assert (verdict.score, verdict.reason) == (0, "No file is at report.docx.")


def test_stored_outputs_are_scored_again_with_their_files_which_outlive_the_first_run(tmp_path):
    files = {"a.bin": b"\0\1"}
    first = leaving(tmp_path, files).baseline(progress=False)
    for name in ("listed", "renamed"):
        again = leaving(tmp_path, files, criteria=[LISTED | {"id": name}]).baseline(progress=False)
        assert (len(again.calls), list(again.verdicts["reason"])) == (0, [repr(list(files.items()))])
        shutil.rmtree(first.folder, ignore_errors=True)
    for folder in tmp_path.glob("runs/*/files"):
        shutil.rmtree(folder)
    assert "has been deleted" in repr(sample_view(again.record.select("baseline")[0], run=again.folder))
    fresh = leaving(tmp_path, files, criteria=[LISTED]).baseline(progress=False)
    assert (len(fresh.calls), fresh.score) == (2, 1)


@pytest.mark.parametrize(
    ("limit", "what"),
    [("LARGEST_FILE", "file"), ("MOST_FOR_SAMPLE", "sample's files"), ("MOST_FOR_RUN", "run's files")],
)
def test_a_file_past_a_limit_is_named_and_leaves_a_folder_criterion_unscored(tmp_path, monkeypatch, limit, what):
    monkeypatch.setattr(keep, limit, 100_000)
    files = {"a-dump.bin": bytes(200_000), "small.bin": bytes(5)}
    run = leaving(tmp_path, files).baseline(progress=False)
    why = f"its 0.2 MB would pass the limit of 0.1 MB for one {what}"
    assert run.frames.files["dropped"].fillna("").tolist() == [why, ""]
    assert "1 file was not kept" in repr(run)
    with pytest.raises(wb.WorkbenchError, match=f"a-dump.bin was not kept: {why}"):
        leaving(tmp_path, files, criteria=[LISTED]).baseline(progress=False)


def test_no_key_is_kept_and_no_link_is_followed(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    private = write(tmp_path, {"private/diary.txt": "Not for the run."}) / "private"
    leaking = {
        "a.xlsx": workbook([KEY]),
        "b.docx": word(KEY[:18], KEY[18:]),
        "c.pdf": pdf(KEY),
        "d.zip": zipped({"k": KEY}),
    }
    leaking |= {"e.txt": KEY.encode("utf-16"), "f.png": png() + KEY.encode()}
    files = leaking | {"log.txt": f"Used {KEY}\r\n".encode(), "out": private, "diary.txt": private / "diary.txt"}
    output = only_sample(leaving(tmp_path, files)).output
    assert [path.read_bytes() for path in tmp_path.glob("runs/*/files/*")] == [b"Used [key]\r\n"]
    assert {name for name, why in output.dropped.items() if "key" in why} == leaking.keys()
    assert {name for name, why in output.dropped.items() if "link" in why} == {"out", "diary.txt"}
    assert "[key]" in output.files["b.docx"] and not re.search("0123456789|Not for the run", journals(tmp_path))


def test_the_judge_reads_documents_and_gets_images_only_if_it_can_see(tmp_path, server):
    files = {
        "letter.docx": word("Dear Ada", footer="Confidential"),
        "sums.xlsx": workbook(["Pens", 3], ["Total", "=SUM(B1:B1)"]),
        "deck.pptx": slides("Our plan"),
        "poster.pdf": pdf("Spring fair"),
        "fake.docx": b"# Only Markdown",
        "chart.png": png((4000, 100)) + bytes(2_000_000),
        "broken.png": b"\x89PNG\0",
    }
    server.answer = lambda request: '{"q1": {"evidence": "Dear Ada", "reason": "", "answer": "yes"}}'
    criteria = [{"judge": "Is it polite?"}, {"file_matches": {"path": "*.pptx", "pattern": "Our plan"}}]
    for vision in (None, True):
        judge = server.model(vision=vision, input_price=1, output_price=1)
        sample = only_sample(leaving(tmp_path, files, judge, criteria=criteria), fresh=True)
        assert [(v.passed, v.evidence) for v in sample.verdicts] == [(True, "Dear Ada"), (True, "Our plan")]
    blind, (text, introduction, *parts) = (request["messages"][-1]["content"] for request in server.requests)
    read = ["Dear Ada", "Page footer: Confidential", "| Pens | 3 |", "B2: =SUM(B1:B1)", "Our plan", "Spring fair"]
    assert all(words in blind for words in [*read, f"fake.docx\n{UNREADABLE}", f"chart.png\n{BINARY}"])
    assert text["text"] == blind and "No picture could be read from broken.png" in introduction["text"]
    assert [part["text"] for part in parts[::2]] == ["chart.png, picture 1:", "poster.pdf, page 1:"]
    chart = Image.open(io.BytesIO(base64.b64decode(parts[1]["image_url"]["url"].partition(",")[2])))
    assert (chart.size, chart.getpixel((0, 0))) == ((1280, 32), (255, 255, 255))


def test_pages_link_to_the_files(tmp_path):
    name = 'a "b" <img>.bin'
    run = leaving(tmp_path, {name: b"\0\1"}, criteria=[{"contains": "never"}]).baseline("a run+1", progress=False)
    report = run.report(tmp_path / "elsewhere/report.html")
    (address,) = set(re.findall(r'<a href="([^"]+)" download', report.read_text()))
    assert (report.parent / unquote(address)).read_bytes() == b"\0\1" and "<img>" not in report.read_text()
    assert 'href="data:application/octet-stream;base64,AAE="' in wb.show.failing_outputs(run.record).page


@pytest.mark.parametrize(
    ("words", "tools", "lack"),
    [
        ("Run `python scripts/fill.py form`.", [], "runs scripts/fill.py, but the target cannot run scripts"),
        ("Run `python scripts/fill.py form`.", [{"name": "fill", "reply": "ok"}], None),
        ("Use WebSearch, then mcp__crm__find.", [{"name": "web_search", "reply": "ok"}], "uses mcp__crm__find, but"),
        ("Save the result as report.docx.", ["workspace"], "make .docx files, but the target can write only text"),
        ("Summarise the attached notes.pdf. Explain what main.py does, and edit nothing.", [], None),
    ],
)
def test_check_says_what_the_target_lacks(tmp_path, words, tools, lack):
    write(tmp_path, {"notes.md": words})
    notes = [note for note in one_case(tmp_path, tools=tools).check()["notes"] if "but the target" in note]
    assert [lack in note for note in notes] == [True] * bool(lack)
    assert not any("but the target" in note for note in one_case(tmp_path, runner=["true"]).check()["notes"])
