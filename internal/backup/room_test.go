package backup

import (
	"os"
	"path/filepath"
	"testing"
)

func TestATenthOfADiskIsKeptFreeUpToTwoGiB(t *testing.T) {
	t.Parallel()
	const gib = 1 << 30
	for disk, low := range map[Disk]bool{
		{Free: gib, Total: 10 * gib}: false, {Free: gib - 1, Total: 10 * gib}: true,
		{Free: 2 * gib, Total: 900 * gib}: false, {Free: 2*gib - 1, Total: 900 * gib}: true,
	} {
		if disk.Low() != low {
			t.Errorf("%+v: low is %t", disk, !low)
		}
	}
}

func TestOldBackupsMakeRoomOnlyWhereThatIsEnough(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "ten bytes")
	if err := os.WriteFile(file, make([]byte, 10), 0o600); err != nil {
		t.Fatal(err)
	}
	three := []scheduled{{path: file}, {path: file}, {path: file}}
	for lacking, want := range map[int64]int{-5: 3, 0: 3, 1: 2, 10: 2, 11: 1, 20: 1, 21: 3} {
		if got := len(fitting(three, lacking)); got != want {
			t.Errorf("lacking %d bytes, %d backups stay, want %d", lacking, got, want)
		}
	}
}
