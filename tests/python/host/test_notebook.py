import re
from xml.etree import ElementTree

import kernfit as kf


def parse(launch):
    return ElementTree.fromstring(f"<div>{launch._repr_html_()}</div>")


def test_plots_mark_the_launch_on_each_curve():
    launch = kf.explain(kf.Kernel(regs=65), "rtx-3090", block=256, dynamic_smem=40960)
    plots = parse(launch).findall(".//svg")
    assert [plot.findtext("circle/title") for plot in plots] == [
        f"this launch: {amount}, 16 warps" for amount in (256, 65, 40960)
    ]
    for plot in plots:
        steps = plot.findall("path")[-1].get("d")
        assert plot.find("circle").get("cy") in re.findall(r"[ V]([\d.]+)", steps)


def test_refused_launches_are_plotted_and_names_stay_text():
    kernel = kf.Kernel(regs=200, name="<b>f<int>&</b>")
    page = parse(kf.explain(kernel, "sm_50", block=(2**20, 2**20), dynamic_smem=2**30))
    assert kernel.name in page.findtext("pre")
    assert len(page.findall(".//circle")) == 3
