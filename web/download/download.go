// Package download sends a CSV report over HTTP, for the API and the status page alike.
package download

import (
	"log/slog"
	"mime"
	"net/http"
	"time"

	"orderhub/order"
)

// stallLimit is how long a caller may take over each piece of a file. The whole may take any time.
const stallLimit = 30 * time.Second

// Report answers with the report of this name, for the request's from, to and
// store. With an error nothing has been sent. A failure in mid-file breaks the connection.
func Report(w http.ResponseWriter, r *http.Request, orders *order.Service, name string, log *slog.Logger) error {
	query := r.URL.Query()
	export, err := orders.NewExport(name, query.Get("from"), query.Get("to"), query.Get("store"))
	if err != nil {
		return err
	}
	out := &file{w: w, control: http.NewResponseController(w), name: export.FileName()}
	out.allow(time.Time{})
	err = orders.WriteExport(r.Context(), out, export)
	out.allow(time.Now().Add(stallLimit))
	if err == nil || !out.begun {
		return err
	}
	log.Warn("a report broke off", "report", export.FileName(), "error", err)
	_ = out.control.Flush() // the connection is broken either way
	panic(http.ErrAbortHandler)
}

type file struct {
	w       http.ResponseWriter
	control *http.ResponseController
	name    string
	begun   bool
}

// allow fails only where there is no deadline to move, or no connection left.
func (f *file) allow(until time.Time) { _ = f.control.SetWriteDeadline(until) }

func (f *file) Write(p []byte) (int, error) {
	if !f.begun {
		f.begun = true
		header := f.w.Header()
		header.Set("Content-Type", "text/csv; charset=utf-8")
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": f.name}))
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
	}
	// A deadline that has passed cannot be moved, so none runs while the next piece is being read.
	f.allow(time.Now().Add(stallLimit))
	defer f.allow(time.Time{})
	return f.w.Write(p)
}
