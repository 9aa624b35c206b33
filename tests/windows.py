"""`make test-windows`: run examples under Wine and here, and compare every file that they write."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import distributions

from tests.support import ROOT, SAMPLES, snapshot

HOME = ROOT / "build/windows"
PYTHON, PACKAGES = HOME / "python", HOME / "python/Lib/site-packages"
WINE = os.environ | {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "ucrtbase=n,b",  # Wine's own lacks functions that NumPy calls
    "PYTHONPATH": f"Z:{ROOT}",
}
BEYOND_THE_README = [
    "evaluate --jobs 2 --folds 3 --export scores.tex sample_data/photos.arff",
    "split --folds 2 --method mlros sample_data/photos.arff folds",
    "split --method mlros sample_data/photos.arff folds --extend folds",
    "convert --tags topics sample_data/reviews.csv reviews.parquet",
    "suspects --tags tags --text text --top 5 sample_data/questions.csv",
    "convert --label-columns 'label*' 'label s.csv' tagged.arff",
]
# As Excel does, this keeps others from writing to a file while it is open.
WHILE_OPEN = """
import _winapi, subprocess, sys
_winapi.CreateFile("tagged.arff", _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0)
command = "-m mlbalance mlros sample_data/photos.arff tagged.arff"
subprocess.run([sys.executable, *command.split()])
"""


def install():
    """The same versions of the libraries as here, so that only the system differs."""
    if (HOME / "installed").exists():
        return
    shutil.rmtree(HOME, ignore_errors=True)
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    conda = f"micromamba create -y -q --platform win-64 -c conda-forge python={version} -p"
    subprocess.run([*conda.split(), PYTHON], check=True)
    for module in PYTHON.glob("DLLs/_wmi.pyd"):  # which hangs under Wine
        module.unlink()
    pins = (f"{each.name}=={each.version}\n" for each in distributions())
    (HOME / "versions.txt").write_text("".join(pins))
    pip = f"-m pip install -q --platform win_amd64 --python-version {version} --only-binary :all:"
    places = ["--target", PACKAGES, "--constraint", HOME / "versions.txt"]
    # pip does not see that click and Arrow need two more packages on Windows.
    wanted = [f"{ROOT}[eval]", "colorama", "tzdata"]
    subprocess.run([sys.executable, *pip.split(), *places, *wanted], check=True)
    shutil.rmtree(PACKAGES / "mlbalance")  # the checkout's own is tested
    under_wine(["winecfg", "/v", "win10"], HOME)
    (HOME / "installed").touch()


def under_wine(words, folder):
    pipes = {"input": "", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["wine", *words], cwd=folder, env=WINE, errors="replace", **pipes)


def new_folder(name):
    shutil.rmtree(folder := HOME / name, ignore_errors=True)
    shutil.copytree(SAMPLES, folder / "sample_data")
    (folder / "label s.csv").write_text("x,label a,label b\n0.5,1,0\n1.5,1,1\n")
    return folder


def comparable(path, content):
    """Tuned thresholds go through exp and log, whose last digit depends on the system."""
    if path.name != "t.json":
        return content
    return json.loads(content, parse_float=lambda number: f"{float(number):.12g}")


def faults():
    here, there, python = new_folder("here"), new_folder("there"), PYTHON / "python.exe"
    examples = re.findall("^mlbalance (.*)", (ROOT / "README.md").read_text("utf-8"), re.M)
    for command in [*examples, *BEYOND_THE_README]:
        print(f"mlbalance {command}", flush=True)
        words = ["-m", "mlbalance", *shlex.split(command, comments=True)]
        subprocess.run([sys.executable, *words], cwd=here, check=True, capture_output=True)
        if (ran := under_wine([python, *words], there)).returncode:
            yield f"{command} failed:\n{ran.stdout}"
    ours, theirs = (
        {
            path.relative_to(folder): comparable(path, content)
            for path, content in snapshot(folder).items()
        }
        for folder in (here, there)
    )
    yield from (f"{name} differs" for name in ours | theirs if ours.get(name) != theirs.get(name))
    print(f"Compared {len(ours)} files.")

    advice = under_wine([python, "-m", "mlbalance", "stats", "label s.csv"], there).stdout
    suggested = advice.partition("run: ")[2].strip()
    (there / "suggested.bat").write_text(f'"Z:{python}" -m {suggested}\n')
    if "MeanIR" not in under_wine(["cmd", "/c", "suggested.bat"], there).stdout:
        yield f"cmd cannot run the command that is suggested in: {advice}"
    said = under_wine([python, "-c", WHILE_OPEN], there).stdout
    if "open in another program" not in said:
        yield f"an output that is open elsewhere got: {said}"


if __name__ == "__main__":
    install()
    sys.exit("\n".join(faults()) or None)
