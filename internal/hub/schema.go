package hub

import (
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
