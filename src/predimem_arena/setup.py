from setuptools import find_packages, setup

setup(
    name="predimem_arena",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={"predimem_arena": ["py.typed", "tasks/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/predimem_arena"]),
        ("share/predimem_arena", ["package.xml"]),
    ],
    entry_points={
        "predimem.planners": ["oracle = predimem_arena.models:OracleSource"],
        "predimem.policies": ["skills = predimem_arena.models:SkillsSource"],
        "predimem.suites": [
            "default = predimem_arena.suite:ArenaSuite",
            "arena = predimem_arena.suite:ArenaSuite",
            "core = predimem_arena.suite:ArenaSuite",
            "twins = predimem_arena.suite:ArenaSuite",
            "shell-speeds = predimem_arena.suite:ArenaSuite",
            "variants = predimem_arena.suite:ArenaSuite",
            "marathon = predimem_arena.suite:ArenaSuite",
            "marathon-1 = predimem_arena.suite:ArenaSuite",
            "marathon-5 = predimem_arena.suite:ArenaSuite",
            "marathon-15 = predimem_arena.suite:ArenaSuite",
            "marathon-60 = predimem_arena.suite:ArenaSuite",
        ],
        "predimem.renderers": ["default = predimem_arena.generation.renderer:draw"],
    },
)
