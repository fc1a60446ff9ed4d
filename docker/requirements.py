"""Prints the dependencies in a pyproject.toml, without the ROS wheels: the images have the official packages."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path(sys.argv[1]).read_text("utf-8"))["project"]
names = [*project["dependencies"], *project["optional-dependencies"]["data"]]
print(*(name for name in names if not name.startswith("ros-")), sep="\n")
