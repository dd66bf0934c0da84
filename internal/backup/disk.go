package backup

import (
	"context"
	"fmt"

	"orderhub/alert"
	"orderhub/internal/db"
)

const maxReserve = 2 << 30

// Disk is the room on a file system, in bytes.
type Disk struct {
	Free  int64 `json:"free_bytes"`
	Total int64 `json:"total_bytes"`
}

// reserve is the room that is kept for orders: no backup takes it, and its use raises an alert.
func (d Disk) reserve() int64 { return min(d.Total/10, maxReserve) }

// spare is the room that a backup may take.
func (d Disk) spare() int64 { return d.Free - d.reserve() }

// Low reports whether the disk is nearly full.
func (d Disk) Low() bool { return d.spare() < 0 }

// Size writes a number of bytes for a person.
func Size(bytes int64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

func needRoom(dir string, size int64) error {
	disk, err := diskOf(dir)
	if err != nil {
		return fmt.Errorf("folder %s: %w", dir, err)
	}
	if size > disk.spare() {
		return fmt.Errorf("no room in %s: %s is free, the copy takes up to %s, and %s is to stay free",
			dir, Size(disk.Free), Size(size), Size(disk.reserve()))
	}
	return nil
}

// watchDisk clears its alert only well above the mark, so that a disk that hovers there rings once.
func (s *Service) watchDisk(ctx context.Context) error {
	disk, err := diskOf(s.config.DataDir)
	if err != nil {
		return err
	}
	switch open := s.alerts.IsOpen(alert.DiskLow, ""); {
	case !open && disk.Low():
		return s.raise(ctx, alert.DiskLow, Size(disk.Free)+" / "+Size(disk.Total))
	case open && disk.spare() > disk.reserve()/4:
		return s.clear(ctx, alert.DiskLow)
	}
	return nil
}

func (s *Service) raise(ctx context.Context, cause alert.Cause, detail string) error {
	return <-s.db.Submit(ctx, func(tx *db.Tx) error { return s.alerts.Raise(tx, alert.Fault{Cause: cause, Detail: detail}) })
}

func (s *Service) clear(ctx context.Context, cause alert.Cause) error {
	if !s.alerts.IsOpen(cause, "") {
		return nil
	}
	return <-s.db.Submit(ctx, func(tx *db.Tx) error { return s.alerts.Clear(tx, cause, "") })
}
