"""The commands that follow a run which another process is writing."""

import threading
from contextlib import suppress
from pathlib import Path

import click

from workbench.cli.common import Outcome, command


@command
@click.argument("name")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1. [default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def watch(name: str, port: int, no_browser: bool, runs_dir: Path | None) -> Outcome:
    """Show a run's live dashboard in a browser, until Ctrl-C."""
    import webbrowser

    from workbench.store.journal import existing_run_folder
    from workbench.widgets.watch import WatchServer

    with WatchServer(existing_run_folder(runs_dir, name), port) as server, suppress(KeyboardInterrupt):
        click.echo(f"Watching {name} at {server.url}\nCtrl-C ends the watch, and leaves the run alone.", err=True)
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()  # a text browser blocks
        server.serve_forever()
    return Outcome({"run": name, "url": server.url}, "The watch has ended.")


@command
@click.argument("name")
def stop(name: str, runs_dir: Path | None) -> Outcome:
    """Stop a run that another process is writing. It keeps its best so far, and can resume."""
    from workbench.store.journal import existing_run_folder, request_stop

    running = request_stop(existing_run_folder(runs_dir, name))
    return Outcome({"run": name, "stopping": running}, f"Run {name} is {'stopping' if running else 'not running'}.")
