from setuptools import find_packages, setup

setup(
    name="predimem",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={
        "predimem": ["py.typed"],
        "predimem.evaluation.experiments": ["studies/*.yaml"],
        "predimem.planner": ["builtin/*"],
        "predimem.policy": ["builtin/*"],
        "predimem.training": ["recipes/*.yaml", "english/*.yaml"],
        "predimem.training.policy": ["recipes/*.yaml"],
        "predimem.viz.html_report": ["assets/*"],
        "predimem.data": ["tasks/*.yaml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/predimem"]),
        ("share/predimem", ["package.xml"]),
    ],
)
