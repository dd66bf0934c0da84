package backup

import "golang.org/x/sys/windows"

func diskOf(dir string) (Disk, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return Disk{}, err
	}
	var free, total uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	return Disk{Free: int64(free), Total: int64(total)}, err
}

// Windows cannot sync a folder that is opened in the ordinary way; NTFS journals its renames in order.
func syncDir(string) error { return nil }

// A new file inherits the rights of its folder.
func handOver(string, ...string) error { return nil }
