"""Turns a document into text and pictures, on this computer. Each library is imported when a file first needs it."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath
from threading import Lock
from typing import TYPE_CHECKING
from xml.etree import ElementTree
from zipfile import ZipFile

if TYPE_CHECKING:
    from PIL.Image import Image

OFFICE = (".docx", ".docm", ".doc", ".odt", ".xlsx", ".xlsm", ".xls", ".ods", ".pptx", ".pptm", ".ppt", ".odp")
DOCUMENTS = (*OFFICE, ".pdf")
IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
MOST_FORMULAS = 1000  # of one sheet
LONGEST_SIDE = 1280  # pixels
_SHEETS = "xl/workbook.xml"  # the part of a workbook that lists them
_pdfium = Lock()  # it is not safe in two threads, even on two files


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def document_text(name: str, content: bytes) -> str:
    """Markdown, or a PDF's plain text. A damaged file raises whatever its library does."""
    if (suffix := suffix_of(name)) == ".pdf":
        return _pdf_text(content)
    import anydoc

    text = anydoc.to_markdown_bytes(content, anydoc.format_from_extension(suffix))
    more = {".docx": _margins, ".docm": _margins, ".xlsx": _formulas, ".xlsm": _formulas}.get(suffix)
    return "\n".join([text, *more(content)]) if more else text


def pictures(name: str, content: bytes, most: int) -> list[bytes]:
    """As JPEG files: an image itself, the first pages of a PDF, or the first pictures within an Office file."""
    from PIL import Image

    if (suffix := suffix_of(name)) == ".pdf":
        return _pdf_pages(content, most)
    found = [content]
    if suffix in OFFICE:
        import anydoc

        assets = anydoc.to_document(content, anydoc.format_from_extension(suffix)).assets
        found = [asset.data for asset in assets if f".{asset.media_type.removeprefix('image/')}" in IMAGES]
    return [
        _jpeg(Image.open(io.BytesIO(each), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")))
        for each in found[:most]
    ]


def _margins(content: bytes) -> Iterator[str]:
    """The converter leaves out a page's header and footer."""
    with ZipFile(io.BytesIO(content)) as package:
        for part in sorted(package.namelist()):
            if named := re.fullmatch(r"word/(header|footer)\d*\.xml", part):
                paragraphs = ElementTree.fromstring(package.read(part)).iterfind(".//{*}p")
                lines = ("".join(run.text or "" for run in each.iterfind(".//{*}t")) for each in paragraphs)
                yield from (f"Page {named[1]}: {line}" for line in lines if line.strip())


def _formulas(content: bytes) -> Iterator[str]:
    """The converter gives saved values, and a workbook that a program wrote has none for its formulas."""
    with ZipFile(io.BytesIO(content)) as package:  # opening it as a workbook is slow, and often needless
        parts = package.namelist()
        if _SHEETS in parts and not any(re.search(rb"[<:]f[ >]", package.read(p)) for p in parts if "sheet" in p):
            sheets = ElementTree.fromstring(package.read(_SHEETS)).iterfind("{*}sheets/{*}sheet")
            yield from (f"Sheet {sheet.get('name')} has no formulas." for sheet in sheets)
            return
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True).worksheets:
        sheet.reset_dimensions()
        found = (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f")
        cells = list(islice(found, MOST_FORMULAS))
        yield f"Sheet {sheet.title} has {'formulas, which may show as blank cells above:' if cells else 'no formulas.'}"
        yield from (f"{cell.coordinate}: {getattr(cell.value, 'text', cell.value)}" for cell in cells)
        if next(found, None):
            yield "[further formulas are not shown]"


def _pdf_text(content: bytes) -> str:
    import pypdfium2

    with _pdfium, pypdfium2.PdfDocument(content) as pdf:
        pages = []
        for page in pdf:
            pages.append(page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip())
            page.close()  # or the garbage collector would, outside the lock
    return "\n\n".join(f"[page {number}]\n{text or '(no text)'}" for number, text in enumerate(pages, 1))


def _pdf_pages(content: bytes, most: int) -> list[bytes]:
    import pypdfium2

    with _pdfium, pypdfium2.PdfDocument(content) as pdf:
        drawn = []
        for page in (pdf[number] for number in range(min(most, len(pdf)))):
            bitmap = page.render(scale=LONGEST_SIDE / max(page.get_size()))
            drawn.append(_jpeg(bitmap.to_pil()))
            bitmap.close()
            page.close()
    return drawn


def _jpeg(image: "Image") -> bytes:
    """On white, since dark lines on a clear ground would be lost on black."""
    from PIL import Image, ImageOps

    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    upright, saved = ImageOps.exif_transpose(image).convert("RGBA"), io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB").save(
        saved, "JPEG", quality=85
    )
    return saved.getvalue()
