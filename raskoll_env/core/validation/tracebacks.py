"""Location of the user's code in the traceback of an exception."""

import sysconfig
from pathlib import Path
from traceback import walk_tb

_OWN_PACKAGES = frozenset({"raskoll_env", "raskoll_agents", "raskoll_experiments"})
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_INSTALL_DIRECTORIES = frozenset({"site-packages", "dist-packages"})


def format_user_location(error: BaseException, *, skip_installed: bool = False) -> str | None:
    """Return `"FILE, line N"` for the innermost frame of the user's code in the traceback of `error`.

    Frames in Raskoll, the standard library and installed packages are skipped, except those of the first package that
    Raskoll called, which may be an installed agent. `skip_installed` skips those too. The result is `None` if no frame
    remains.
    """
    location = called_package = None
    for frame, line_number in walk_tb(error.__traceback__):
        package_name, filename = str(frame.f_globals.get("__name__")).partition(".")[0], frame.f_code.co_filename
        is_installed = not _INSTALL_DIRECTORIES.isdisjoint(Path(filename).parts)
        is_standard = not is_installed and (
            filename.startswith("<frozen") or Path(filename).is_relative_to(_STANDARD_LIBRARY)
        )
        if package_name not in _OWN_PACKAGES and not is_standard:
            called_package = called_package or package_name
            if (package_name == called_package and not skip_installed) or not is_installed:
                location = f"{filename}, line {line_number}"
    return location
