from setuptools import find_packages, setup

setup(
    name="predimem_cli",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/predimem_cli"]),
        ("share/predimem_cli", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["predimem=predimem_cli.main:main"]},
)
