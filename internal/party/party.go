// Package party keeps what stores and apps have in common: their settings,
// their tokens, and the signed requests that the hub sends them.
package party

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"orderhub/internal/problem"
)

// Kind tells stores from apps.
type Kind string

// The kinds.
const (
	Store Kind = "store"
	App   Kind = "app"
)

// Receiver is how a party gets its events.
type Receiver string

// The receivers.
const (
	Push   Receiver = "push"
	Pull   Receiver = "pull"
	Screen Receiver = "screen"
	None   Receiver = "none"
)

// Party is a store or an app. It is never changed; the registry replaces it.
type Party struct {
	Kind      Kind
	ID        string
	Name      string
	PushURL   string
	Disabled  bool
	CreatedAt time.Time

	// For stores.
	Location   *time.Location
	Phone      string
	AutoAccept bool

	// For apps.
	PaymentCheckURL string

	receiver    Receiver
	timezone    string
	credentials []credential
}

// Receiver is the chosen receiver, or else the one that fits the push URL.
func (p *Party) Receiver() Receiver {
	switch {
	case p.receiver != "":
		return p.receiver
	case p.PushURL != "":
		return Push
	case p.Kind == Store:
		return Pull
	}
	return None
}

// Settings is a change to a party. What is nil stays as it is.
type Settings struct {
	Name            *string   `json:"name"`
	PushURL         *string   `json:"push_url"`
	Receiver        *Receiver `json:"receiver"`
	Disabled        *bool     `json:"disabled"`
	Timezone        *string   `json:"timezone"`
	Phone           *string   `json:"phone"`
	AutoAccept      *bool     `json:"auto_accept"`
	PaymentCheckURL *string   `json:"payment_check_url"`
}

func (p *Party) change(s Settings) error {
	if err := s.suit(p.Kind); err != nil {
		return err
	}
	set(&p.Name, s.Name)
	set(&p.PushURL, s.PushURL)
	set(&p.receiver, s.Receiver)
	set(&p.Disabled, s.Disabled)
	set(&p.timezone, s.Timezone)
	set(&p.Phone, s.Phone)
	set(&p.AutoAccept, s.AutoAccept)
	set(&p.PaymentCheckURL, s.PaymentCheckURL)
	p.Name = cmp.Or(strings.TrimSpace(p.Name), p.ID)
	if s.Receiver == nil && p.receiver == Push && p.PushURL == "" {
		p.receiver = ""
	}
	return cmp.Or(
		problem.CheckText("name", p.Name),
		problem.CheckText("phone", p.Phone),
		checkURL("push_url", p.PushURL),
		checkURL("payment_check_url", p.PaymentCheckURL),
		p.checkReceiver(),
	)
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func (s Settings) suit(kind Kind) error {
	switch {
	case kind == Store && s.PaymentCheckURL != nil:
		return problem.Invalid("payment_check_url", "only an app has one")
	case kind == App && s.Timezone != nil:
		return problem.Invalid("timezone", "only a store has one")
	case kind == App && s.Phone != nil:
		return problem.Invalid("phone", "only a store has one")
	case kind == App && s.AutoAccept != nil:
		return problem.Invalid("auto_accept", "only a store has it")
	}
	return nil
}

func (p *Party) checkReceiver() error {
	switch r := p.Receiver(); {
	case r == Push && p.PushURL == "":
		return problem.Invalid("receiver", "push needs a push_url")
	case r == Push, r == Pull, r == Screen && p.Kind == Store, r == None && p.Kind == App:
		return nil
	case p.Kind == Store:
		return problem.Invalid("receiver", "a store's is push, pull or screen")
	}
	return problem.Invalid("receiver", "an app's is push, pull or none")
}

// checkURL does not repeat the value, which may hold a secret.
func checkURL(field, value string) error {
	if value == "" {
		return nil
	}
	u, err := url.Parse(value)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return problem.Invalid(field, "is not an http:// or https:// address")
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16); err != nil {
		return problem.Invalid(field, "its port is above 65535")
	}
	return problem.CheckText(field, value)
}
