"""The options of `apptainer exec`, for a run and for the line in the report alike."""

import re
from pathlib import PurePosixPath

# Apptainer sets variables through a shell script, so no other name can be set.
VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
NO_USER_PACKAGES = {"PYTHONNOUSERSITE": "1"}


def exec_options(program: str, volumes: list[str], with_gpus: bool, otherwise_in: str = "/") -> list[str]:
    options = [
        "--cleanenv",
        "--no-eval",  # or `$(...)` in a variable's value would be run
        "--no-privs",  # root gets what any user gets, and can then start where it lacks a capability
        *(["--nv"] if with_gpus else []),
        # An image's WORKDIR is ignored, and llama.cpp's image finds its libraries in the working folder.
        "--pwd",
        str(PurePosixPath(program).parent) if program.startswith("/") else otherwise_in,
    ]
    # They are mounted in order, and a folder would hide what was mounted inside it before.
    for volume in sorted(volumes, key=lambda volume: len(PurePosixPath(volume.split(":")[1]).parts)):
        options += ["--mount", _mount(volume)]
    return options


def _mount(volume: str) -> str:
    """A line of CSV. `--bind` would split a path at its commas."""
    source, place, *modes = volume.split(":")
    fields = ["type=bind", f"source={source}", f"destination={place}"]
    if modes and "ro" in modes[-1].split(","):
        fields.append("ro")
    return ",".join(
        '"' + one.replace('"', '""') + '"' if re.search('[,"\r\n]', one) else one for one in fields
    )
