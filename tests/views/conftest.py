from tests.analysis.conftest import baseline, improved

__all__ = ["baseline", "improved"]
