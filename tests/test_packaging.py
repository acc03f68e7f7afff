"""What `pip install` brings: the wheel's files, and the libraries that it names."""

import ast
import re
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PACKAGES = [ROOT / "shared" / "hotwash", *ROOT.glob("services/hotwash_*")]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LOADED_BY_NAME = {"httptools", "plotly", "psycopg", "python-multipart", "uvloop"}
"""Pages load Plotly's script, and uvicorn, SQLAlchemy and Starlette import the others."""
FOR_TYPES_ONLY = {"pandas"}


def requirements(lines):
    """Those that hold on this machine, by name."""
    parsed = map(Requirement, lines)
    return {canonicalize_name(r.name): r for r in parsed if not r.marker or r.marker.evaluate()}


def imported_libraries():
    modules = set()
    for file in (file for package in PACKAGES for file in package.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    ours = {package.name for package in PACKAGES}
    outside = {module.partition(".")[0] for module in modules} - ours - sys.stdlib_module_names
    libraries = packages_distributions()
    return {canonicalize_name(libraries[name][0]) for name in outside}


def test_the_wheel_holds_every_source_template_and_migration_and_nothing_else(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {
        str(file.relative_to(package.parent))
        for package in PACKAGES
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    others = {name for name in packed if Path(name).suffix not in (".py", ".html", ".css", ".js")}
    assert others == {"hotwash/py.typed", "hotwash/store/migrations/script.py.mako"}


def test_the_declared_dependencies_are_what_the_source_imports():
    declared = set(requirements(PROJECT["dependencies"]))
    assert declared == (imported_libraries() - FOR_TYPES_ONLY) | LOADED_BY_NAME


def test_each_dependency_starts_at_the_minor_version_that_is_pinned_and_tested():
    lists = (ROOT / "requirements" / name for name in ("base.txt", "torch.txt"))
    pins = requirements(line for file in lists for line in file.read_text().splitlines())
    for name, declared in requirements(PROJECT["dependencies"]).items():
        [pin] = pins[name].specifier
        assert pin.version in declared.specifier, name
        [lowest] = (bound.version for bound in declared.specifier if bound.operator == ">=")
        assert Version(lowest).release[:2] == Version(pin.version).release[:2], name


def test_the_package_and_the_image_name_the_python_that_the_pins_are_for():
    version = (ROOT / ".python-version").read_text().strip()
    assert PROJECT["requires-python"] == f">={version}"
    classified = re.findall(r"Python :: (\d\.\d+)", "\n".join(PROJECT["classifiers"]))
    assert classified == [version]
    dockerfile = (ROOT / "deploy" / "Dockerfile").read_text()
    assert re.findall(r"FROM python:(\d\.\d+)", dockerfile) == [version]
