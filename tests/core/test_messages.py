import pickle

import numpy as np
import pytest

from mlbalance import SMOTE, DataError, Dataset, MLBalanceWarning, read
from mlbalance.core.messages import Message, data_error, with_flags
from tests.support import cli, labels

HINT = Message("hint", "{name}: set {-k}, {--max-rows:9} or {--strategy:UG}", name="{a} --seed b")


def test_a_parameter_is_a_keyword_in_python_and_a_flag_in_a_shell():
    assert HINT == "{a} --seed b: set k_neighbors, max_rows=9 or strategy='UG'"
    assert with_flags(HINT) == "{a} --seed b: set -k, --max-rows 9 or --strategy UG"


def test_both_wordings_survive_a_place_and_a_trip_to_another_process():
    error = pickle.loads(pickle.dumps(data_error("{x}.arff", HINT, 3)))
    assert str(error) == f"{{x}}.arff, line 3: {HINT}"
    assert with_flags(error.args[0]) == f"{{x}}.arff, line 3: {with_flags(HINT)}"
    assert error.args[0].code == "hint"


def test_a_column_named_like_a_flag_keeps_its_name(tmp_path):
    Y = labels(*"aaaaaabbbc")
    data = Dataset(np.arange(10.0)[:, None], Y, ["a --seed b"])
    with pytest.raises(DataError, match="feature 'a --seed b' is infinite"):
        SMOTE().fit_resample(Dataset(data.X + np.inf, Y, data.feature_names))

    path = tmp_path / "in.csv"
    path.write_text("a --seed b,t\n" + "1.5,a\n" * 9 + "oops,b\n")
    with pytest.warns(MLBalanceWarning, match="column 'a --seed b' is not .* add column_type"):
        read(path, tags="t")
    cli("smote", path, "--tags=t", "--dry-run").refused("'a --seed b' is not", "add --column-type")
