import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import mlbalance
from mlbalance.formats import arff as codec
from mlbalance.formats.arff import reader
from mlbalance.formats.arff.tokens import quote, tokenize, unquote
from mlbalance.formats.options import ReadOptions
from tests.formats.arff.awkward import awkward_file
from tests.strategies import seeds
from tests.support import CASES, cases, cli, dense


def saved(folder, content):
    path = Path(folder, "in.arff")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def texts(file):
    return file.records.texts(np.arange(len(file.data)))


def check_rows(path, made):
    """The file starts with the generated rows, under the generated names."""
    file = codec.read(str(path), ReadOptions())
    assert file.data.feature_names == [name for name, _ in made.features]
    assert file.data.label_names == made.label_names
    for at, row in enumerate(made.rows):
        assert file.data.Y[at].tolist() == [int(each) for each in row[-2:]]
        for column, (_, kind) in enumerate(made.features):
            found, value = dense(file.data.X)[at, column], row[column]
            if kind == "string":
                assert file.data.texts[column][at] == value
            elif value is None:
                assert np.isnan(found)
            else:
                assert found == (float(value) if kind == "numeric" else kind.index(value))
    return file


@given(st.text())
def test_any_text_is_one_token_that_reads_back(text):
    assert [unquote(token) for token in tokenize(quote(text))] == [text]


@given(seeds, st.sampled_from(["smote", "smote --strategy OG", "mlsmote", "mlsol", "lpros"]))
def test_awkward_files_survive_reading_and_writing(seed, method):
    made = awkward_file(seed)
    with tempfile.TemporaryDirectory() as folder:
        source, out = saved(folder, made.text), Path(folder, "out.arff")
        before = check_rows(source, made)
        report = cli(*method.split(), source, out, "--json").json
        after = check_rows(out, made)
        assert after.records.weights[: len(made.rows)] == before.records.weights
        assert {text[0] == "{" for text in texts(after)} == {before.records.sparse}
        assert cli("stats", out, "--json").measures == report["after"]


@st.composite
def damaged(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        start = len(content) - draw(st.integers(0, len(content)))  # mostly among the rows
        junk = st.binary(max_size=2) | st.text(",{} %'\"\\?\n\t.-+eE019x", max_size=3).map(
            str.encode
        )
        content = content[:start] + draw(junk) + content[start + draw(st.integers(0, 4)) :]
    return content


case_files = st.sampled_from([CASES / name / "data.arff" for name in cases(ok=True)])
originals = case_files.map(Path.read_bytes) | seeds.map(lambda s: awkward_file(s).text.encode())


@given(originals.flatmap(damaged))
def test_a_damaged_file_gives_our_error_or_a_readable_output(content):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.arff")
        ran = cli("smote", saved(folder, content), out, "--label-count=-2", "--json")
        if ran.status:
            ran.refused("in.arff")
            assert not out.exists()
        else:
            assert cli("stats", out, "--label-count=-2", "--json").measures == ran.json["after"]


@given(damaged((CASES / "xml-hierarchy/data.xml").read_bytes()))
def test_a_damaged_xml_gives_our_error_or_fitting_labels(content):
    with tempfile.TemporaryDirectory() as folder:
        xml = Path(folder, "labels.xml")
        xml.write_bytes(content)
        ran = cli("stats", CASES / "xml-hierarchy/data.arff", "--labels", xml, "--json")
        if ran.status:
            ran.refused("labels.xml")
        else:
            assert ran.json["instances"] == 10


def outcome(path):
    try:
        file = codec.read(str(path), ReadOptions(label_count=-2))
    except mlbalance.DataError as error:
        return str(error)
    return dense(file.data.X), file.data.Y, file.data.lines, texts(file), file.records.weights


def check_bulk_against_general(content):
    with tempfile.TemporaryDirectory() as folder:
        path = saved(folder, content)
        with mock.patch.object(reader.BodyParser, "_in_bulk", return_value=[]):
            general = outcome(path)
        with mock.patch.object(reader, "BLOCK_LINES", 5):
            np.testing.assert_equal(outcome(path), general)
        np.testing.assert_equal(outcome(path), general)


@given(originals | originals.flatmap(damaged))
def test_the_bulk_parser_agrees_with_the_general_one(content):
    check_bulk_against_general(content)


numbers = st.floats().map(repr) | st.decimals().map(str) | st.text("0123456789.-+eE_f", min_size=1)


@given(st.lists(numbers, min_size=1, max_size=4), st.sampled_from(["%s,1,0", "{0 %s,1 1}"]))
def test_they_agree_on_what_is_a_number_to_the_last_bit(texts, row):
    header = "@relation r\n@attribute x real\n@attribute a real\n@attribute b real\n@data\n"
    check_bulk_against_general(header + "\n".join(row % text for text in texts))


def test_one_quoted_value_or_comment_costs_only_its_own_line(tmp_path):
    header = "@relation 'r: -C -2'\n@attribute x {u,'v w'}\n@attribute a real\n@attribute b real"
    rows = ["u,1,0"] * 500
    lines = [header, "@data", *rows, "'v w',0,1", "% remark", *rows]
    parse = reader.RowParser.parse
    with mock.patch.object(reader.RowParser, "parse", autospec=True, side_effect=parse) as spy:
        assert len(mlbalance.read(saved(tmp_path, "\n".join(lines)))) == 1001
    assert [call.args[1] for call in spy.call_args_list] == ["", "'v w',0,1", "% remark"]
