"""Reads a `claude plugin eval` suite: a folder for each case, with prompt.md or case.yaml, and its graders."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workbench.domain.errors import StudyError
from workbench.domain.scalars import typed
from workbench.domain.skill import Skill
from workbench.formats import values
from workbench.formats.documents import Fields, parse_yaml, read_document
from workbench.formats.files import read_text, visible_files
from workbench.formats.other_tools.plugin_graders import grader_criterion, matches_input
from workbench.formats.other_tools.translation import Translation
from workbench.formats.study.cases import CaseReader
from workbench.user_files.confine import confine

_READ = ("schema_version", "name", "description", "expected_outcome", "tags", "plugins", "prompt", "graders", "context")


def _case_folders(suite: Path) -> list[Path]:
    """Whatever is inside a case's folder belongs to that case."""
    files = (file for file in visible_files(suite) if file.relative_to(suite).parts[0] not in ("results", "mocks"))
    found = {file.parent for file in files if file.name in ("prompt.md", "case.yaml")}
    return sorted(folder for folder in found if found.isdisjoint(folder.parents))


def is_suite(folder: Path) -> bool:
    """A folder of texts may happen to hold a prompt.md, but has no graders."""
    files = folder.rglob("*")  # lazily, since the first case settles it
    return any(f.name == "case.yaml" or (f.name == "prompt.md" and f.with_name("graders").is_dir()) for f in files)


def own_suite(root: Path) -> Path | None:
    """In evals/, unless the plugin's manifest names another folder."""
    name = values.text_of(values.mapping_of(_manifest(root), "experimental"), "evals") or "evals"
    return suite if (root / name).is_dir() and is_suite(suite := confine(root, name)) else None


def find_suite(skill_folder: Path) -> Path | None:
    """The skill's own, or else its plugin's."""
    return own_suite(skill_folder) or (own_suite(skill_folder.parents[1]) if _is_in_plugin(skill_folder) else None)


def only_skill(plugin: Path) -> Path:
    skills = sorted(file.parent for file in plugin.glob("skills/*/SKILL.md"))
    if len(skills) != 1:
        cure = f"Name the folder of the one to measure: {', '.join(map(str, skills))}." if skills else ""
        raise StudyError(f"{plugin} has an eval suite, and {len(skills)} skills under skills/. {cure}".strip())
    return confine(plugin, skills[0])


def _manifest(root: Path) -> Fields:
    """A broken one is no reason to refuse a skill that has no suite."""
    for file in (root / ".claude-plugin/plugin.json", root / "plugin.json"):
        with suppress(StudyError):
            return _mapping(read_document(file), file)
    return Fields()


def _is_in_plugin(skill_folder: Path) -> bool:
    return skill_folder.parent.name == "skills"


class PluginSuite(Translation):
    def __init__(self, path: Path, reader: CaseReader) -> None:
        super().__init__(path.resolve(), reader)
        reader.in_skill = []  # these cases give no variables, so a {{input}} in the skill is its own text
        reader.used.add(self.path)
        home = reader.skill.parent
        root = home.parents[1] if _is_in_plugin(home) else home
        self._plugin = _manifest(root).get("name") or root.name
        self._others = {file.parent.name for file in root.glob("skills/*/SKILL.md")} - {home.name}
        self._left_out: defaultdict[str, list[str]] = defaultdict(list)  # by reason

    def rows(self) -> list[Fields]:
        folders = _case_folders(self.path)
        rows = [row for folder in folders if (row := self._row(folder))]
        self.note_skipped("The study's own settings hold for every case.")
        for reason, names in self._left_out.items():
            self.note(f"{reason}: {', '.join(names[:20])}{' and more' * (len(names) > 20)}.")
        if any("tool_called" in each or "tool_order" in each for row in rows for each in row["criteria"]):
            self.note("its graders name Claude Code's tools, so they need `claude-code` as the target.")
        if any((folder / "mocks").is_dir() for folder in (self.path, *folders)):
            self.note("its mocks are not read, so their tools are missing.")
        if not rows and not self.reader.triggers and not self.reader.draft:
            raise StudyError(f"{self.path} holds no case that can run here. {' '.join(self.reader.notes)}")
        return self.scorable(rows, "Add an `llm` grader, or a `regex` on the last message.")

    def _row(self, folder: Path) -> Fields | None:
        case = self._case(folder)
        place = folder.relative_to(self.path).parts or (folder.name,)
        name, graders = "/".join(place), list(self._graders(case, folder))
        context = values.mapping_of(case, "context")
        values.refuse_unknown(context, ("scaffold_script", "history_file", "add_dirs"), "`context`")
        self.skip(key for key in case if key not in _READ)
        if not graders and not (self.reader.shared or self.reader.draft):
            raise case.error(f"case `{name}` has no grader. Add one under graders/.")
        choices = [grader for grader in graders if grader.get("type") == "tool_used" and grader.get("tool") == "Skill"]
        scored = [grader for grader in graders if grader not in choices]
        wanted = self._is_wanted(choices)
        if wanted is not None and not context:  # a query is the whole of what the model chooses by
            self.reader.triggers.append(case.adopt({"query": case["prompt"], "should_trigger": wanted}))
        if choices:
            self._left_out["whether the skill is picked is for `workbench triggers`, and is not scored in"].append(name)
        history = self._history(context, folder)
        reasons = {
            "are not for this skill": not wanted and (wanted is False or self._others.intersection(place[:-1])),
            "need a `scaffold_script`, which is never run": values.first_key(context, "scaffold_script"),
            "resume a transcript that holds more than text": history is None,
        }
        if reason := next(filter(reasons.get, reasons), None):
            self._left_out[f"these cases {reason}, and are left out"].append(name)
            return None
        both_arms = [grader for grader in scored if grader.get("arm") != "with-only"]
        if 0 < len(both_arms) < len(scored):
            self._left_out["graders that are `with-only` are not scored in"].append(name)
        files = [self._fixture(context, folder, given) for given in values.texts_of(context, "add_dirs")]
        fixtures = [f.relative_to(self.reader.folder).as_posix() for each in files for f in visible_files(each)]
        criteria = [grader_criterion(grader, self.reader.skill, fixtures) for grader in both_arms or scored]
        names = [each.relative_to(self.reader.folder).as_posix() for each in files]
        # The workspace has them at their paths from the study's folder, which the prompt cannot know.
        prompt = f"{case['prompt']}\n\nYou may read the files in: {', '.join(names)}" if names else case["prompt"]
        row = {
            "id": name,
            "input": [*history, {"user": prompt}] if history else prompt,
            "expected": None,
            "tags": values.list_of(case, "tags"),
            "criteria": self.with_distinct_ids(self.counted(criteria)),
            "files": names,
        }
        return case.adopt(row) if criteria or self.reader.shared or self.reader.draft else None

    def _case(self, folder: Path) -> Fields:
        """prompt.md overrides case.yaml."""
        case = Fields({}, folder / "prompt.md")
        if (folder / "case.yaml").is_file():
            case = _mapping(read_document(confine(self.path, folder / "case.yaml")), folder / "case.yaml")
            case.update(values.mapping_of(case, "execution"))
            case.pop("execution", None)
        if (folder / "prompt.md").is_file():
            front, body = self._markdown(folder / "prompt.md")
            case.update(front, **({"prompt": body} if body else {}))
        if not (values.text_of(case, "prompt") or "").strip():
            raise case.error("this case has no prompt. Write it in prompt.md, or as `execution.prompt` in case.yaml.")
        return case

    def _graders(self, case: Fields, folder: Path) -> Iterator[Fields]:
        yield from values.mappings_of(case, "graders", "{name: polite, type: llm, criteria: It says thank you.}")
        for file in visible_files(folder / "graders") if (folder / "graders").is_dir() else ():
            if file.suffix == ".md":
                grader, body = self._markdown(file)
                grader["name"] = file.stem
                if key := {"regex": "pattern", "llm": "criteria"}.get(str(grader.get("type"))):
                    grader[key] = grader[key] if values.first_key(grader, key) else body
                yield grader

    def _markdown(self, file: Path) -> tuple[Fields, str]:
        parts = Skill.from_text(file, read_text(confine(self.path, file)))
        front = "\n".join(["", *parts.head.strip().splitlines()[1:-1], ""])  # so that lines keep their numbers
        return _mapping(parse_yaml(front, file, self.reader.notes), file), parts.body.strip()

    def _is_wanted(self, choices: list[Fields]) -> bool | None:
        """Whether the case wants this skill picked, if its graders on the Skill tool say."""
        wanted = None
        for grader in choices:
            is_ours = self._counts(grader, self.reader.skill.parent.name)
            if is_ours and typed(grader.get("max")) == 0:
                return False
            if typed(grader.get("min")) != 0 and is_ours != any(self._counts(grader, name) for name in self._others):
                wanted = wanted or is_ours
        return wanted

    def _counts(self, grader: Fields, skill: str) -> bool:
        """A skill is called by its name alone, or after its plugin's."""
        return any(matches_input(grader, {"skill": name}) for name in (skill, f"{self._plugin}:{skill}"))

    def _history(self, context: Fields, folder: Path) -> list[Fields] | None:
        if not values.first_key(context, "history_file"):
            return []
        lines = read_document(values.path_of(context, "history_file", folder, confined=True))
        events = values.mappings_of(context.adopt({"history_file": lines}), "history_file", '{"type": "user"}')
        messages = [values.mapping_of(each, "message") for each in events if each.get("type") in ("user", "assistant")]
        parts = (part for message in messages for part in values.list_of(message, "content"))
        if any(isinstance(part, dict) and "text" not in part for part in parts):
            return None
        return [each.adopt({"role": each.get("role"), "content": each.get("content")}) for each in messages]

    def _fixture(self, context: Fields, folder: Path, name: str) -> Path:
        path = values.path_of(context, "add_dirs", folder, confined=True, name=name)
        if path in (folder, folder / "graders") or not path.is_dir():
            raise context.error(f"`{name}` should be a folder of fixtures, apart from the graders.", "add_dirs")
        if not path.is_relative_to(self.reader.folder):
            raise context.error("it is outside the study's folder. Make the study in the plugin's.", "add_dirs")
        return path


def _mapping(document: object, file: Path) -> Fields:
    if document is not None and not isinstance(document, Fields):
        raise StudyError(f"{file} should hold keys and values, such as `name: first`.")
    return document or Fields({}, file)
