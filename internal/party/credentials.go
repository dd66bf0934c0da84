package party

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"orderhub/internal/db"
)

// DefaultOverlap is how long old keys last after a rotation, unless the admin says otherwise.
const DefaultOverlap = 24 * time.Hour

// Keys are shown once, when they are made.
type Keys struct {
	Token         string `json:"token"`
	SigningSecret string `json:"signing_secret"`
}

// Tokens are random and long, so a plain hash is enough to make a stolen database useless for calls.
type tokenHash [sha256.Size]byte

type credential struct {
	hash   tokenHash
	signer *webhooks.Webhook
	endsAt time.Time
}

func (c credential) valid(now time.Time) bool { return c.endsAt.IsZero() || now.Before(c.endsAt) }

func (p *Party) readCredentials(r *db.Reader) (err error) {
	p.credentials, err = db.All(r, func(row db.Row) (c credential, err error) {
		var hash []byte
		var secret string
		if err := row.Scan(&hash, &secret, db.Time(&c.endsAt)); err != nil {
			return c, err
		}
		copy(c.hash[:], hash)
		c.signer, err = webhooks.NewWebhook(secret)
		return c, err
	}, "SELECT token_hash, signing_secret, ends_at FROM credentials WHERE kind = ? AND party = ? ORDER BY rowid DESC", p.Kind, p.ID)
	return err
}

func (p *Party) issue(tx *db.Tx) (*Keys, error) {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // never fails
	keys := &Keys{
		Token:         "oh_" + string(p.Kind) + "_" + rand.Text(),
		SigningSecret: "whsec_" + base64.StdEncoding.EncodeToString(secret),
	}
	hash := sha256.Sum256([]byte(keys.Token))
	if err := tx.Exec("INSERT INTO credentials VALUES (?, ?, ?, ?, 0)", hash[:], p.Kind, p.ID, keys.SigningSecret); err != nil {
		return nil, err
	}
	return keys, p.readCredentials(tx.Reader)
}

// Rotate makes new keys. All older ones end within overlap.
func (r *Registry) Rotate(kind Kind, id string, overlap time.Duration) (p *Party, keys *Keys, err error) {
	err = r.db.Write(func(tx *db.Tx) error {
		if p, err = r.read(tx.Reader, kind, id); err != nil {
			return err
		}
		end := db.Millis(tx.Now.Add(overlap))
		err := tx.Exec("UPDATE credentials SET ends_at = ?1 WHERE kind = ?2 AND party = ?3 AND (ends_at = 0 OR ends_at > ?1)", end, kind, id)
		if err != nil {
			return err
		}
		if err := tx.Exec("DELETE FROM credentials WHERE kind = ? AND party = ? AND ends_at <= ?", kind, id, db.Millis(tx.Now)); err != nil {
			return err
		}
		r.announce(tx, p, "keys rotated")
		keys, err = p.issue(tx)
		return err
	})
	return p, keys, err
}

// Authenticate returns whose token this is, or nil. A disabled app's tokens
// end. A disabled store's do not, because it may have paid orders to finish.
func (r *Registry) Authenticate(token string) *Party {
	hash := tokenHash(sha256.Sum256([]byte(token)))
	r.mu.RLock()
	p := r.parties[r.tokens[hash]]
	r.mu.RUnlock()
	if p == nil || p.Kind == App && p.Disabled {
		return nil
	}
	now := time.Now()
	if !slices.ContainsFunc(p.credentials, func(c credential) bool { return c.hash == hash && c.valid(now) }) {
		return nil
	}
	return p
}
