from setuptools import find_packages, setup

setup(
    name="memory_bank_node",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/memory_bank_node"]),
        ("share/memory_bank_node", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["memory_bank = memory_bank_node.node:main"]},
)
