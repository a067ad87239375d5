"""`wb.show`: the plots and panels that notebooks call. These names stay when the modules behind them move."""

# ruff: noqa: F401
import pandas as pd

from workbench.views.baseline import failing_outputs, heat_map, steady_and_flaky
from workbench.views.compare import lift_plot, lift_table, model_table
from workbench.views.compare import overview as comparison_overview
from workbench.views.logs import by_field as failures_by_field
from workbench.views.patterns import kept_edits, main_findings, ranking
from workbench.views.patterns import overview as failure_overview
from workbench.views.patterns import together as failing_together
from workbench.views.plots import counts, effect_plot, heat_plot, rate_plot
from workbench.views.progress_chart import search_plot
from workbench.views.rules import latest_audit, shaded_skill
from workbench.views.tables import table
from workbench.views.trends import across as failures_by
from workbench.views.trends import timeline
from workbench.widgets.dashboard import baseline as live_baseline
from workbench.widgets.dashboard import compare as live_compare
from workbench.widgets.dashboard import improve as live_improve
from workbench.widgets.dashboard import logs as live_logs
from workbench.widgets.dashboard import shorten as live_shorten
from workbench.widgets.explorer import explore
from workbench.widgets.rules_page import broken_rules, spot_check

pd.set_option("display.html.use_mathjax", False)  # or a frame would show "$5 and $10" as a formula
