package web

import (
	"net/http"
	"slices"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
	"orderhub/store"
)

// partyView is a store or an app as one caller may see it.
type partyView struct {
	ID              string         `json:"id"`
	Name            string         `json:"name"`
	Receiver        party.Receiver `json:"receiver"`
	Disabled        bool           `json:"disabled"`
	CreatedAt       time.Time      `json:"created_at"`
	PushURL         *string        `json:"push_url,omitzero"`
	PaymentCheckURL *string        `json:"payment_check_url,omitzero"`
	*StoreView
	*party.Keys
}

// StoreView is what a store has and an app has not.
type StoreView struct {
	State       store.State `json:"state"`
	Timezone    string      `json:"timezone"`
	Language    string      `json:"language"`
	Phone       string      `json:"phone"`
	AutoAccept  bool        `json:"auto_accept"`
	PausedUntil time.Time   `json:"paused_until,omitzero"`
	PauseReason string      `json:"pause_reason,omitempty"`
	Trouble     string      `json:"trouble,omitempty"`
	LastSeen    time.Time   `json:"last_seen,omitzero"`
}

func (s *Server) show(c *call, p *party.Party, keys *party.Keys) partyView {
	view := partyView{ID: p.ID, Name: p.Name, Receiver: p.Receiver(), Disabled: p.Disabled, CreatedAt: p.CreatedAt, Keys: keys}
	if c.by.Role == order.RoleAdmin {
		view.PushURL = &p.PushURL
	}
	if p.Kind == party.App {
		view.PaymentCheckURL = &p.PaymentCheckURL
		return view
	}
	shop := s.Stores.Describe(p)
	view.StoreView = &StoreView{
		State: shop.State, Timezone: p.Location.String(), Language: s.Config.Language, Phone: p.Phone, AutoAccept: p.AutoAccept,
		PausedUntil: shop.Until, PauseReason: shop.Reason, Trouble: shop.Trouble, LastSeen: shop.LastSeen.UTC().Truncate(time.Millisecond),
	}
	return view
}

// hidden reports whether the caller is a store, and another one than this.
func (c *call) hidden(id string) bool { return c.by.Role == order.RoleStore && c.by.ID != id }

func (s *Server) listParties(kind party.Kind) handler {
	return func(c *call) error {
		page, err := c.page(defaultLimit)
		if err != nil {
			return err
		}
		// Parties are never deleted, so a place counted from the oldest is as good as a row number.
		all := slices.DeleteFunc(s.Parties.All(kind), func(p *party.Party) bool { return c.hidden(p.ID) })
		rest := all[len(all)-int(min(page.Bound()-1, int64(len(all)))):]
		list := db.Cut(page, rest, func(*party.Party) int64 { return int64(len(rest) - page.Limit + 1) })
		return sendList(c, mapList(list, func(p *party.Party) partyView { return s.show(c, p, nil) }))
	}
}

func (s *Server) getParty(kind party.Kind) handler {
	return func(c *call) error {
		id := c.r.PathValue("id")
		p := s.Parties.Get(kind, id)
		if p == nil || c.hidden(id) {
			return problem.NotFound(string(kind), id)
		}
		return send(c, http.StatusOK, s.show(c, p, nil))
	}
}

func (s *Server) putParty(kind party.Kind) handler {
	return func(c *call) error {
		settings, err := decode[party.Settings](c)
		if err != nil {
			return err
		}
		p, keys, err := s.Parties.Put(kind, c.r.PathValue("id"), settings)
		if err != nil {
			return err
		}
		status := http.StatusOK
		if keys != nil {
			status = http.StatusCreated
		}
		return send(c, status, s.show(c, p, keys))
	}
}

func (s *Server) rotateParty(kind party.Kind) handler {
	return func(c *call) error {
		body, err := decode[struct {
			Overlap *problem.Duration `json:"overlap"`
		}](c)
		if err != nil {
			return err
		}
		overlap := party.DefaultOverlap
		if body.Overlap != nil {
			overlap = time.Duration(*body.Overlap)
		}
		p, keys, err := s.Parties.Rotate(kind, c.r.PathValue("id"), overlap)
		if err != nil {
			return err
		}
		return send(c, http.StatusOK, s.show(c, p, keys))
	}
}

// changeStore serves a call on one store, and answers with the store as it then is.
func (s *Server) changeStore(change func(c *call, id string) error) handler {
	return func(c *call) error {
		id := c.r.PathValue("id")
		if c.hidden(id) {
			return problem.NotFound("store", id)
		}
		if err := change(c, id); err != nil {
			return err
		}
		return s.getParty(party.Store)(c)
	}
}

func (s *Server) pauseStore(c *call, id string) error {
	body, err := decode[struct {
		For    *problem.Duration `json:"for"`
		Reason string            `json:"reason"`
	}](c)
	switch {
	case err != nil:
		return err
	case body.For == nil:
		return s.Stores.Pause(c.by, id, 0, body.Reason)
	case *body.For == 0:
		return problem.Invalid("for", "must be above 0s; leave it out to pause until the store is resumed")
	}
	return s.Stores.Pause(c.by, id, time.Duration(*body.For), body.Reason)
}

func (s *Server) resumeStore(c *call, id string) error { return s.Stores.Resume(c.by, id) }

func (s *Server) reportTrouble(c *call, id string) error {
	body, err := decode[struct {
		Problem string `json:"problem"`
	}](c)
	if err != nil {
		return err
	}
	return s.Stores.SetTrouble(id, body.Problem)
}

func (s *Server) pingStore(c *call, id string) error { return s.Stores.Ping(c.r.Context(), id) }
