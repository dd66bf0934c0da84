package admin

import (
	"html/template"
	"strconv"
	"time"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
	"orderhub/web/screen"
)

const storeOrdersShown = 20

func (p *Pages) showStores(v *visit) error {
	c, err := p.currentChain(v.ctx)
	if err != nil {
		return err
	}
	table, err := c.table[v.Language]()
	if err != nil {
		return err
	}
	return show(v, v.T("Stores"), "stores", struct {
		Any   bool
		Table template.HTML
	}{len(c.Stores) > 0, table})
}

type storePage struct {
	storeRow
	Call        []button
	LastError   string
	Orders      listing[orderRow]
	DeadLetters []deadLetter
	Screens     []screen.Screen
}

func (p *Pages) showStore(v *visit) error {
	found, err := p.Stores.Get(v.id())
	if err != nil {
		return err
	}
	s := p.shop(found)
	c, err := p.currentChain(v.ctx)
	if err != nil {
		return err
	}
	orders, err := p.Orders.List(v.ctx, v.by(), order.Filter{Store: s.ID, Statuses: order.InProgress()}, db.Page{Limit: storeOrdersShown})
	if err != nil {
		return err
	}
	letters, err := v.deadLettersOf(alert.DeadLetterFilter{Store: s.ID})
	if err != nil {
		return err
	}
	page := storePage{
		storeRow: storeRow{s, v.labels().storeState(s), c.Today.Stores[s.ID], c.Currency}, Call: v.callButton(s.ID),
		LastError: p.lastError(s.Backlog.Queue), Orders: listOf(v, orders, v.orderRow), DeadLetters: letters.Items,
	}
	if page.Screens, err = p.Screens.List(v.ctx, s.ID); err != nil {
		return err
	}
	return show(v, s.Name, "store", page)
}

// lastError is why a queue's oldest message has not gone, or "".
func (p *Pages) lastError(queue string) string {
	if oldest := p.Outbox.Oldest(queue, 1); len(oldest) > 0 {
		return oldest[0].LastError
	}
	return ""
}

// lengthField offers a few lengths of time. zero names the length 0.
func (v *visit) lengthField(label, zero string, lengths ...time.Duration) field {
	f := field{Type: "radio", Name: "length", Label: label, Required: true, Value: lengths[0].String()}
	for _, length := range lengths {
		f.Choices = append(f.Choices, choice{Value: length.String(), Label: v.Span(length)})
	}
	f.Choices = append(f.Choices, choice{Value: "0s", Label: zero})
	return f
}

func (v *visit) length() (time.Duration, error) {
	length, err := time.ParseDuration(v.value("length"))
	if err != nil || length < 0 {
		return 0, problem.Invalid("length", "%s is not a length of time", problem.Quote(v.value("length")))
	}
	return length, nil
}

func (p *Pages) pauseForm(v *visit, s *party.Party) *form {
	return &form{
		Title: v.T("Pause new orders?"), Text: v.T("Orders that are placed already, or come with their payment, still reach the store."),
		Fields: []field{
			v.lengthField(v.T("For how long"), v.T("Until it is resumed"), 15*time.Minute, 30*time.Minute, time.Hour),
			{Name: "reason", Label: v.T("Reason"), Hint: v.T("Optional. Apps can show it to customers.")},
		},
		Submit: v.T("Pause"),
		do: func() error {
			length, err := v.length()
			if err == nil {
				err = p.Stores.Pause(v.by(), s.ID, length, v.value("reason"))
			}
			return v.done(err, pathOf(s), v.T("The store is paused."))
		},
	}
}

func (p *Pages) resumeForm(v *visit, s *party.Party) *form {
	return &form{
		Title: v.T("Take new orders again?"), Submit: v.T("Resume"),
		do: func() error { return v.done(p.Stores.Resume(v.by(), s.ID), pathOf(s), v.T("The pause is over.")) },
	}
}

func (p *Pages) pingForm(v *visit, s *party.Party) *form {
	notice := v.T("The test push waits for the store to fetch it.")
	if s.Receiver() == party.Push {
		notice = v.T("The store took the test push.")
	}
	return &form{
		Title: v.T("Send a test push?"), Text: v.T("It checks the way to the store. It is no order, so nothing is made."), Submit: v.T("Send"),
		do: func() error { return v.done(p.Stores.Ping(v.ctx, s.ID), pathOf(s), notice) },
	}
}

func (p *Pages) pairForm(v *visit, s *party.Party) *form {
	l := v.labels()
	return &form{
		Title: v.T("Pair a screen"), Submit: v.T("Make a pairing code"),
		Fields: []field{
			{Type: "radio", Name: "kind", Label: v.T("What it is"), Required: true, Value: string(screen.Kitchen), Choices: []choice{
				{string(screen.Kitchen), l.screenKind(screen.Kitchen), v.T("Staff see the orders and move them on.")},
				{string(screen.Board), l.screenKind(screen.Board), v.T("Customers see which numbers are ready.")},
			}},
			{Name: "name", Label: v.T("Name"), Hint: v.T("Optional, such as “Bar”.")},
		},
		do: func() error {
			invitation, err := p.Screens.Invite(v.by(), s.ID, screen.Kind(v.value("kind")), v.value("name"))
			if err != nil {
				return err
			}
			return v.reveal(&form{
				Title: v.T("Pair a screen"), Subject: s.Name, Back: pathOf(s),
				Text: v.T("Either way pairs one device, within %s.", v.Span(screen.InvitationLasts)),
				Fields: []field{
					secret(v.T("Code"), invitation.Code, v.T("On the device, open %s and type this.", v.link(screen.Path))),
					secret(v.T("Link"), v.link(invitation.Link), v.T("Or open this on the device.")),
				},
			})
		},
	}
}

func (p *Pages) revokeForm(v *visit, s *party.Party) *form {
	return &form{
		Title: v.T("Revoke this screen?"), Text: v.T("It stops showing orders at once, until it is paired again."),
		Submit: v.T("Revoke"), Danger: true,
		do: func() error {
			id, err := strconv.ParseInt(v.r.PathValue("screen"), 10, 64)
			if err != nil {
				return problem.NotFound("screen", v.r.PathValue("screen"))
			}
			return v.done(p.Screens.Revoke(v.by(), s.ID, id), pathOf(s), v.T("The screen is revoked."))
		},
	}
}
