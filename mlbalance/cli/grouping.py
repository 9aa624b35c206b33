"""The options that say which rows are duplicates, and which must stay together."""

from mlbalance.cli.options import options_of, ruled_option
from mlbalance.data.text import TEXT_COLUMNS
from mlbalance.splitting.groups import Grouping

text_option = ruled_option(
    "--text", "text", TEXT_COLUMNS, "Compare this text whatever its case and spacing. Repeatable."
)
grouping_options = options_of(Grouping)
