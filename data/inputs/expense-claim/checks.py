"""Criteria that open the workbook. `folder` holds the files that the sample left."""

from openpyxl import load_workbook


def _amounts(folder):
    """The second column, below its heading."""
    path = folder / "claim.xlsx"
    return [cell.value for cell in load_workbook(path).active["B"][1:]] if path.exists() else []


def adds_up(output, folder, expected):
    """Excel's SUM skips text, so only numbers count."""
    expenses = _amounts(folder)[:-1]
    total = sum(amount for amount in expenses if isinstance(amount, int | float))
    return abs(total - float(expected)) < 0.005, f"Excel adds {expenses} up to {total:.2f}. The claim is {expected}."


def total_is_formula(output, folder):
    amounts = _amounts(folder)
    formula = f"=SUM(B2:B{len(amounts)})"
    return bool(amounts) and str(amounts[-1]).upper() == formula, f"The last amount should be {formula}."
