"""What the target may call."""

from pathlib import Path

from openpyxl import Workbook


def save_workbook(name: str, rows: list[list[str | float]], workspace: Path) -> str:
    """Save rows of cells as an Excel workbook. A cell that starts with = is a formula."""
    book = Workbook()
    for row in rows:
        book.active.append(row)
    path = workspace / Path(name).name
    book.save(path)
    return f"Saved {path.name}."
