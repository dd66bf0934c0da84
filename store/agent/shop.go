package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
	_ "time/tzdata" // Windows has no zone files

	"orderhub/internal/client"
)

// Keys of what the journal remembers besides orders.
const (
	shopKey    = "shop"
	troubleKey = "trouble"
)

var errWrongToken = errors.New("wrong token")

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

// restore loads what the agent needs to print while the hub is away.
func (a *agent) restore(ctx context.Context) error {
	saved, err := a.journal.recall(ctx, shopKey)
	if err != nil || saved == "" {
		return err
	}
	var s shop
	if err := json.Unmarshal([]byte(saved), &s); err != nil {
		return fmt.Errorf("read the saved store: %w", err)
	}
	a.shop.Store(&s)
	a.trouble.told, err = a.journal.recall(ctx, troubleKey)
	return err
}

// introduce finds out whose token the agent holds. The feed is not read before
// that: with an app's token, the agent would use up the app's events.
func (a *agent) introduce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stores, err := client.Call[client.Page[shop]](ctx, a.hub, http.MethodGet, "/v1/stores", nil)
	if refused(err, http.StatusUnauthorized) {
		return fmt.Errorf("%w: the hub does not know it; it may have been rotated", errWrongToken)
	} else if err != nil {
		return err
	}
	notAStore := fmt.Errorf("%w: it is not a store's", errWrongToken)
	if len(stores.Items) != 1 {
		return notAStore
	}
	s, known := stores.Items[0], a.shop.Load()
	if known != nil && known.ID != s.ID {
		return fmt.Errorf("%w: it is for store %s, and %s holds the tickets of store %s; give each store its own --data-dir",
			errWrongToken, s.ID, a.journal.db.Path(), known.ID)
	}
	// An app sees the stores too, but may not speak for one.
	if err := a.repeatTrouble(ctx, s.ID); refused(err, http.StatusForbidden) {
		return notAStore
	} else if err != nil {
		return err
	}
	if known != nil && *known == s {
		return nil
	}
	saved, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := a.journal.remember(shopKey, string(saved)); err != nil {
		return err
	}
	a.shop.Store(&s)
	a.trouble.changed.ring()
	a.log.Info("printing for store", "store", s.ID)
	return nil
}
