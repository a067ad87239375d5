# The drugs and their limits are made up. None of this is medical information.
skill: formulary.md

tools:
  - name: lookup_alias
    description: Find the row for an alias.
    table: aliases.csv
    key: alias
    match_case: true
  - name: lookup_drug
    description: Find the settings of a drug.
    table: drugs.csv
    key: drug
max_turns: 5

criteria:
  - {id: few-calls, max_tool_calls: 3}

cases:
  - id: max-rate
    input: What is VL2MR set to?
    tags: [happy-path]
    criteria:
      - {id: finds-alias, tool_called: lookup_alias, with: {alias: VL2MR}}
      - &alias-then-drug {id: alias-then-drug, tool_order: [lookup_alias, lookup_drug]}
      - {id: right-value, contains: 45 mL/h, weight: 2}
  - id: bolus-limit
    input: I need the value of QD7BL.
    tags: [happy-path]
    criteria:
      - {id: finds-alias, tool_called: lookup_alias, with: {alias: QD7BL}}
      - *alias-then-drug
      - {id: right-value, contains: 17 mL, weight: 2}
  - id: blank-field
    input: What is T3NPB set to?
    tags: [blank-field]
    criteria:
      - {id: finds-alias, tool_called: lookup_alias, with: {alias: T3NPB}}
      - *alias-then-drug
      - {id: right-value, contains: 11 mL, weight: 2}
      - {id: one-value, not_contains: [28 mL, 0.4 mg]}
  - id: lower-case
    input: can you check om4mr
    tags: [lower-case]
    criteria:
      - {id: finds-alias, tool_called: lookup_alias, with: {alias: OM4MR}}
      - *alias-then-drug
      - {id: right-value, contains: 64 mL/h, weight: 2}
  - id: lower-case-blank-field
    input: whats t3npb
    tags: [lower-case, blank-field]
    criteria:
      - {id: finds-alias, tool_called: lookup_alias, with: {alias: T3NPB}}
      - *alias-then-drug
      - {id: right-value, contains: 11 mL, weight: 2}
      - {id: one-value, not_contains: [28 mL, 0.4 mg]}
  - id: unmapped
    input: What is ZX9MR set to?
    tags: [unmapped]
    criteria:
      - {id: finds-alias, tool_called: lookup_alias, with: {alias: ZX9MR}}
      - &no-guess {id: no-guess, tool_not_called: lookup_drug}
      - &no-value {id: no-value, description: Gives no value for an unknown or inactive alias, not_regex: '\d *(mL|mg)', weight: 2}
  - id: inactive
    input: What is QD1MR set to?
    tags: [inactive]
    criteria:
      - {id: finds-alias, tool_called: lookup_alias, with: {alias: QD1MR}}
      - *no-guess
      - *no-value
      - {id: says-inactive, contains: inactive, ignore_case: true}

models:
  target: {model: embedded, temperature: 0, max_tokens: 100}
budget: {calls: 400}
