package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"
	"sync"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// party is the admin, an app or a store.
type party struct {
	ID      string `json:"id"`
	role    string
	pushURL string
	webhook *standardwebhooks.Webhook
}

// parties are kept in memory too, so that a token check costs no round trip.
type parties struct {
	mu      sync.RWMutex
	byToken map[[sha256.Size]byte]*party
	stores  map[string]*party
}

func hash(token string) [sha256.Size]byte { return sha256.Sum256([]byte(token)) }

func newParties(adminToken string) *parties {
	return &parties{
		byToken: map[[sha256.Size]byte]*party{hash(adminToken): {role: "admin"}},
		stores:  map[string]*party{},
	}
}

func (p *parties) caller(r *http.Request) *party {
	token := hash(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.byToken[token]
}

func (p *parties) store(id string) *party {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.stores[id]
}

func (s *server) listStores(*http.Request, *party) (int, any, error) {
	s.parties.mu.RLock()
	defer s.parties.mu.RUnlock()
	items := []*party{}
	for _, store := range s.parties.stores {
		items = append(items, store)
	}
	return http.StatusOK, map[string][]*party{"items": items}, nil
}

func (s *server) register(role string) handler {
	return func(r *http.Request, _ *party) (int, any, error) {
		var in struct {
			Name    string `json:"name"`
			PushURL string `json:"push_url"`
			// Receiver is only checked: there is no feed.
			Receiver string `json:"receiver"`
		}
		if err := decode(r, &in); err != nil {
			return 0, nil, err
		}
		if role == "store" && in.Receiver != "push" {
			return 0, nil, invalid("receiver: only push is served")
		}
		p := &party{ID: r.PathValue("id"), role: role, pushURL: in.PushURL}
		token, secret := rand.Text(), "whsec_"+base64.StdEncoding.EncodeToString([]byte(rand.Text()))
		var err error
		if p.webhook, err = standardwebhooks.NewWebhook(secret); err != nil {
			return 0, nil, err
		}
		tokenHash := hash(token)
		if _, err := s.db.Exec(r.Context(), "INSERT INTO parties VALUES ($1, $2, $3, $4, $5, $6)",
			role, p.ID, in.Name, in.PushURL, tokenHash[:], secret); err != nil {
			return 0, nil, err
		}
		s.parties.mu.Lock()
		defer s.parties.mu.Unlock()
		s.parties.byToken[tokenHash] = p
		if role == "store" {
			s.parties.stores[p.ID] = p
		}
		return http.StatusCreated, map[string]string{"id": p.ID, "token": token, "signing_secret": secret}, nil
	}
}
