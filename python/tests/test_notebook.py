"""What Jupyter shows, and the examples."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import nbclient
import nbformat
import pytest

import oddsmith
from support import COIN, RETRANSMIT, ROOT, command


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.texts, self.images = [], [], []
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "img":
            self.images.append(base64.b64decode(dict(attributes)["src"].split(",")[1]).decode())

    def handle_data(self, text):
        self.texts.append(text)


def test_a_result_shows_the_command_lines_table_and_plot(tmp_path):
    sweep = oddsmith.load(RETRANSMIT).sweep({"delivery": [0.2, 0.8]}, properties="heard", seed=1)
    plots = ["--plot", tmp_path / "plot.svg", "--plot", tmp_path / "plot.png"]
    printed = command("sweep", RETRANSMIT, "--vary", "delivery=0.2,0.8", "--property", "heard", "--seed", 1, *plots)
    table, page = printed.stdout.split("\n\n")[0], Page(sweep)
    assert repr(sweep).startswith(table)
    assert "|".join(re.split(r"\n|  +", table)) in "|".join(page.texts)
    assert page.images == [sweep.plot()._repr_svg_()] == [(tmp_path / "plot.svg").read_text()]
    sweep.plot().save(tmp_path / "saved.png")
    assert (tmp_path / "saved.png").read_bytes() == (tmp_path / "plot.png").read_bytes()


def test_every_kind_of_result_has_a_table_and_a_plot():
    model = oddsmith.load(RETRANSMIT)
    solution = model.solve({"delivery": (0, 1)}, properties="mostly", width=0.2, seed=1)
    for result in (model.check(), model.simulate(), solution, model.compare(b={"delivery": 0.5})):
        page = Page(result)
        assert "table" in page.tags
        assert ElementTree.fromstring(page.images[0]).tag.endswith("svg")
    assert "Counterexample to released" in Page(oddsmith.load(ROOT / "scenarios/railway_points.odds").check()).texts


def test_a_long_table_is_cut():
    assert Page(oddsmith.loads(COIN).sweep({"p": "0..1:0.001"}, samples=1)).tags.count("tr") == 62


def test_users_text_stays_text():
    formula = "P=? [ heads ] // <script>alert(1)</script><b>"
    page = Page(oddsmith.loads(COIN).check(formulas=formula))
    assert formula in page.texts
    assert not {"script", "b"} & set(page.tags)
    assert not any(node.tag.endswith("script") for node in ElementTree.fromstring(page.images[0]).iter())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_example_gives_what_it_shows():
    def tables(notebook):
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        texts = [output.data["text/plain"] for output in outputs if output.output_type == "execute_result"]
        return [re.sub(r"[\d.]+ s, seed", "", text) for text in texts if " seed " in text]

    folder = ROOT / "python/examples"
    stored, fresh = (nbformat.read(folder / "delivery.ipynb", as_version=4) for _ in range(2))
    nbclient.execute(fresh, cwd=str(folder), timeout=600)
    assert tables(fresh) == tables(stored) != []


def test_the_examples_of_the_python_page_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), flags=re.DOTALL):
        exec(example, names)  # noqa: S102
    assert list(names["frame"]["delivery"].unique()) == [1, 0.95]
