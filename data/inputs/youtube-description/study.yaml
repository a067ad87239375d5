skill: youtube-description.md
cases: transcripts
template: |-
  Transcript:
  {{input}}

  Write the description of this video.

criteria:
  - id: hook
    description: Opens with a hook of one sentence, on a line of its own
    first_line_alone: true
  - id: real-timestamps
    description: Gives timestamps, and each is in the transcript
    python: checks.py:real_timestamps
    weight: 2
  - id: structure
    description: Lists at least three chapters, one a line, starting with "0:00"
    python: checks.py:chapter_list
  - id: tone
    description: Sounds calm, with none of the words amazing, ultimate, incredible, insane or game-changer
    banned_words: [amazing, ultimate, incredible, insane, game-changer]
  - id: nothing-invented
    judge: Is every fact in the description also in the transcript?
    weight: 2

models:
  target: {model: embedded, max_tokens: 250}
