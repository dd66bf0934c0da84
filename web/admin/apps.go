package admin

import (
	"slices"

	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
)

type appRow struct {
	*party.Party
	Backlog   outbox.Backlog
	LastError string
}

func (p *Pages) showApps(v *visit) error {
	var apps []appRow
	for _, app := range slices.Backward(p.Parties.All(party.App)) {
		queue := order.EventQueue(party.App, app.ID)
		apps = append(apps, appRow{app, p.Outbox.Backlog(queue), p.lastError(queue)})
	}
	return show(v, v.T("Apps"), "apps", apps)
}
