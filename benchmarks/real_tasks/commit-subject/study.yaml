skill: commit-subject.md
cases: notes.csv
template: |-
  Note: "{{input}}"
  Write the commit subject.

criteria:
  - id: right-type
    description: Has the right type of change
    contains_expected: true
    weight: 2
  - id: type-first
    description: Begins with the type in lower case and a colon
    regex: '^(fix|feat|docs): \S'
  - id: no-quotes
    description: Has no quotation marks
    not_contains: '"'
  - id: short
    max_words: 8

models:
  target: {model: embedded, temperature: 0, max_tokens: 24}
budget: {calls: 100}
