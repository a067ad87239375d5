"""Drives notebooks in a real JupyterLab, served on loopback."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect

NOTEBOOKS = Path(__file__).parents[3] / "notebooks"
PATIENCE = 30  # seconds; only a failure waits this long
SETTINGS = {
    # Cells out of sight must be drawn too, or their widgets cannot be found.
    "notebook-extension/tracker": {"windowingMode": "none", "scrollPastEnd": False, "kernelShutdown": True},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False, "doNotDisturbMode": True},
    "docmanager-extension/plugin": {"autosave": False},
}


@contextmanager
def serve_lab(home):
    """Yields the server's address, token and root folder. It reads no settings of the person who runs the tests."""
    root, token = home / "root", secrets.token_hex(16)
    root.mkdir()
    for plugin, values in SETTINGS.items():
        path = home / "settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    environment = os.environ | {name: str(home / folder) for name, folder in folders.items()}
    environment.pop("MPLBACKEND", None)
    options = [
        *("--no-browser", "--allow-root", "--expose-app-in-browser", "--ip=127.0.0.1", "--port=0"),
        f"--ServerApp.root_dir={root}",
        "--ServerApp.terminals_enabled=False",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
        "--LabApp.extension_manager=readonly",
    ]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            env=environment | {"JUPYTER_TOKEN": token},
            stdout=log,
            stderr=log,
        )
    try:
        yield _wait_for_address(server, home), token, root
    finally:
        server.terminate()
        server.wait(PATIENCE)


def _wait_for_address(server, home):
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        for path in home.glob("runtime/jpserver-*.json"):
            if (text := path.read_text()).rstrip().endswith("}"):
                return json.loads(text)["url"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")


class Lab:
    """One JupyterLab tab. `notebook` locates the open notebook; `page` is Playwright's."""

    def __init__(self, page, address, token, root, screenshots):
        self.page, self._root, self._screenshots = page, root, screenshots
        self.notebook = page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Notebook")
        page.goto(f"{address}lab?token={token}")
        self._wait_for_app()

    def _wait_for_app(self):
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")

    def open(self, notebook, **parameters):
        """Open a copy of a file in notebooks/, with these parameters, or a list of cells' code."""
        if isinstance(notebook, list):
            content = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in notebook])
        else:
            content = nbformat.read(NOTEBOOKS / notebook, as_version=4)
            cell = next(cell for cell in content.cells if "parameters" in cell.metadata.get("tags", ()))
            plain = json.loads(json.dumps(parameters, default=str))
            cell.source += "".join(f"\n{name} = {value!r}" for name, value in plain.items())
        content.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3", "language": "python"}
        name = f"{len(list(self._root.glob('*.ipynb')))}.ipynb"
        nbformat.write(content, self._root / name)
        self._show(name)
        self.page.evaluate("panel.sessionContext.session.kernel.info")
        return self.notebook

    def _show(self, name):
        self.page.evaluate(
            """async path => {
                window.panel = await jupyterapp.commands.execute('docmanager:open', {path});
                await panel.revealed;
                await panel.sessionContext.ready;
                jupyterapp.shell.activateById(panel.id);
            }""",
            name,
        )
        expect(self.notebook).to_be_visible()

    def run_all(self, wait=True):
        """Run every cell. With wait=False, use the widgets of a cell that is still running, then call `finish`."""
        self.page.evaluate(
            """() => {
                window.ended = false;
                jupyterapp.commands.execute('notebook:run-all-cells').finally(() => window.ended = true);
            }"""
        )
        if wait:
            self.finish()

    def reload(self):
        """The same kernel, and the notebook as it was last saved."""
        path = self.page.evaluate("panel.context.path")
        self.page.evaluate("panel.model.dirty = false")
        self.page.reload()
        self._wait_for_app()
        self._show(path)

    def restart(self):
        """A new kernel, and no outputs."""
        self.page.evaluate(
            """async () => {
                await jupyterapp.commands.execute('notebook:clear-all-cell-outputs');
                await panel.sessionContext.restartKernel();
            }"""
        )

    def finish(self):
        """Wait for the last cell, and fail if any raised."""
        self.page.wait_for_function("window.ended")
        outputs = self.page.evaluate("panel.model.toJSON().cells.flatMap(cell => cell.outputs ?? [])")
        errors = [line for output in outputs for line in output.get("traceback", ())]
        assert not errors, "\n".join(errors)

    def button(self, name):
        return self.notebook.get_by_role("button", name=name)

    def screenshot(self, name, part=None):
        """Save the whole notebook, or the part that a locator finds, in the screenshots folder."""
        size, path = self.page.viewport_size, self._screenshots / f"{name}.png"
        height = self.notebook.locator(".jp-WindowedPanel-viewport").evaluate("element => element.scrollHeight")
        self.page.set_viewport_size(size | {"height": min(height + 200, 12_000)})
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        if part:
            part.scroll_into_view_if_needed()
        self.page.screenshot(path=path, clip=(part or self.notebook).bounding_box())
        self.page.set_viewport_size(size)
        return path

    def close_all(self):
        self.page.evaluate(
            """async () => {
                for (const panel of [...jupyterapp.shell.widgets('main')].filter(widget => widget.sessionContext)) {
                    await panel.sessionContext.shutdown();
                    panel.dispose();
                }
            }"""
        )
