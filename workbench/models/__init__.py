"""Model calls: providers, retries, prices, budgets and the embedded model."""
