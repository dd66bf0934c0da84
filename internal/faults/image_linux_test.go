package faults

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// From the kernel's include/uapi/linux/ext4.h.
const (
	ext4Shutdown   = 0x8004587d // EXT4_IOC_SHUTDOWN
	ext4NoLogFlush = 2          // EXT4_GOING_FLAGS_NOLOGFLUSH
)

// image is an ext4 file system in a file of the test's own.
type image struct{ file, dir string }

func mountImage(t *testing.T, size int64) (*image, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("mounting an image needs root")
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		return nil, err
	}
	m := &image{file: filepath.Join(home, "disk.img"), dir: filepath.Join(home, "disk")}
	if err := errors.Join(os.Mkdir(m.dir, 0o700), os.WriteFile(m.file, nil, 0o600), os.Truncate(m.file, size)); err != nil {
		return nil, err
	}
	if err := command("mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-N", "4096", "-E", "nodiscard,lazy_journal_init=1", m.file); err != nil {
		return nil, err
	}
	if err := m.mount(); err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		if err := unix.Unmount(m.dir, unix.MNT_DETACH); err != nil {
			t.Errorf("unmount %s: %v", m.dir, err)
		}
	})
	return m, nil
}

func (m *image) mount() error {
	return command("mount", "-t", "ext4", "-o", "loop,noinit_itable", m.file, m.dir)
}

// remount brings the file system back as a reboot does: with no cache, and its journal replayed.
func (m *image) remount() error {
	if err := unix.Unmount(m.dir, 0); err != nil {
		return fmt.Errorf("unmount %s: %w", m.dir, err)
	}
	return m.mount()
}

// cutPower stops the file system dead, and drops all that has not reached the device.
func (m *image) cutPower() error {
	dir, err := os.Open(m.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Were the image not mounted here, the call would stop the machine's own disk.
	var stat unix.Stat_t
	if err := unix.Fstat(int(dir.Fd()), &stat); err != nil {
		return err
	}
	backing, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/loop/backing_file", unix.Major(stat.Dev), unix.Minor(stat.Dev)))
	if err != nil || strings.TrimSpace(string(backing)) != m.file {
		return errors.Join(fmt.Errorf("%s is not the mount of %s", m.dir, m.file), err)
	}
	return unix.IoctlSetPointerInt(int(dir.Fd()), ext4Shutdown, ext4NoLogFlush)
}
