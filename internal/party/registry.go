package party

import (
	"cmp"
	"database/sql"
	_ "embed"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/problem"
)

// Schema creates this package's tables.
//
//go:embed schema.sql
var Schema string

// Registry holds every store and app, in memory as well as on disk.
type Registry struct {
	db        *db.DB
	log       *slog.Logger
	zone      *time.Location
	client    *http.Client
	observers []func(*Party)

	mu      sync.RWMutex
	parties map[key]*Party
	tokens  map[tokenHash]key
}

type key struct {
	kind Kind
	id   string
}

// New returns an empty registry. zone is for stores that name none, and timeout bounds each Post.
func New(d *db.DB, zone *time.Location, timeout time.Duration, log *slog.Logger) *Registry {
	return &Registry{db: d, log: log, zone: zone, client: newClient(timeout), parties: map[key]*Party{}, tokens: map[tokenHash]key{}}
}

// Zone is the chain's.
func (r *Registry) Zone() *time.Location { return r.zone }

// Observe has fn told of each change, after its commit. fn must be quick. Call it before serving.
func (r *Registry) Observe(fn func(*Party)) { r.observers = append(r.observers, fn) }

// Load reads all parties.
func (r *Registry) Load(reader *db.Reader) error {
	keys, err := db.All(reader, func(row db.Row) (k key, err error) {
		err = row.Scan(&k.kind, &k.id)
		return k, err
	}, "SELECT kind, id FROM parties")
	if err != nil {
		return err
	}
	for _, k := range keys {
		p, err := r.read(reader, k.kind, k.id)
		if err != nil {
			return err
		}
		r.remember(p)
	}
	return nil
}

func (r *Registry) read(reader *db.Reader, kind Kind, id string) (*Party, error) {
	p := &Party{Kind: kind, ID: id}
	err := reader.Get(`SELECT name, push_url, receiver, disabled, timezone, phone, auto_accept, payment_check_url, created_at
		FROM parties WHERE kind = ? AND id = ?`, kind, id).Scan(&p.Name, &p.PushURL, &p.receiver, &p.Disabled,
		&p.timezone, &p.Phone, &p.AutoAccept, &p.PaymentCheckURL, db.Time(&p.CreatedAt))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, problem.NotFound(string(kind), id)
	}
	if err != nil {
		return nil, err
	}
	if err := r.locate(p); err != nil {
		return nil, err
	}
	return p, p.readCredentials(reader)
}

func (r *Registry) locate(p *Party) (err error) {
	if p.timezone == "" {
		p.Location = r.zone
		return nil
	}
	if p.Location, err = time.LoadLocation(p.timezone); err != nil || p.timezone == "Local" {
		return problem.Invalid("timezone", "%s is not a zone name like Asia/Shanghai", problem.Quote(p.timezone))
	}
	return nil
}

func (r *Registry) remember(p *Party) {
	r.mu.Lock()
	defer r.mu.Unlock()
	k := key{p.Kind, p.ID}
	if old := r.parties[k]; old != nil {
		for _, c := range old.credentials {
			delete(r.tokens, c.hash)
		}
	}
	r.parties[k] = p
	for _, c := range p.credentials {
		r.tokens[c.hash] = k
	}
}

func (r *Registry) announce(tx *db.Tx, p *Party, what string) {
	tx.OnCommit(func() {
		r.remember(p)
		r.log.Info(what, string(p.Kind), p.ID, "receiver", p.Receiver(), "disabled", p.Disabled)
		for _, observe := range r.observers {
			observe(p)
		}
	})
}

// Get returns a party, or nil if there is none.
func (r *Registry) Get(kind Kind, id string) *Party {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.parties[key{kind, id}]
}

// All returns the parties of one kind, newest first.
func (r *Registry) All(kind Kind) []*Party {
	var all []*Party
	r.mu.RLock()
	for k, p := range r.parties {
		if k.kind == kind {
			all = append(all, p)
		}
	}
	r.mu.RUnlock()
	slices.SortFunc(all, func(a, b *Party) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), strings.Compare(a.ID, b.ID))
	})
	return all
}

// Put creates or changes a party. Only a new one comes with keys.
func (r *Registry) Put(kind Kind, id string, settings Settings) (p *Party, keys *Keys, err error) {
	if err := problem.CheckID("id", id); err != nil {
		return nil, nil, err
	}
	err = r.db.Write(func(tx *db.Tx) error {
		p, err = r.read(tx.Reader, kind, id)
		missing := problem.From(err)
		isNew := missing != nil && missing.Status == http.StatusNotFound
		if isNew {
			p = &Party{Kind: kind, ID: id, CreatedAt: tx.Now}
		} else if err != nil {
			return err
		}
		if err := cmp.Or(p.change(settings), r.locate(p)); err != nil {
			return err
		}
		r.announce(tx, p, "settings saved")
		err := tx.Exec(`INSERT INTO parties VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET (name, push_url, receiver, disabled, timezone, phone, auto_accept, payment_check_url) =
			(excluded.name, excluded.push_url, excluded.receiver, excluded.disabled, excluded.timezone, excluded.phone,
			 excluded.auto_accept, excluded.payment_check_url)`,
			kind, id, p.Name, p.PushURL, p.receiver, p.Disabled, p.timezone, p.Phone, p.AutoAccept, p.PaymentCheckURL, db.Millis(p.CreatedAt))
		if err == nil && isNew {
			keys, err = p.issue(tx)
		}
		return err
	})
	return p, keys, err
}
