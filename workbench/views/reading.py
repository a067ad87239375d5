"""A recorded conversation as a dialogue, and the notes and failure modes that came of reading it."""

import json
from functools import partial

from workbench.domain.conversations import flat_fields
from workbench.tasks.drafting.log_cases import exchanges
from workbench.views.html import Template

html = Template(
    "reading", exchanges=exchanges, flat_fields=flat_fields, as_json=partial(json.dumps, ensure_ascii=False)
)
