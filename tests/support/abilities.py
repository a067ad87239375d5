from dataclasses import replace

from workbench.models import catalogue


def pretend(monkeypatch, only=None, **fields):
    """Give every model these abilities, or `only` the one with these settings."""
    real = catalogue.abilities
    monkeypatch.setattr(
        catalogue, "abilities", lambda model: replace(real(model), **fields) if only in (None, model) else real(model)
    )
