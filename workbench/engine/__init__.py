"""What every kind of run shares: its plan, its session and job, sampling, scoring and comparing."""
