package hub

import (
	"database/sql"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
	"orderhub/order/intake"
	"orderhub/store"
	"orderhub/web/admin/account"
	"orderhub/web/screen"
)

// Migrations are the schema's versions. Once a version is released, its script
// never changes: a change is a further script.
var Migrations = []string{
	strings.Join([]string{
		outbox.Schema,
		party.Schema,
		order.Schema,
		intake.Schema,
		store.Schema,
		alert.Schema,
		screen.Schema,
		account.Schema,
	}, "\n"),
}

// DatabasePath is where a data folder's database lies.
func DatabasePath(dataDir string) string { return filepath.Join(dataDir, "orderhub.db") }

// OpenDatabase opens a data folder's database, and takes no lock on the folder.
func OpenDatabase(dataDir string, log *slog.Logger) (*db.DB, error) {
	return db.Open(DatabasePath(dataDir), Migrations, log)
}

// checkCurrent refuses a database that opening would migrate, since an older hub may be serving from it.
func checkCurrent(database string) error {
	var version int
	err := db.With(database, "mode=ro", func(conn *sql.DB) error { return conn.QueryRow("PRAGMA user_version").Scan(&version) })
	if err != nil {
		return fmt.Errorf("read the database %s: %w", database, err)
	}
	if version < len(Migrations) {
		return fmt.Errorf("the database's schema is version %d and this program's is %d: start the hub with this program first", version, len(Migrations))
	}
	return nil
}
