package account

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"orderhub/internal/db"
	"orderhub/web/guard"
)

// SessionLasts is how long a login is good for.
const SessionLasts = 30 * 24 * time.Hour

// Session is one login in one browser.
type Session struct {
	ID   int64
	User User
	// Address is where the login came from.
	Address   string
	CreatedAt time.Time
}

// LogIn starts a session and returns its token.
func (s *Service) LogIn(u User, address string) (token string, err error) {
	token = rand.Text()
	return token, s.db.Write(func(tx *db.Tx) error {
		if err := tx.Exec("DELETE FROM sessions WHERE ends_at <= ?", db.Millis(tx.Now)); err != nil {
			return err
		}
		tx.OnCommit(func() { s.log.Info("logged in", "user", u.Name, "address", address) })
		return tx.Exec("INSERT INTO sessions (token_hash, user, address, created_at, ends_at) VALUES (?, ?, ?, ?, ?)",
			guard.Hash(token), u.ID, address, db.Millis(tx.Now), db.Millis(tx.Now.Add(SessionLasts)))
	})
}

const selectSessions = "SELECT " + userColumns + ", sessions.id, address, sessions.created_at FROM sessions JOIN users ON users.id = user WHERE ends_at > ? "

func scanSession(row db.Row) (s Session, err error) {
	user, err := scanUser(row, &s.ID, &s.Address, db.Time(&s.CreatedAt))
	s.User = user
	return s, err
}

// Session returns a token's session, or nil if it has none.
func (s *Service) Session(ctx context.Context, token string) (*Session, error) {
	return db.Load(ctx, s.db, func(r *db.Reader) (*Session, error) {
		session, err := scanSession(r.Get(selectSessions+"AND token_hash = ?", db.Millis(time.Now()), guard.Hash(token)))
		if errors.Is(err, sql.ErrNoRows) {
			return nil, nil
		}
		return &session, err
	})
}

// Sessions returns a user's sessions, newest first.
func (s *Service) Sessions(ctx context.Context, u User) ([]Session, error) {
	return db.Load(ctx, s.db, func(r *db.Reader) ([]Session, error) {
		return db.All(r, scanSession, selectSessions+"AND user = ? ORDER BY sessions.id DESC", db.Millis(time.Now()), u.ID)
	})
}

// LogOut ends one of a user's sessions.
func (s *Service) LogOut(u User, session int64) error {
	return s.db.Write(func(tx *db.Tx) error { return tx.Exec("DELETE FROM sessions WHERE user = ? AND id = ?", u.ID, session) })
}

// LogOutEverywhere ends all of a user's sessions.
func (s *Service) LogOutEverywhere(name string) error {
	return s.change(name, "logged out everywhere", func(tx *db.Tx, u User) error { return tx.Exec("DELETE FROM sessions WHERE user = ?", u.ID) })
}

// EndLogins ends every session and every link.
func EndLogins(tx *db.Tx) error {
	return errors.Join(tx.Exec("DELETE FROM sessions"), tx.Exec("DELETE FROM user_links"))
}
