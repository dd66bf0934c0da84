package admin

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"orderhub/alert"
	"orderhub/internal/party"
	"orderhub/order"
)

type deadLetter struct {
	alert.DeadLetter
	Title, Why string
}

func (v *visit) deadLetter(d alert.DeadLetter) deadLetter {
	m := d.Original()
	shown := deadLetter{d, v.labels().message(m.Type), v.labels().gaveUp(d.Reason)}
	switch {
	case d.Kind == "push":
		shown.Title = v.T("“%s” to %s", shown.Title, v.queueName(m.Queue))
	case d.Store != "":
		shown.Title += " · " + v.pages.nameOf(party.Store, d.Store)
	case shown.Title == "":
		shown.Title = v.labels().message(d.Kind)
	}
	return shown
}

// deadLettersOf lists the open dead letters of an order or a store.
func (v *visit) deadLettersOf(filter alert.DeadLetterFilter) (listing[deadLetter], error) {
	list, err := v.pages.Alerts.DeadLetters(v.ctx, filter, v.page())
	return listOf(v, list, v.deadLetter), err
}

func (p *Pages) showDeadLetters(v *visit) error {
	letters, err := v.deadLettersOf(alert.DeadLetterFilter{Store: v.query("store")})
	if err != nil {
		return err
	}
	var stores []choice
	for _, d := range letters.Items {
		if s := (choice{Value: d.Store, Label: p.nameOf(party.Store, d.Store)}); d.Store != "" && !slices.Contains(stores, s) {
			stores = append(stores, s)
		}
	}
	return show(v, v.T("Dead letters"), "dead-letters", struct {
		listing[deadLetter]
		Filter field
		Stores []choice
	}{letters, v.storeFilter(), stores})
}

func (p *Pages) onDeadLetter(build func(*visit, deadLetter) *form) func(*visit) (*form, error) {
	return func(v *visit) (*form, error) {
		d, err := p.Alerts.DeadLetter(v.ctx, v.id())
		if err != nil {
			return nil, err
		}
		shown := v.deadLetter(d)
		f := build(v, shown)
		f.Subject, f.Back = shown.Title, "/dead-letters"
		if d.Order != "" {
			f.Subject += " · " + d.Order
		}
		return f, nil
	}
}

// messageForm is apart from the list, because a message holds the customer's phone number.
func (p *Pages) messageForm(v *visit, d deadLetter) *form {
	message := jsontext.Value(d.Message)
	_ = message.Indent(jsontext.WithIndent("  ")) // what cannot be indented is shown as it is
	return &form{Title: v.T("The message"), Detail: string(message)}
}

func (v *visit) closeDeadLetter(action func(id, admin string) (string, error), notice string) func() error {
	return func() error {
		result, err := action(v.id(), v.by().ID)
		return v.done(err, "/dead-letters", v.unlessRepeat(order.Result(result), notice))
	}
}

func (p *Pages) replayForm(v *visit, _ deadLetter) *form {
	return &form{
		Title: v.T("Replay this message?"), Submit: v.T("Replay"),
		Text: v.T("It is tried again, with its limits afresh. A store is never told to make an order that it has, or that is cancelled."),
		do:   v.closeDeadLetter(p.Alerts.Replay, v.T("The message is on its way again.")),
	}
}

func (p *Pages) dismissForm(v *visit, _ deadLetter) *form {
	return &form{
		Title: v.T("Dismiss this message?"), Submit: v.T("Dismiss"), Danger: true,
		Text: v.T("It will never be sent. Its order stays as it is."),
		do:   v.closeDeadLetter(p.Alerts.Dismiss, v.T("The message is dismissed.")),
	}
}

func (p *Pages) replayAllForm(v *visit, s *party.Party) *form {
	return &form{
		Title: v.T("Replay all of this store’s dead letters?"), Submit: v.T("Replay all"),
		Text: v.T("They are tried again, oldest first. Those that must not be sent any more stay on the list."),
		do: func() error {
			replayed, refused, err := p.Alerts.ReplayStore(s.ID, v.by().ID)
			return v.done(err, "/dead-letters", v.T("Replayed: %d. Left on the list: %d.", replayed, refused))
		},
	}
}
