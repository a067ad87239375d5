"""Whether a person is at the notebook."""

from IPython.core.getipython import get_ipython


def attended() -> bool:
    """JupyterLab and editors allow a cell to ask for input. papermill, nbval and nbconvert do not."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))
