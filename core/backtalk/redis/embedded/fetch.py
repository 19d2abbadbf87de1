"""A script that installs conda-forge's Valkey into the folder that it is given, or prints why it cannot."""

import asyncio
import shutil
import sys
from pathlib import Path

from rattler import Client, Gateway, VirtualPackage, install, solve


async def fetch(prefix: Path) -> None:
    shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted fetch left.
    downloads = prefix / "downloads"
    client = Client(timeout=120)  # A bare client reads none of the user's credentials.
    packages = await solve(
        ["conda-forge"],
        ["valkey-server >=9,<10"],
        gateway=Gateway(cache_dir=downloads, client=client),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(
        packages, prefix, cache_dir=downloads, client=client, execute_link_scripts=False, show_progress=False
    )
    shutil.rmtree(downloads)


if __name__ == "__main__":
    try:
        asyncio.run(fetch(Path(sys.argv[1])))
    except Exception as error:  # Rattler's errors share no other base.
        sys.exit(str(error).partition("\n")[0])
