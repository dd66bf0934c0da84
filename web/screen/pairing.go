package screen

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"net/http"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"orderhub/internal/db"
	"orderhub/internal/problem"
	"orderhub/order"
	"orderhub/web/guard"
)

const (
	// Path is where the screens are served, and where a pairing code is typed.
	Path = "/screen"

	// InvitationLasts is how long an unused link and its code are good for.
	InvitationLasts = time.Hour

	codeLength = 8
	// Crockford's base 32, which has no two characters that look alike.
	codeAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
)

// Kind is what a paired device may do.
type Kind string

// The kinds.
const (
	Kitchen Kind = "kitchen" // sees and moves its store's orders, and pauses the store
	Board   Kind = "board"   // sees pickup numbers
)

// Screen is a paired device.
type Screen struct {
	ID       int64
	Store    string
	Kind     Kind
	Name     string
	PairedAt time.Time
	// LastSeen is up to a minute behind.
	LastSeen time.Time
}

func (sc Screen) path() string { return Path + "/" + string(sc.Kind) + "/" + sc.Store }

// Invitation pairs one device, by its link or by its code. It is shown once.
type Invitation struct {
	// Link is a path, to follow the hub's address.
	Link string
	// Code is typed at Path.
	Code   string
	EndsAt time.Time
}

// Invite makes an invitation to become one of a store's screens. The name, such as "Bar", may be "".
func (s *Service) Invite(by order.Actor, store string, kind Kind, name string) (Invitation, error) {
	_, err := s.stores.Get(store)
	if err = cmp.Or(err, problem.CheckText("name", name)); err != nil {
		return Invitation{}, err
	}
	if kind != Kitchen && kind != Board {
		return Invitation{}, problem.Invalid("kind", "%s is not kitchen or board", problem.Quote(string(kind)))
	}
	token, code := rand.Text(), make([]byte, codeLength)
	_, _ = rand.Read(code) // never fails
	for i, b := range code {
		code[i] = codeAlphabet[int(b)%len(codeAlphabet)]
	}
	invitation := Invitation{Link: Path + "/pair/" + token, Code: string(code[:codeLength/2]) + "-" + string(code[codeLength/2:])}
	err = s.db.Write(func(tx *db.Tx) error {
		invitation.EndsAt = tx.Now.Add(InvitationLasts)
		tx.OnCommit(func() { s.log.Info("screen invited", "store", store, "kind", kind, "by", by.String()) })
		return errors.Join(
			tx.Exec("DELETE FROM screen_invitations WHERE ends_at <= ?", db.Millis(tx.Now)),
			tx.Exec("INSERT INTO screen_invitations VALUES (?, ?, ?, ?, ?, ?)",
				guard.Hash(token), guard.Hash(string(code)), store, kind, strings.TrimSpace(name), db.Millis(invitation.EndsAt)),
		)
	})
	return invitation, err
}

var codeSpellings = strings.NewReplacer("O", "0", "I", "1", "L", "1", "-", "", "—", "", "–", "", " ", "")

// readCode takes a code as people type it, also with a Chinese keyboard's wide letters.
func readCode(typed string) string {
	return codeSpellings.Replace(strings.ToUpper(norm.NFKC.String(strings.TrimSpace(typed))))
}

// proof is the hash of an invitation's link or of its code. They are kept apart, because only tries of a code are limited.
type proof struct{ link, code []byte }

var errInvitationGone = problem.New(http.StatusGone, "invitation_gone", "the link or code is wrong, used or expired")

// invited returns the screen that an invitation would make.
func invited(r *db.Reader, p proof) (sc Screen, err error) {
	err = r.Get("SELECT store, kind, name FROM screen_invitations WHERE (link_hash = ? OR code_hash = ?) AND ends_at > ?",
		p.link, p.code, db.Millis(time.Now())).Scan(&sc.Store, &sc.Kind, &sc.Name)
	if errors.Is(err, sql.ErrNoRows) {
		return sc, errInvitationGone
	}
	return sc, err
}

// pair uses up an invitation, and returns the new screen with its token.
func (s *Service) pair(p proof) (sc Screen, token string, err error) {
	token = rand.Text()
	err = s.db.Write(func(tx *db.Tx) (err error) {
		if sc, err = invited(tx.Reader, p); err != nil {
			return err
		}
		if err := tx.Exec("DELETE FROM screen_invitations WHERE link_hash = ? OR code_hash = ?", p.link, p.code); err != nil {
			return err
		}
		tx.OnCommit(func() { s.log.Info("screen paired", "store", sc.Store, "kind", sc.Kind, "screen", sc.ID) })
		sc.ID, err = tx.Insert("INSERT INTO screens (token_hash, store, kind, name, paired_at, last_seen) VALUES (?1, ?2, ?3, ?4, ?5, ?5)",
			guard.Hash(token), sc.Store, sc.Kind, sc.Name, db.Millis(tx.Now))
		return err
	})
	return sc, token, err
}

func (s *Service) screens(ctx context.Context, condition string, args ...any) ([]Screen, error) {
	return db.Load(ctx, s.db, func(r *db.Reader) ([]Screen, error) {
		return db.All(r, func(row db.Row) (sc Screen, err error) {
			err = row.Scan(&sc.ID, &sc.Store, &sc.Kind, &sc.Name, db.Time(&sc.PairedAt), db.Time(&sc.LastSeen))
			return sc, err
		}, "SELECT id, store, kind, name, paired_at, last_seen FROM screens WHERE "+condition+" ORDER BY id", args...)
	})
}

// List returns a store's screens, oldest first.
func (s *Service) List(ctx context.Context, store string) ([]Screen, error) {
	return s.screens(ctx, "store = ?", store)
}

// Revoke ends one of a store's screens at once. A repeat does nothing.
func (s *Service) Revoke(by order.Actor, store string, id int64) error {
	return s.db.Write(func(tx *db.Tx) error {
		removed, err := tx.Update("DELETE FROM screens WHERE store = ? AND id = ?", store, id)
		if removed > 0 {
			tx.OnCommit(func() {
				s.log.Info("screen revoked", "store", store, "screen", id, "by", by.String())
				s.wake(store)
			})
		}
		return err
	})
}
