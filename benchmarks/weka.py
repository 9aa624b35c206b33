"""The real Weka as a classifier, from Debian's package or the jar that WEKA names."""

import os
import shlex
import sys
from pathlib import Path

ADAPTER = Path(__file__).parents[1] / "examples/WekaPerLabel.java"


def j48_command():
    jar = Path(os.environ.get("WEKA", "/usr/share/java/weka.jar"))
    if not jar.exists():
        sys.exit("Install Debian's weka and a JDK, or set WEKA to the path of weka.jar.")
    java = shlex.join(["java", "-cp", str(jar), str(ADAPTER)])
    return java + " {train} {test} {xml} weka.classifiers.trees.J48"
