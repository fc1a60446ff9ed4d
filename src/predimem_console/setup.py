from setuptools import find_packages, setup

setup(
    name="predimem_console",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={"predimem_console": ["static/*", "*.xml", "*.rviz"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/predimem_console"]),
        ("share/predimem_console", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["console = predimem_console.node:main"]},
)
