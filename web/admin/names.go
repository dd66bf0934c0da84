package admin

import (
	"slices"
	"strings"
	"time"

	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
	"orderhub/web/admin/account"
)

// nameOf gives the id of a store or an app that is not known.
func (p *Pages) nameOf(kind party.Kind, id string) string {
	if found := p.Parties.Get(kind, id); found != nil {
		return found.Name
	}
	return id
}

// zoneOf is a store's zone, or for no store the chain's.
func (p *Pages) zoneOf(store string) *time.Location {
	if found := p.Parties.Get(party.Store, store); found != nil {
		return found.Location
	}
	return p.Parties.Zone()
}

// actorName is "" for the hub itself.
func (v *visit) actorName(a order.Actor) string {
	switch {
	case a.Role == order.RoleStore || a.Role == order.RoleApp:
		return v.pages.nameOf(party.Kind(a.Role), a.ID)
	case a.Role == order.RoleAdmin && a.ID == account.TokenUser:
		return v.T("a script with the admin token")
	}
	return a.ID
}

// queueName says whose messages wait on a queue.
func (v *visit) queueName(queue string) string {
	switch route, receiver, _ := strings.Cut(queue, "."); route {
	case outbox.StoreRoute:
		return v.pages.nameOf(party.Store, receiver)
	case outbox.AppRoute, outbox.CheckRoute:
		return v.pages.nameOf(party.App, receiver)
	case outbox.AlertRoute:
		return v.labels().channel(receiver)
	case outbox.HeldRoute:
		return v.T("Messages that came early")
	case outbox.IntakeRoute:
		return v.T("Queue entrance")
	}
	return queue
}

// choicesOf offers the stores or the apps, by name.
func (p *Pages) choicesOf(kind party.Kind) (choices []choice) {
	for _, one := range p.Parties.All(kind) {
		choices = append(choices, choice{Value: one.ID, Label: one.Name})
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return strings.Compare(a.Label, b.Label) })
	return choices
}

// storeFilter lets a list or a report be narrowed to one store.
func (v *visit) storeFilter() field {
	choices := append([]choice{{Label: v.T("All stores")}}, v.pages.choicesOf(party.Store)...)
	return field{Type: "select", Name: "store", Label: v.T("Store"), Value: v.query("store"), Choices: choices}
}
