# The cases and the trigger queries are in evals/. This file only adds settings.
skill: .

rivals:
  - {name: support-reply, description: Answers a customer's complaint or question about an order.}
  - {name: proofreader, description: Corrects spelling and grammar in existing text.}
  - {name: sales-report, description: Analyses sales and campaign figures.}

models:
  target: {model: embedded, max_tokens: 200}
