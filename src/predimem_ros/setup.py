from setuptools import find_packages, setup

setup(
    name="predimem_ros",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={"": ["*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/predimem_ros"]),
        ("share/predimem_ros", ["package.xml"]),
    ],
)
