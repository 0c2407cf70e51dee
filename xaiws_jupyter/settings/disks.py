"""Tells this machine's own disks from those that other machines may share."""

import functools
import os
import tempfile
from pathlib import Path

_LOCAL_KINDS = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "zfs", "f2fs", "jfs", "ecryptfs"),
    *("tmpfs", "ramfs", "overlay", "apfs", "hfs", "ufs", "ntfs", "ntfs3", "refs"),
}


def is_local(path: Path) -> bool:
    """Say whether processes can share memory through a file here. An unknown disk is not local."""
    import psutil

    real = Path(os.path.realpath(path))
    # Windows calls a network drive NTFS too, but lists it only among `all`.
    mounts = psutil.disk_partitions(all=psutil.POSIX)
    kinds = {Path(each.mountpoint): each.fstype.lower() for each in mounts}
    return (
        next((kinds[each] for each in (real, *real.parents) if each in kinds), "") in _LOCAL_KINDS
    )


@functools.cache
def local_temp_dir() -> Path:
    """Return the temporary folder, or a local one if a cluster has put that on the network."""
    usual = Path(tempfile.gettempdir())
    folders = usual, Path("/tmp"), Path("/dev/shm")
    return next((each for each in folders if os.access(each, os.W_OK) and is_local(each)), usual)
