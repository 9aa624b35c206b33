import sys
import xml.etree.ElementTree as ElementTree

from tests.support import arff_file, cli


def texts(path):
    return {element.text for element in ElementTree.parse(path).iterfind(".//{*}text")}


def test_the_plot_shows_each_count_before_and_after(folder):
    report = cli("smote", "in.arff", "out.arff", "--plot", "counts.svg", "--json").json
    for label in report["before"]["labels"] + report["after"]["labels"]:
        assert {label["name"], f"{label['count']:,}"} <= texts("counts.svg")


def test_the_same_run_draws_the_same_bytes(folder):
    for kind, start in [("png", b"\x89PNG"), ("svg", b"<?xml")]:
        paths = [folder / f"{name}.{kind}" for name in "ab"]
        for path in paths:
            cli("stats", "in.arff", "--plot", path)
        assert paths[0].read_bytes() == paths[1].read_bytes()
        assert paths[0].read_bytes().startswith(start)


def test_names_stay_text_among_few_labels_or_many(tmp_path):
    for more in (0, 370):
        names = [r"$\nonsense$<&>雪", *(f"tag{at}" for at in range(more))]
        attributes = ["x real", *(f"{name} {{0,1}}" for name in names)]
        path = arff_file(tmp_path, attributes, ["{1 1}"], f"'r: -C -{len(names) + 2}'")
        assert cli("stats", path, "--plot", tmp_path / "counts.svg").status == 0
        assert names[0] in texts(tmp_path / "counts.svg")


def test_without_matplotlib_it_says_how_to_install_it(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    cli("smote", "in.arff", "out.arff", "--plot", "counts.png").refused("pip install", "[plot]")
    assert not (folder / "out.arff").exists()
