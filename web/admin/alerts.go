package admin

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/internal/party"
)

const ordersNamed = 5

// incident is an alert, with what to do about it.
type incident struct {
	alert.Incident
	Place      string
	Zone       *time.Location
	MoreOrders int
	Buttons    []button
}

func (v *visit) incident(i alert.Incident) incident {
	text := i.Cause.Text(string(v.Language))
	i.Title, i.Advice, i.Orders = text.Title, text.Advice, i.Orders[:min(len(i.Orders), ordersNamed)]
	if i.Cause == alert.DeadLettered {
		_, i.Detail, _ = strings.Cut(i.Detail, ": ") // the error, without the codes before it
	}
	shown := incident{Incident: i, Zone: v.pages.zoneOf(i.Store), MoreOrders: i.OrderCount - len(i.Orders)}
	switch {
	case i.Store != "":
		shown.Place = v.pages.nameOf(party.Store, i.Store)
	case i.Cause == alert.PaymentReturned || i.Cause == alert.CheckFailed || i.Cause == alert.RefundOverdue:
		shown.Place = v.pages.nameOf(party.App, i.Subject)
	default:
		shown.Place = v.queueName(i.Subject)
	}
	if i.Status == alert.Cleared {
		return shown
	}
	switch i.Cause {
	case alert.StoreOffline, alert.StoreTrouble, alert.Unaccepted, alert.Stuck, alert.MadeAfterCancel:
		shown.Buttons = v.callButton(i.Store)
	}
	shown.Buttons = append(shown.Buttons, v.nextAction(i))
	if i.Status == alert.Open {
		shown.Buttons = append(shown.Buttons, button{v.T("Acknowledge"), "/alerts/" + i.ID + "/ack", "plain", true})
	}
	return shown
}

// callButton is there if the store has a phone number.
func (v *visit) callButton(store string) []button {
	if s := v.pages.Parties.Get(party.Store, store); s != nil && s.Phone != "" {
		return []button{{Label: v.T("Call the store"), URL: s.Phone, Style: "phone"}}
	}
	return nil
}

func (v *visit) nextAction(i alert.Incident) button {
	orders := func(status string) button {
		if i.OrderCount == 1 && len(i.Orders) == 1 {
			return button{Label: v.T("Open the order"), URL: "/orders/" + url.PathEscape(i.Orders[0])}
		}
		return button{Label: v.T("See the orders"), URL: "/orders?store=" + i.Store + "&status=" + status}
	}
	switch i.Cause {
	case alert.StoreOffline, alert.StoreTrouble:
		return button{Label: v.T("See the store"), URL: "/stores/" + i.Store}
	case alert.Unaccepted:
		return orders("paid")
	case alert.Stuck:
		return orders(inProgress)
	case alert.MadeAfterCancel, alert.Undelivered, alert.CheckFailed:
		return orders("cancelled")
	case alert.DeadLettered:
		return button{Label: v.T("Review and replay"), URL: "/dead-letters?store=" + i.Store}
	case alert.PaymentReturned, alert.RefundOverdue:
		return button{Label: v.T("See the refunds"), URL: "/refunds"}
	case alert.Restored:
		return button{Label: v.T("Review and release"), URL: "/frozen"}
	}
	return button{Label: v.T("See the system"), URL: "/system"}
}

func (p *Pages) showAlerts(v *visit) error {
	h, err := p.currentHealth(v.ctx)
	if err != nil {
		return err
	}
	all := v.query("status") == "all"
	list, err := p.Alerts.Incidents(v.ctx, alert.IncidentFilter{Open: !all}, v.page())
	if err != nil {
		return err
	}
	return show(v, v.T("Alerts"), "alerts", struct {
		listing[incident]
		Tabs    []tab
		Unheard string
	}{listOf(v, list, v.incident), []tab{
		{v.T("Not yet over"), "/alerts", h.Alerts.Open, !all},
		{v.T("All"), "/alerts?status=all", 0, all},
	}, v.unheard(h.Alerts)})
}

func (p *Pages) acknowledgeForm(v *visit) (*form, error) {
	i, err := p.Alerts.Incident(v.ctx, v.id())
	shown := v.incident(i)
	f := &form{
		Title: v.T("Acknowledge this alert?"), Submit: v.T("Acknowledge"), Back: "/alerts",
		Subject: strings.TrimSuffix(shown.Title+" · "+shown.Place, " · "),
		Text:    v.T("Its reminders stop. It stays on the overview until the fault is over."),
	}
	if i.Cause.Happened() {
		f.Text = v.T("This closes it, so do it once the customers and the money are seen to.")
	}
	f.do = func() error {
		_, err := p.Alerts.Acknowledge(i.ID, v.by().ID)
		return v.done(err, f.Back, v.T("The alert is acknowledged."))
	}
	return f, err
}

func (p *Pages) testAlertsForm(v *visit) (*form, error) {
	h, err := p.currentHealth(v.ctx)
	if err != nil {
		return nil, err
	}
	f := &form{Title: v.T("Test the alerts"), Back: "/"}
	if h.Alerts.NoChannel {
		f.Text = v.T("No alert channel is set. Add one like this to the config file, restart the hub, and test again.")
		f.Detail = "alerts:\n  email:\n    host: smtp.example.com\n    username: hub@example.com\n    password: …\n    from: hub@example.com\n    to: [ops@example.com]"
		return f, nil
	}
	f.Text, f.Submit = v.T("Everyone who gets alerts gets a short test message."), v.T("Send a test alert")
	f.do = func() error {
		var failures []string
		for _, result := range p.Alerts.Test(v.ctx) {
			if !result.OK {
				failures = append(failures, fmt.Sprintf("%s: %s", v.labels().channel(result.Channel), result.Error))
			}
		}
		if len(failures) > 0 {
			return v.reveal(&form{Title: v.T("The test alert could not be sent"), Detail: strings.Join(failures, "\n"), Back: "/system"})
		}
		err := p.DB.Write(func(tx *db.Tx) error { return tx.SetMeta(alertsTestedKey, tx.Now.Format(time.RFC3339)) })
		return v.done(err, f.Back, v.T("The test alert is sent. Check that it has arrived."))
	}
	return f, nil
}
