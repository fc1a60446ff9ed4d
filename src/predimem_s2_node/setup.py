from setuptools import find_packages, setup

setup(
    name="predimem_s2_node",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/predimem_s2_node"]),
        ("share/predimem_s2_node", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["predimem_s2 = predimem_s2_node.node:main"]},
)
