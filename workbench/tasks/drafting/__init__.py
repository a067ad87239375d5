"""The procedures of drafting: writing criteria and cases, trying them on samples, and tuning the judge."""
