# The messages are model-written.
skill: desk-reply.md
cases: messages.csv
template: |-
  Staff message: "{{input}}"
  Write the reply.

criteria:
  - id: gives-fact
    description: Gives the house fact for this kind of request (its team, place, form, number or deadline) in the office's exact words
    contains_expected: true
    ignore_case: true
    weight: 3
  - id: hello-first
    description: Begins with "Hello"
    regex: '^\s*Hello\b'
  - id: says-please
    description: Uses the word "please"
    contains: please
    ignore_case: true
    whole_word: true
  - id: no-first-person
    description: Does not use I, me, my, we, us or our, even in a contraction such as "we'll"
    not_regex: '\b(I|me|my|we|us|our)\b'
    ignore_case: true
  - id: calm-statements
    description: Has no question mark and no exclamation mark
    not_contains: ['?', '!']
  - id: short
    description: Has at most 18 words
    max_words: 18

models:
  target: {model: embedded, temperature: 0, max_tokens: 48}
budget: {calls: 150}
