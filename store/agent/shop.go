package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
	_ "time/tzdata" // Windows has no zone files

	"orderhub/internal/client"
)

// errSetup marks what no retry mends.
var errSetup = errors.New("wrong setup")

// shop is the agent's store, as the hub describes it.
type shop struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Phone    string `json:"phone"`
	Timezone string `json:"timezone"`
	Language string `json:"language"`
}

// zone falls back to this computer's, for a zone newer than this program.
func (s shop) zone() *time.Location {
	if zone, err := time.LoadLocation(s.Timezone); err == nil {
		return zone
	}
	return time.Local
}

// introduce finds out whose token the agent holds, and what the hub has on
// record of its trouble. The feed is not read before that: the agent might use
// up events that are meant for an app or a kitchen screen.
func (a *agent) introduce(ctx context.Context) error {
	a.trouble.telling.Lock()
	defer a.trouble.telling.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	s, err := a.identify(ctx)
	if err != nil {
		return err
	}
	if known := a.shop.Load(); known == nil || *known != s.shop {
		if err := a.journal.saveShop(s.shop); err != nil {
			return err
		}
		a.shop.Store(&s.shop)
		a.log.Info("printing for store", "store", s.ID)
	}
	a.trouble.told = &s.Trouble
	a.trouble.changed.ring()
	return nil
}

type storeView struct {
	shop
	Receiver string `json:"receiver"`
	Trouble  string `json:"trouble"`
}

func (a *agent) identify(ctx context.Context) (s storeView, err error) {
	stores, err := client.Call[client.Page[storeView]](ctx, a.hub, http.MethodGet, "/v1/stores", nil)
	if refused(err, http.StatusUnauthorized) {
		return s, fmt.Errorf("%w: the hub does not know the token; it may have been rotated", errSetup)
	} else if err != nil {
		return s, err
	}
	notAStore := fmt.Errorf("%w: the token is not a store's", errSetup)
	if len(stores.Items) != 1 {
		return s, notAStore
	}
	s = stores.Items[0]
	if !a.isStore {
		// In a chain of one store, any token sees just that. These two calls
		// change nothing, and only a store may make both.
		if err = a.hub.Ack(ctx, []string{}...); err == nil {
			err = a.hub.Trouble(ctx, s.ID, s.Trouble)
		}
		if refused(err, http.StatusForbidden) {
			return s, notAStore
		} else if err != nil {
			return s, err
		}
		a.isStore = true
	}
	if known := a.shop.Load(); known != nil && known.ID != s.ID {
		return s, fmt.Errorf("%w: the token is for store %s, and %s holds the tickets of store %s; give each store its own --data-dir",
			errSetup, s.ID, a.journal.db.Path(), known.ID)
	}
	if s.Receiver != "pull" {
		return s, fmt.Errorf("%w: the receiver of store %s is %s; an admin must set it to pull", errSetup, s.ID, s.Receiver)
	}
	return s, nil
}
