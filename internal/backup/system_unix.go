//go:build unix

package backup

import (
	"errors"
	"os"
	"syscall"
)

func diskOf(dir string) (Disk, error) {
	var fs syscall.Statfs_t
	err := syscall.Statfs(dir, &fs)
	block := int64(fs.Bsize) //nolint:unconvert // its type differs by system
	return Disk{Free: int64(fs.Bavail) * block, Total: int64(fs.Blocks) * block}, err
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	// Some network file systems cannot sync a folder, and have no need to.
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// handOver gives files that root has made to the owner of their folder, who runs the hub.
func handOver(dir string, files ...string) error {
	info, err := os.Stat(dir)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	for _, file := range files {
		err = errors.Join(err, os.Lchown(file, int(owner.Uid), int(owner.Gid)))
	}
	return err
}
