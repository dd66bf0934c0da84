package intake

import (
	"crypto/rand"
	"crypto/subtle"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"orderhub/internal/party"
)

// door lets apps into the embedded server. Permissions alone would not hold
// them: the server answers a publish on any reply subject, with its own rights.
// So each app has an account to itself, from which only its orders lead out.
type door struct {
	parties *party.Registry
	log     *slog.Logger
	// hubToken is for the hub's own connection, and never leaves the process.
	hubToken string

	opened   chan struct{}
	closed   chan struct{}
	sweeping sync.WaitGroup
	server   *server.Server

	mu       sync.Mutex
	accounts map[string]*server.Account // by app
	tokens   map[uint64]string          // by connection
}

func newDoor(parties *party.Registry, log *slog.Logger) *door {
	return &door{
		parties: parties, log: log, hubToken: rand.Text(), opened: make(chan struct{}), closed: make(chan struct{}),
		accounts: map[string]*server.Account{}, tokens: map[uint64]string{},
	}
}

// open begins to let apps in, and to put out those whose token has ended: on a change, or as time passes.
func (d *door) open(s *server.Server, changed <-chan struct{}) error {
	if err := s.GlobalAccount().AddServiceExport(subjects, nil); err != nil {
		return err
	}
	d.server = s
	close(d.opened)
	d.sweeping.Go(func() {
		for {
			select {
			case <-d.closed:
				return
			case <-changed:
			case <-time.After(lookEvery):
			}
			d.sweep()
		}
	})
	return nil
}

func (d *door) close() {
	close(d.closed)
	d.sweeping.Wait()
}

// Check is called by the server for each new connection.
func (d *door) Check(c server.ClientAuthentication) bool {
	// The port opens a moment before the door, and a client that is refused may give up for good.
	select {
	case <-d.opened:
	case <-time.After(handshakeTimeout):
		return false
	}
	login := c.GetOpts()
	if subtle.ConstantTimeCompare([]byte(login.Token), []byte(d.hubToken)) == 1 {
		return true
	}
	app := d.parties.Authenticate(login.Password)
	if app == nil || app.Kind != party.App || app.ID != login.Username {
		if d.parties.Get(party.App, login.Username) == nil {
			login.Username = "(no app)" // the server logs it, and it may be a token in the wrong place
		}
		return false
	}
	account, err := d.admit(app.ID, c.GetID(), login.Password)
	if err != nil {
		d.log.Error("let an app into the queue entrance", "app", app.ID, "error", err)
		return false
	}
	c.RegisterUser(&server.User{Username: app.ID, Account: account, Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{subjectOf(app.ID, "*")}},
		Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}},
	}})
	return true
}

func (d *door) admit(app string, connection uint64, token string) (*server.Account, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.accounts[app] == nil {
		account, _ := d.server.LookupOrRegisterAccount("app-" + app)
		own := subjectOf(app, "*")
		if err := account.AddServiceImport(d.server.GlobalAccount(), own, own); err != nil {
			return nil, err
		}
		d.accounts[app] = account
	}
	d.tokens[connection] = token
	return d.accounts[app], nil
}

func (d *door) sweep() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for connection, token := range d.tokens {
		if d.server.GetClient(connection) == nil || d.parties.Authenticate(token) == nil {
			_ = d.server.DisconnectClientByID(connection) // fails if it has left already
			delete(d.tokens, connection)
		}
	}
}
