package hubtest

import (
	"database/sql"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hub"
	"orderhub/web"
)

// Status returns the answer to GET /v1/status.
func (hq *HQ) Status() web.Status {
	hq.T.Helper()
	return Must(client.Call[web.Status](hq.T.Context(), hq.Admin, http.MethodGet, "/v1/status", nil))(hq.T)
}

// OpenAlerts returns the open incidents of one cause, or with "" all.
func (hq *HQ) OpenAlerts(cause alert.Cause) []alert.Incident {
	hq.T.Helper()
	all := Must(client.All[alert.Incident](hq.T.Context(), hq.Admin, "/v1/alerts", url.Values{"status": {"open"}}))(hq.T)
	return slices.DeleteFunc(all, func(i alert.Incident) bool { return cause != "" && i.Cause != cause })
}

// Database is the path of the hub's database.
func (hq *HQ) Database() string { return hub.DatabasePath(hq.DataDir()) }

// Execute runs SQL on a database file that no hub has open.
func Execute(t testing.TB, file, script string) {
	t.Helper()
	Check(t, db.With(file, db.Durably, func(conn *sql.DB) error {
		_, err := conn.Exec(script)
		return err
	}))
}
