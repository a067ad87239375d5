skill: expense-claim
editable: [SKILL.md, references/*.md]  # the fault is in references/layout.md
cases: notes.csv

tools:
  - python: tools.py:save_workbook

criteria:
  - {id: saved, file_exists: claim.xlsx}
  - {id: adds-up, python: checks.py:adds_up, weight: 2}
  - {id: total-is-formula, python: checks.py:total_is_formula}
  - {id: items, judge: "Does claim.xlsx name every expense in the note, and no other?"}

max_turns: 5
