"""docs/warnings.md lists exactly the warning codes that the source has."""

import ast
import re

from tests.support import ROOT

# Messages that are not raised on the spot, and yet are no warnings.
ERRORS = """label_count label_not_found label_options label_value no_format no_header no_labels
no_such_column no_target_rows not_label_xml ragged_row tag_separator wrong_encoding
makes_features error lists_ambiguous stale_label_count repeated_id ids header_shifted no_tags
no_group_value which_scores training_scores no_parts other_rows parts_tied group_in_two_parts"""
FACTS = """hint large_growth new_rows search targets teacher columns_ignored features_rescaled
text_ignored text_used uneven_folds values_filled compared_by leaked_rows duplicates_grouped
as_text spared many_copies empty_halves ancestors_raised unknown_cells baselines_left_out"""


def codes(node, function=None):
    if isinstance(node, ast.Raise):
        return
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "Message":
        if isinstance(code := node.args[0], ast.Constant):
            yield code.value
        else:  # the function chooses among codes that it spells out
            yield from re.findall(r"'([a-z]+(?:_[a-z]+)+)'", ast.unparse(function))
    for child in ast.iter_child_nodes(node):
        yield from codes(child, node if isinstance(node, ast.FunctionDef) else function)


def test_every_warning_is_listed_and_no_other():
    sources = [ast.parse(path.read_bytes()) for path in (ROOT / "mlbalance").rglob("*.py")]
    found = {code for source in sources for code in codes(source)}
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/warnings.md").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(found - {*ERRORS.split(), *FACTS.split()})
