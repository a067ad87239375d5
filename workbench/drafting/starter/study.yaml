# A starting point: put your own skill, cases and criteria in place of these.
skill: my-skill.md

cases:
  - {id: late-order, input: My order is a week late.}
  - {id: wrong-size, input: The shoes are too small. Can I swap them?}
  - {id: thanks, input: "Thanks, the replacement arrived today."}

criteria:
  - {id: short, max_words: 79, rule: Keep the reply under 80 words.}
  - {id: no-closing-question, last_line_not_question: true, rule: Do not end with a question.}
