# Nine metrics carry 70% of the score, and the judge the other 30%.
skill: writing-style.md
cases: drafts.csv
template: |-
  Draft: "{{input}}"
  Rewrite this draft.

criteria:
  - {python: metrics.py:banned_words, weight: 12, description: "Avoids stock words, such as delve, leverage and vibrant"}
  - {python: metrics.py:em_dashes, weight: 10, description: Has no em dash}
  - {python: metrics.py:contractions, weight: 10, description: "Uses contractions, such as it's and won't"}
  - {python: metrics.py:australian_spelling, weight: 10, description: Uses Australian spelling}
  - {python: metrics.py:sentence_variety, weight: 8, description: Mixes short and long sentences}
  - {python: metrics.py:short_sentences, weight: 5, description: Has no sentence over 25 words}
  - {python: metrics.py:active_voice, weight: 5, description: Uses the active voice}
  - {python: metrics.py:no_hedging, weight: 5, description: "Does not hedge with words such as perhaps or arguably"}
  - {python: metrics.py:no_preamble, weight: 5, description: "Gives only the rewrite, with no remark before it"}
  - {id: keeps-facts, judge: "Does the rewrite keep the draft's facts, and add none?", weight: 20}
  - {id: sounds-human, rubric: "Does it sound like a neighbour talking, and not like a press release?", weight: 10}

models:
  target: {model: embedded, max_tokens: 150}
