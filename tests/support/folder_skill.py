"""A skill folder whose fault is in a reference file, and a model that obeys all of its files and can mend it."""

import json

from tests.support.studies import SKILL, write_study

TONE = "references/tone.md"
WRONG, RIGHT = "# Tone\n\nStart with Yo.\n", "# Tone\n\nStart with Hello.\n"
SIGNED = SKILL + "- End with Regards.\n"
EDITS = {
    "greets": {"file": TONE, "find": "with Yo", "replace": "with Hello"},
    "signs": {"file": "", "find": "", "replace": "- End with Regards."},
}


def reply(messages, schema=None):
    if schema:
        edits = schema["properties"]["edits"]
        wanted = [name for name in edits["items"]["properties"]["criterion"]["enum"] if name in EDITS]
        return json.dumps({"edits": [{"criterion": name, **EDITS[name]} for name in wanted][: edits["maxItems"]]})
    told = " ".join(str(message.get("content")) for message in messages)
    return " ".join(word for word in ("Hello", "Noted", "Regards") if word == "Noted" or f"with {word}" in told)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_folder_study(tmp_path, files=None, skill="notes", **keys):
    """Returns the skill's folder, which is in tmp_path/study."""
    study = write_study(tmp_path, **{"skill": skill, "editable": ["SKILL.md", "references"], **keys})
    return write_files(study / skill, {"SKILL.md": SKILL, TONE: WRONG, **(files or {})})
