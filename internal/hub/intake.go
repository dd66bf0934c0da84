package hub

import (
	"context"
	"path/filepath"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/order/intake"
)

func (h *Hub) newIntake() *intake.Service {
	raise := func(cause alert.Cause) func(*db.Tx, string) error {
		return func(tx *db.Tx, detail string) error {
			return h.Alerts.Raise(tx, alert.Fault{Cause: cause, Detail: detail})
		}
	}
	return intake.New(h.DB, h.Outbox, h.grace, h.Parties, h.Orders, intake.Options{
		Intake: h.Config.Intake,
		Dir:    filepath.Join(h.Config.DataDir, "broker", "intake"),
		TLS:    h.tlsConfig(),
		Alerts: intake.Alerts{
			Down: raise(alert.IntakeDown),
			Up:   func(tx *db.Tx) error { return h.Alerts.Clear(tx, alert.IntakeDown, "") },
			Gap:  raise(alert.IntakeGap),
		},
	}, h.Log)
}

// openIntake comes before any work, because a hub must do none if the queue is another database's.
func (h *Hub) openIntake(ctx context.Context) error {
	if !h.intake.Enabled() {
		return nil
	}
	h.Alerts.WatchQueue(h.intake.Backlog)
	h.onStop(func(context.Context) error { h.intake.Close(); return nil })
	return h.intake.Open(ctx)
}
