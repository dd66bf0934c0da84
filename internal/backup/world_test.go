package backup_test

import (
	"bytes"
	"database/sql"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"orderhub/internal/backup"
	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hub"
	"orderhub/internal/hubtest"
)

// world is a hub with an app, and a store that takes every push.
type world struct {
	*hubtest.HQ
	app, shop *hubtest.Party
}

func start(t *testing.T, settings ...string) world {
	t.Helper()
	hq := hubtest.Start(t, settings...)
	return world{hq, hq.PushApp("mini"), hq.PushStore("riverside")}
}

func (w world) backUp() string {
	w.T.Helper()
	file := filepath.Join(w.T.TempDir(), "copy.db")
	hubtest.Check(w.T, backup.Take(w.T.Context(), w.Database(), file))
	return file
}

func (w world) restore(file string) (backup.Restored, error) {
	return backup.Restore(w.T.Context(), file, w.Database(), len(hub.Migrations))
}

// goBackTo stops the hub, restores a file, and starts the hub on it.
func (w world) goBackTo(file string) {
	w.T.Helper()
	w.Stop()
	hubtest.Must(w.restore(file))(w.T)
	w.Start()
}

// awaitQuiet waits until no event is left to send, but for those of frozen orders.
func (w world) awaitQuiet() {
	w.T.Helper()
	hubtest.Await(w.T, "all events to be settled", func() bool {
		status, waiting := w.Status(), 0
		for _, queue := range status.Queues {
			waiting += queue.Depth
		}
		for _, shop := range status.Stores {
			waiting += shop.Depth
		}
		return waiting == 0
	})
}

type released struct{ Released, Frozen int }

func (w world) release(body string) released {
	w.T.Helper()
	return hubtest.Must(client.Call[released](w.T.Context(), w.Admin, http.MethodPost, "/v1/restore/release", []byte(body)))(w.T)
}

func number(t *testing.T, file, query string) (n int64) {
	t.Helper()
	hubtest.Check(t, db.With(file, "mode=ro", func(conn *sql.DB) error { return conn.QueryRow(query).Scan(&n) }))
	return n
}

// spoil overwrites the first page of a table, in a database that nothing is writing.
func spoil(t *testing.T, file, table string) {
	t.Helper()
	size, page := number(t, file, "PRAGMA page_size"), number(t, file, "SELECT rootpage FROM sqlite_schema WHERE name = '"+table+"'")
	content := read(t, file)
	copy(content[(page-1)*size:], bytes.Repeat([]byte{0xa5}, int(size)))
	write(t, file, content)
}

func read(t *testing.T, file string) []byte {
	t.Helper()
	return hubtest.Must(os.ReadFile(file))(t)
}

func write(t *testing.T, file string, content []byte) {
	t.Helper()
	hubtest.Check(t, os.WriteFile(file, content, 0o600))
}

func names(dir string) (all []string) {
	entries, _ := os.ReadDir(dir) // a folder that is not there yet holds nothing
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}
