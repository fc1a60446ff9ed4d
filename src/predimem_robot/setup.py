from setuptools import find_packages, setup

setup(
    name="predimem_robot",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/predimem_robot"]),
        ("share/predimem_robot", ["package.xml"]),
    ],
)
