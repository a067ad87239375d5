# The rivals of a study that names none. Its owner's other skills make a truer test.
code-review: Reviews source code for bugs and style. Use when asked to check, debug or explain code.
data-analysis: Analyses tables and spreadsheets, and draws charts. Use for questions about figures.
email-reply: Drafts replies to emails and messages. Use when someone needs an answer written.
proofreader: Corrects spelling and grammar in existing text.
summariser: Condenses documents, transcripts and threads into their main points.
web-research: Searches the web and reports what it finds, with sources.
