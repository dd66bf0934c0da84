// Package account keeps the users of the status page, their sessions and their
// one-use links. It holds nothing in memory, so a change that another process
// makes to the database counts at once.
package account

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"orderhub/internal/db"
	"orderhub/internal/problem"
)

// Schema creates this package's tables.
//
//go:embed schema.sql
var Schema string

// Role is what a user may do.
type Role string

// The roles.
const (
	Admin    Role = "admin"
	ReadOnly Role = "read-only"
)

// TokenUser is the name under which the history shows what was done with admin_token. No user can have it.
const TokenUser = "token"

const maxName = 40

// User is a person who can log in.
type User struct {
	ID          int64
	Name        string
	Role        Role
	HasPassword bool
	CreatedAt   time.Time
}

// Service keeps the accounts.
type Service struct {
	db  *db.DB
	log *slog.Logger
}

// New returns the service.
func New(d *db.DB, log *slog.Logger) *Service { return &Service{db: d, log: log} }

const userColumns = "users.id, name, role, length(password) > 0, users.created_at"

// scanUser reads userColumns, and then any further columns into more.
func scanUser(row db.Row, more ...any) (u User, err error) {
	err = row.Scan(append([]any{&u.ID, &u.Name, &u.Role, &u.HasPassword, db.Time(&u.CreatedAt)}, more...)...)
	return u, err
}

func findUser(r *db.Reader, name string) (User, error) {
	u, err := scanUser(r.Get("SELECT "+userColumns+" FROM users WHERE name = ?", strings.TrimSpace(name)))
	if errors.Is(err, sql.ErrNoRows) {
		return u, problem.NotFound("user", name)
	}
	return u, err
}

// Users returns every user, by name.
func (s *Service) Users(ctx context.Context) ([]User, error) {
	return db.Load(ctx, s.db, func(r *db.Reader) ([]User, error) {
		return db.All(r, func(row db.Row) (User, error) { return scanUser(row) }, "SELECT "+userColumns+" FROM users ORDER BY name")
	})
}

// Find returns the user of a name.
func (s *Service) Find(ctx context.Context, name string) (User, error) {
	return db.Load(ctx, s.db, func(r *db.Reader) (User, error) { return findUser(r, name) })
}

// HasAdmin reports whether the first run is over.
func (s *Service) HasAdmin(ctx context.Context) (bool, error) { return db.Load(ctx, s.db, hasAdmin) }

func hasAdmin(r *db.Reader) (found bool, err error) {
	err = r.Get("SELECT EXISTS (SELECT 1 FROM users WHERE role = ?)", Admin).Scan(&found)
	return found, err
}

// Add creates a user. One with the password "" gets in only through a link.
func (s *Service) Add(name string, role Role, password string) (u User, err error) {
	hash := []byte{}
	if password != "" {
		if hash, err = hashPassword(password); err != nil {
			return u, err
		}
	}
	err = s.db.Write(func(tx *db.Tx) (err error) {
		u, err = s.add(tx, name, role, hash)
		return err
	})
	return u, err
}

func (s *Service) add(tx *db.Tx, name string, role Role, hash []byte) (User, error) {
	name = strings.TrimSpace(name)
	if name == "" || !utf8.ValidString(name) || utf8.RuneCountInString(name) > maxName ||
		strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return User{}, problem.New(http.StatusUnprocessableEntity, "bad_name", "name: is not 1 to %d printable characters", maxName)
	}
	if err := role.check(); err != nil {
		return User{}, err
	}
	added, err := tx.Update("INSERT INTO users (name, role, password, created_at) VALUES (?, ?, coalesce(?, x''), ?) ON CONFLICT DO NOTHING",
		name, role, hash, db.Millis(tx.Now))
	if err != nil {
		return User{}, err
	}
	if added == 0 || strings.EqualFold(name, TokenUser) {
		return User{}, problem.Conflict("name_taken", "name: %s is taken", problem.Quote(name))
	}
	tx.OnCommit(func() { s.log.Info("user added", "user", name, "role", role) })
	return findUser(tx.Reader, name)
}

func (r Role) check() error {
	if r != Admin && r != ReadOnly {
		return problem.Invalid("role", "%s is not admin or read-only", problem.Quote(string(r)))
	}
	return nil
}

// SetRole changes what a user may do, from the next request on.
func (s *Service) SetRole(name string, role Role) error {
	if err := role.check(); err != nil {
		return err
	}
	return s.change(name, "user made "+string(role), func(tx *db.Tx, u User) error {
		return tx.Exec("UPDATE users SET role = ? WHERE id = ?", role, u.ID)
	})
}

// Remove deletes a user, with their sessions and links. What they did keeps their name.
func (s *Service) Remove(name string) error {
	return s.change(name, "user removed", func(tx *db.Tx, u User) error { return tx.Exec("DELETE FROM users WHERE id = ?", u.ID) })
}

// change refuses whatever would leave the hub without an admin.
func (s *Service) change(name, what string, fn func(*db.Tx, User) error) error {
	return s.db.Write(func(tx *db.Tx) error {
		u, err := findUser(tx.Reader, name)
		if err != nil {
			return err
		}
		if err := fn(tx, u); err != nil {
			return err
		}
		left, err := hasAdmin(tx.Reader)
		if err == nil && !left && u.Role == Admin {
			return problem.Conflict("last_admin", "%s is the only admin", u.Name)
		}
		tx.OnCommit(func() { s.log.Info(what, "user", u.Name) })
		return err
	})
}
