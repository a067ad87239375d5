"""The strategies that look for a better version."""
