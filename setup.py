"""Hand the metadata in settings.ini to setuptools."""

from configparser import ConfigParser

from setuptools import find_namespace_packages, setup

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]

setup(
    version=settings["version"],
    description=settings["description"],
    author=settings["author"],
    license=settings["license"],
    keywords=settings["keywords"].split(),
    python_requires=">=" + settings["min_python"],
    install_requires=settings["requirements"].split(),
    extras_require={extra: settings[f"{extra}_requirements"].split() for extra in ("dask", "peers", "dev")},
    entry_points={
        "console_scripts": settings["console_scripts"].split(),
        "nbdev": ["dyn_regclust=dyn_regclust._modidx:d"],
    },
    packages=find_namespace_packages(include=["dyn_regclust*"]),
    include_package_data=True,
)
