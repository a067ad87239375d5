"""Writes batch files, a notebook that starts quickly, and models that log their calls."""

import nbformat
import yaml

MODELS = """
import os, time
from pathlib import Path
from study import scripted

HERE = Path(__file__).parent


def log(word):
    with (HERE / "calls.log").open("a") as file:
        file.write(f"{word} {os.getpid()}\\n")


def obedient(messages, schema=None):
    log("start")
    trap = HERE / "trap"
    if trap.exists() and (HERE / "calls.log").read_text().count("start") > 10:
        try:
            trap.rename(HERE / f"trapped-{os.getpid()}")
            while not (HERE / "release").exists():
                time.sleep(0.05)
        except FileNotFoundError:
            pass
    time.sleep(0.005)
    log("end")
    return scripted.reply(messages, schema)


def stubborn(messages, schema=None):
    return obedient(messages if schema else messages[1:], schema)
"""
OBEDIENT, STUBBORN = {"python": "models.py:obedient"}, {"python": "models.py:stubborn"}


def write_batch(folder, **keys):
    """With a file named `trap` beside it, the first call after the tenth leaves `trapped-PID` and awaits `release`."""
    (folder / "models.py").write_text(MODELS)
    (folder / "nightly.yaml").write_text(yaml.safe_dump({"studies": ["study"], **keys}))
    return folder / "nightly.yaml"


def write_notebook(folder, name="quick.ipynb"):
    """It takes no `settings`, so only the shared ledger holds it to a batch's budget."""
    cells = [
        nbformat.v4.new_code_cell(
            "study = None\nruns_dir = None\nname = None\nmodel = None\nseed = None\nnote = None",
            metadata={"tags": ["parameters"]},
        ),
        nbformat.v4.new_code_cell(
            "import workbench as wb\nwb.open_study(study, runs_dir, model=model, seed=seed).baseline(name).score"
        ),
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), folder / name)
    return name


def logged_calls(folder, leaving_out=None):
    """How many calls began, and the most that were under way at once in all processes but that one."""
    events = [line.split() for line in (folder / "calls.log").read_text().splitlines()]
    under_way = most = 0
    for word, process in events:
        under_way += 0 if process == str(leaving_out) else 1 if word == "start" else -1
        most = max(most, under_way)
    return sum(word == "start" for word, _ in events), most
