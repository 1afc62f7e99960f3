import base64
import io

from bs4 import BeautifulSoup
from PIL import Image

from teamwire import teamsim
from teamwire.console.main import run

MARKUP = "<script>alert(1)</script>"


def test_a_result_shows_its_commands_tables_and_its_picture(tmp_path, capsys):
    (file := tmp_path / "s.toml").write_text(f'[[event]]\nstep = 5\nlabel = "{MARKUP}"')
    options = f"--members 50 --steps 20 --backend inline --scenario {file}"
    assert run(["team", *options.split(), "--plot", str(tmp_path / "plot.png")]) == 0
    printed = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    result = teamsim.simulate(members=50, steps=20, backend="inline", scenario=file)
    shown = BeautifulSoup(result._repr_html_(), "html.parser")
    rows = [" ".join(row.get_text(" ").split()) for row in shown.find_all("tr")]
    assert len(rows) > 20 and set(rows) <= set(printed)
    assert f"5 {MARKUP}" in rows and not shown.find("script")
    picture = base64.b64decode(shown.img["src"].partition(",")[2])
    assert Image.open(io.BytesIO(picture)).tobytes() == Image.open(tmp_path / "plot.png").tobytes()
