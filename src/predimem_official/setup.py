from setuptools import find_packages, setup

setup(
    name="predimem_official",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={"predimem_official": ["py.typed", "builtin/*/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/predimem_official"]),
        ("share/predimem_official", ["package.xml"]),
    ],
    entry_points={
        "predimem.planners": [
            "builtin-panda = predimem_official.shipped:PandaPlannerSource",
            "oracle-panda = predimem_official.expert.models:OracleSource",
        ],
        "predimem.policies": [
            "builtin-panda = predimem_official.shipped:PandaPolicySource",
            "skills-panda = predimem_official.expert.models:SkillsSource",
        ],
        "predimem.suites": ["official = predimem_official.suite:OfficialSuite"],
        "predimem.renderers": ["official = predimem_official.generation.renderer:draw"],
    },
)
