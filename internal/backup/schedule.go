package backup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orderhub/alert"
)

const (
	stamp      = "20060102T150405Z"
	nameLayout = "orderhub-" + stamp + ".db"
	retryAfter = 10 * time.Minute
)

// scheduled is a backup in the backup folder. Its name is the only record of it,
// so the schedule outlasts restarts and restores, and follows what is really there.
type scheduled struct {
	path string
	at   time.Time
}

// list returns the scheduled backups, newest first. One that is dated after now
// was taken before the clock was put back, so it goes last.
func list(dir string, now time.Time) []scheduled {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read fails the next backup, which is then due
	var past, ahead []scheduled
	for _, entry := range slices.Backward(entries) {
		at, err := time.Parse(nameLayout, entry.Name())
		switch b := (scheduled{filepath.Join(dir, entry.Name()), at}); {
		case err != nil:
		case at.After(now):
			ahead = append(ahead, b)
		default:
			past = append(past, b)
		}
	}
	return append(past, ahead...)
}

func (s *Service) takeIfDue(ctx context.Context) error {
	settings, now := s.config.Backup, time.Now()
	if settings.Every == 0 {
		return s.clear(ctx, alert.BackupFailed)
	}
	if failed := s.failure.Load(); failed != nil && now.Sub(failed.at) < min(settings.Every, retryAfter) {
		if s.alerts.IsOpen(alert.BackupFailed, "") {
			return nil
		}
		return s.raise(ctx, alert.BackupFailed, failed.err.Error()) // the database could not take it at the time
	}
	all := list(settings.Dir, now)
	if len(all) > 0 && !all[0].at.After(now) && now.Sub(all[0].at) < settings.Every {
		s.failure.Store(nil)
		return s.clear(ctx, alert.BackupFailed)
	}

	file := filepath.Join(settings.Dir, now.UTC().Format(nameLayout))
	if err := s.take(ctx, file, all); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err = Explain(err, s.config)
		s.failure.Store(&failure{time.Now(), err})
		s.log.Error("the backup failed", "error", err)
		return s.raise(ctx, alert.BackupFailed, err.Error())
	}
	s.failure.Store(nil)
	s.log.Info("backed up", "file", file, "size", Size(fileSize(file)), "took", time.Since(now).Round(time.Millisecond))
	return s.clear(ctx, alert.BackupFailed)
}

// take adds a backup to the earlier ones, and deletes those that are then too many.
func (s *Service) take(ctx context.Context, file string, earlier []scheduled) error {
	dir := filepath.Dir(file)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := removeDrafts(dir); err != nil {
		return err
	}
	disk, err := diskOf(dir)
	if err != nil {
		return err
	}
	kept := fitting(earlier, sizeOf(s.db.Path())-disk.spare())
	if len(kept) < len(earlier) {
		s.log.Warn("deleting old backups to make room for a new one", "deleted", len(earlier)-len(kept), "dir", dir)
	}
	if err := remove(earlier[len(kept):]); err != nil {
		return err
	}
	if err := Take(ctx, s.db.Path(), file); err != nil {
		return err
	}
	return remove(kept[min(len(kept), s.config.Backup.Keep-1):])
}

// fitting returns the backups that can stay if so many bytes must be freed. The newest
// always stays, and so do all where giving up the others would not be enough.
func fitting(all []scheduled, lacking int64) []scheduled {
	n := len(all)
	for ; lacking > 0 && n > 1; n-- {
		lacking -= fileSize(all[n-1].path)
	}
	if lacking > 0 {
		return all
	}
	return all[:n]
}

func remove(backups []scheduled) (err error) {
	for _, b := range backups {
		err = errors.Join(err, os.Remove(b.path))
	}
	return err
}

// removeDrafts deletes what a crash in the middle of a scheduled backup has left.
func removeDrafts(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if _, notOurs := time.Parse(nameLayout, name[:min(len(name), len(nameLayout))]); notOurs == nil && strings.Contains(name, partial) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}
