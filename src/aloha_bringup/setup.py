from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="aloha_bringup",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={"aloha_bringup.profiles": ["*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/aloha_bringup"]),
        ("share/aloha_bringup", ["package.xml"]),
        ("share/aloha_bringup/launch", [str(path) for path in Path("launch").glob("*.launch.py")]),
        ("share/aloha_bringup/urdf", ["urdf/cobot_magic.urdf"]),
        ("share/aloha_bringup/config", ["config/controllers.yaml"]),
    ],
    entry_points={
        "console_scripts": [
            "base_watchdog = aloha_bringup.base:main",
            "driver = aloha_bringup.driver:main",
            "link = predimem_robot.link.node:main",
            "motion = predimem_robot.motion:main",
            "observation = predimem_robot.observation:main",
        ]
    },
)
