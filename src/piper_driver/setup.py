from setuptools import find_packages, setup

setup(
    name="piper_driver",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/piper_driver"]),
        ("share/piper_driver", ["package.xml"]),
    ],
    entry_points={"predimem.robot_models": ["piper = piper_driver.model:PiperModel"]},
)
