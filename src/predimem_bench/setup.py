from setuptools import find_packages, setup

setup(
    name="predimem_bench",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={"predimem_bench.planner": ["*.json"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/predimem_bench"]),
        ("share/predimem_bench", ["package.xml"]),
    ],
)
