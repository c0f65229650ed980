"""What a wheel on an index says of itself."""

from pathlib import Path

from planner.artifacts.package import WheelPackage, read_open_package
from planner.errors import Failure, InputError
from planner.model.locations import folder_of, is_http
from planner.remote.ranges import open_url
from planner.remote.site import Site, shown


def read_wheel(site: Site, filename: str, url: str) -> WheelPackage:
    """Little more than its metadata is fetched. A web page may not lead to a file of this machine."""
    path = None if is_http(site.url) else folder_of(url, Path())
    try:
        with path.open("rb") if path else open_url(site, url) as file:
            package = read_open_package(filename, file)
    except (InputError, OSError) as error:
        raise Failure(f"{shown(url)} is listed, but cannot be read: {error}") from None
    assert isinstance(package, WheelPackage)
    return package
