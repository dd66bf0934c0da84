package admin

import (
	"time"

	"orderhub/internal/party"
	"orderhub/internal/problem"
)

const checked = "on"

func pathOf(p *party.Party) string {
	if p.Kind == party.App {
		return "/apps"
	}
	return "/stores/" + p.ID
}

func (p *Pages) onParty(kind party.Kind, build func(*visit, *party.Party) *form) func(*visit) (*form, error) {
	return func(v *visit) (*form, error) {
		found := p.Parties.Get(kind, v.id())
		if found == nil {
			return nil, problem.NotFound(string(kind), v.id())
		}
		f := build(v, found)
		f.Subject, f.Back = found.Name, pathOf(found)
		return f, nil
	}
}

func checkbox(name, label, hint string, on bool) field {
	f := field{Type: "checkbox", Name: name, Label: label, Hint: hint}
	if on {
		f.Value = checked
	}
	return f
}

func (v *visit) settingsFields(p *party.Party, receiver party.Receiver) []field {
	offer := func(r party.Receiver, hint string) choice { return choice{string(r), v.labels().receiver(r), hint} }
	name := field{Name: "name", Label: v.T("Name"), Value: p.Name, Required: true}
	how := field{Type: "radio", Name: "receiver", Required: true, Value: string(receiver)}
	address := field{Type: "url", Name: "push_url", Label: v.T("Push address"), Value: p.PushURL}
	if p.Kind == party.App {
		how.Label, how.Choices = v.T("How it hears of its orders"), []choice{
			offer(party.None, v.T("It asks the hub when it wants to know.")),
			offer(party.Pull, v.T("It fetches its events from the hub.")),
			offer(party.Push, v.T("The hub posts each event to its address.")),
		}
		return []field{name, how, address, {
			Type: "url", Name: "payment_check_url", Label: v.T("Payment check address"), Value: p.PaymentCheckURL,
			Hint: v.T("Optional. The hub asks here before it cancels an unpaid order."),
		}}
	}
	how.Label, how.Choices = v.T("How orders get there"), []choice{
		offer(party.Screen, v.T("A tablet or any browser in the shop.")),
		offer(party.Pull, v.T("The print agent or the till fetches them.")),
		offer(party.Push, v.T("The hub posts them to the till’s address.")),
	}
	chainZone := v.pages.Parties.Zone()
	zone := field{Name: "timezone", Label: v.T("Time zone"), Hint: v.T("Leave empty for the chain’s, %s.", chainZone)}
	if p.Location != nil && p.Location != chainZone {
		zone.Value = p.Location.String()
	}
	return []field{
		name, how, address,
		{Type: "tel", Name: "phone", Label: v.T("Phone"), Value: p.Phone, Hint: v.T("Optional. Alerts on this page offer to call it.")},
		zone,
		checkbox("auto_accept", v.T("Accept orders automatically"), v.T("For a till that only reports that an order is made."), p.AutoAccept),
	}
}

func (v *visit) settings(kind party.Kind) party.Settings {
	s := party.Settings{
		Name: new(v.value("name")), PushURL: new(v.value("push_url")), Receiver: new(party.Receiver(v.value("receiver"))),
		Disabled: new(v.value("disabled") == checked),
	}
	if kind == party.App {
		s.PaymentCheckURL = new(v.value("payment_check_url"))
	} else {
		s.Phone, s.Timezone, s.AutoAccept = new(v.value("phone")), new(v.value("timezone")), new(v.value("auto_accept") == checked)
	}
	return s
}

func (p *Pages) newPartyForm(kind party.Kind) func(*visit) (*form, error) {
	return func(v *visit) (*form, error) {
		title, receiver := v.T("Add a store"), party.Screen
		if kind == party.App {
			title, receiver = v.T("Add an app"), party.None
		}
		id := field{
			Name: "id", Label: v.T("Id"), Required: true, Pattern: `[A-Za-z0-9_\-]{1,64}`,
			Hint: v.T("Programs know it by this, and it cannot change. Letters, digits, _ and -."),
		}
		return &form{
			Title: title, Submit: v.T("Add"), Back: "/" + string(kind) + "s",
			Fields: append([]field{id}, v.settingsFields(&party.Party{Kind: kind}, receiver)...),
			do: func() error {
				taken := problem.Conflict("id_taken", "id: is taken")
				if p.Parties.Get(kind, v.value("id")) != nil {
					return taken
				}
				added, keys, err := p.Parties.Put(kind, v.value("id"), v.settings(kind))
				switch {
				case err != nil:
					return err
				case keys == nil:
					return taken
				}
				return v.revealKeys(added, keys)
			},
		}, nil
	}
}

func (v *visit) revealKeys(p *party.Party, keys *party.Keys) error {
	f := &form{
		Title: v.T("Copy these keys now"), Subject: p.Name, Back: pathOf(p),
		Text: v.T("They are shown only this once. If they get lost, rotate them."),
		Fields: []field{
			secret(v.T("Token"), keys.Token, v.T("It calls the hub with this.")),
			secret(v.T("Signing secret"), keys.SigningSecret, v.T("It checks with this that a push is from the hub.")),
		},
	}
	if p.Receiver() == party.Screen {
		f.Text += " " + v.T("A kitchen screen needs neither: pair it on the store’s page.")
	}
	return v.reveal(f)
}

func (p *Pages) editPartyForm(v *visit, found *party.Party) *form {
	effect := v.T("It takes no new orders, but can finish those it has.")
	if found.Kind == party.App {
		effect = v.T("Its token stops working, so it can place no orders and report no payments.")
	}
	return &form{
		Title: v.T("Settings"), Submit: v.T("Save"),
		Fields: append(v.settingsFields(found, found.Receiver()), checkbox("disabled", v.T("Disabled"), effect, found.Disabled)),
		do: func() error {
			_, _, err := p.Parties.Put(found.Kind, found.ID, v.settings(found.Kind))
			return v.done(err, pathOf(found), v.T("The settings are saved."))
		},
	}
}

func (p *Pages) rotateForm(v *visit, found *party.Party) *form {
	return &form{
		Title: v.T("Rotate the keys?"), Text: v.T("You get a new token and signing secret, to put in before the old ones end."),
		Fields: []field{v.lengthField(v.T("The old keys last for"), v.T("No time: they have leaked"), party.DefaultOverlap, time.Hour)},
		Submit: v.T("Rotate keys"), Danger: true,
		do: func() error {
			overlap, err := v.length()
			if err != nil {
				return err
			}
			rotated, keys, err := p.Parties.Rotate(found.Kind, found.ID, overlap)
			if err != nil {
				return err
			}
			return v.revealKeys(rotated, keys)
		},
	}
}
