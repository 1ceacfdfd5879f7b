"""A file's change time: the timestamp that every write updates and that copy tools do not preserve."""

import os
import sys

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _FILE_READ_ATTRIBUTES = 0x80
    _FILE_SHARE_ALL = 0x7
    _OPEN_EXISTING = 3
    _FILE_FLAG_BACKUP_SEMANTICS = 0x02000000  # Required to open a directory.
    _FILE_BASIC_INFO_CLASS = 0
    _INVALID_HANDLE = wintypes.HANDLE(-1).value
    _UNIX_EPOCH_FILETIME = 116_444_736_000_000_000

    class _FileBasicInfo(ctypes.Structure):
        _fields_ = (
            ("CreationTime", ctypes.c_int64),
            ("LastAccessTime", ctypes.c_int64),
            ("LastWriteTime", ctypes.c_int64),
            ("ChangeTime", ctypes.c_int64),
            ("FileAttributes", wintypes.DWORD),
        )

    _kernel32 = ctypes.WinDLL("kernel32")
    _kernel32.CreateFileW.restype = wintypes.HANDLE

    def get_change_time_ns(path: str | os.PathLike[str], file_stat: os.stat_result) -> int:
        """Return the NTFS change time of `path`, because `st_ctime` is the creation time on Windows."""
        info = _FileBasicInfo()
        handle = _kernel32.CreateFileW(
            os.fspath(path),
            _FILE_READ_ATTRIBUTES,
            _FILE_SHARE_ALL,
            None,
            _OPEN_EXISTING,
            _FILE_FLAG_BACKUP_SEMANTICS,
            None,
        )
        if handle != _INVALID_HANDLE:
            _kernel32.GetFileInformationByHandleEx(
                wintypes.HANDLE(handle), _FILE_BASIC_INFO_CLASS, ctypes.byref(info), ctypes.sizeof(info)
            )
            _kernel32.CloseHandle(wintypes.HANDLE(handle))
        # FAT file systems have no change time.
        return int(info.ChangeTime - _UNIX_EPOCH_FILETIME) * 100 if info.ChangeTime else file_stat.st_mtime_ns

else:

    def get_change_time_ns(path: str | os.PathLike[str], file_stat: os.stat_result) -> int:
        """Return the change time of `path`, whose stat result is `file_stat`."""
        return file_stat.st_ctime_ns
