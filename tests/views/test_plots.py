import pytest

import workbench as wb
from tests.support.gated import MARKUP
from tests.support.studies import make_study


def test_the_plots_of_a_search_draw_its_frames(tmp_path):
    run = make_study(tmp_path, strategy="stepwise").improve(progress=False)
    edits = run.edits.assign(replace=MARKUP)
    (axes,) = (figure := wb.show.effect_plot(edits, "replace", "status")).axes
    assert [line.get_xdata()[0] for line in axes.lines] == pytest.approx([100 / 3, 100 / 3, 0])
    ends = [end for bar in axes.collections for end in bar.get_segments()[0][:, 0]]
    assert ends == pytest.approx(list(100 * edits[["low", "high"]].to_numpy().ravel()))
    assert [text.get_text() for text in axes.texts] == ["kept", "kept"] and figure.png
    assert "The first 20 of 30" in wb.show.effect_plot(edits.iloc[[0] * 30], "number").axes[0].get_xlabel()
    assert not wb.show.effect_plot(edits[:0], "number").axes
    assert wb.show.search_plot(run.record).axes[0].lines[0].get_ydata()[[0, -1]] == pytest.approx([1 / 3, 1])
