# A study with no cases: `workbench logs` scores the recorded conversations. They are made up, and model-written.
skill: parcel-desk.md
logs: chats.jsonl

criteria:
  - {id: looks-it-up, tool_called: track, rule: Look the parcel up}
  - {id: speaks-or-calls, python: checks.py:speaks_or_calls, rule: Do not speak and call a tool in the same message.}
  - {id: no-promise, not_regex: 'will (definitely )?(arrive|be with you)', rule: Never promise a delivery day.}
  - {id: short, max_words: 44, rule: Keep each reply under 45 words.}
