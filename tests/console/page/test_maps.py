"""Maps on the page, in a real browser."""

import pytest

from benchmarks.browser import serving, wait_for_step, wait_until_ready
from benchmarks.maps import movingai_text, scattered

pytestmark = pytest.mark.browser
# The share of each quarter of the first field that is painted solid, from the top left.
SOLID = """() => {
  const canvas = document.querySelector("canvas.field");
  const [width, height] = [canvas.width >> 1, canvas.height >> 1];
  return [[0, 0], [width, 0], [0, height], [width, height]].map((corner) => {
    const { data } = canvas.getContext("2d").getImageData(...corner, width, height);
    return data.filter((value, at) => at % 4 == 3 && value > 230).length / (width * height);
  });
}"""


def test_a_large_map_is_drawn_the_right_way_up_in_every_frame(visit, tmp_path):
    walls = scattered(1024, 0.05)[:768]
    walls[:384, :512] = True
    (tmp_path / "large.map").write_text(movingai_text(walls))
    with serving("ui", "--backend", "inline", "--set", "map=large.map", folder=tmp_path) as server:
        page = visit(server.url + "observation")
        wait_until_ready(page)
        page.locator(".play").click()
        wait_for_step(page, 20)
        walled, *others = page.evaluate(SOLID)
        assert walled > 0.97 and max(others) < 0.2
        box = page.locator("canvas.field").first.bounding_box()
        assert box["width"] / box["height"] == pytest.approx(4 / 3, abs=0.02)
