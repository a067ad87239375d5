# The messages are model-written.
skill: order-reply.md
cases: messages.csv
template: |-
  Message: "{{input}}"
  Write the reply.

criteria:
  - id: quotes-order
    description: Quotes the order's number with a hash sign before it
    contains_expected: true
    weight: 2
  - id: thanks-first
    description: Begins with "Thanks"
    regex: '^Thanks\b'
  - id: says-when
    description: Says that we will write again within 2 days
    regex: 'within (2|two) days'
  - id: no-apology
    description: Does not apologise
    not_regex: 'sorry|apolog'
    ignore_case: true
  - id: no-promise
    description: Does not mention a refund or a replacement
    not_regex: 'refund|replac'
    ignore_case: true
  - id: no-exclamation
    not_contains: '!'
  - id: short
    max_words: 20

models:
  target: {model: embedded, temperature: 0, max_tokens: 32}
budget: {calls: 100}
