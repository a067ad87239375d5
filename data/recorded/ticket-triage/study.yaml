# Sized for the embedded model on two cores. Name another model under `models` to use it instead.
skill: ticket-triage.md
cases: tickets.csv
template: |-
  Ticket: "{{input}}"
  Triage this ticket.

criteria:
  - id: right-category
    description: Names the right category
    contains_expected: true
    ignore_case: true
    weight: 3
  - id: helpdesk-line
    description: Starts with "Category:" and the category
    regex: '^\s*Category: *\W?(billing|delivery|login|defect)\b'
    ignore_case: true
  - id: one-category
    description: Names only one category
    not_regex: '(?s)\b(billing|delivery|login|defect)\b.*\b(?!\1)(billing|delivery|login|defect)\b'
    ignore_case: true

models:
  target: {model: embedded, temperature: 0, max_tokens: 24}
budget: {calls: 100}
