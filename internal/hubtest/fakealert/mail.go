package fakealert

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"orderhub/internal/config"
)

// What a MailServer expects, and the recipients in its Config.
const (
	MailUser     = "hub@example.com"
	MailPassword = "4e9a1c7d-mail-password"
	MailOps      = "ops@example.com"
	MailOwner    = "owner@example.com"
)

// MailServer is a real SMTP server. It wants a login, and a sender equal to it.
type MailServer struct {
	// Certificate is what a client has to trust in the two TLS modes. A hub
	// in the test's own process cannot be told to, so give that one "none".
	Certificate *x509.Certificate

	mode string
	port int

	mu       sync.Mutex
	refusals map[string]int
	failure  int
	hangUp   bool
	mails    []Mail
}

// Mail is an accepted mail, decoded.
type Mail struct {
	To      []string // whom it was delivered to
	Header  mail.Header
	Subject string
	Body    string // with \n line ends
	TLS     bool
}

// NewMailServer starts a server on loopback until the test ends. Its mode is
// "implicit", "starttls" or "none".
func NewMailServer(t testing.TB, mode string) *MailServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m := &MailServer{mode: mode, port: listener.Addr().(*net.TCPAddr).Port, refusals: map[string]int{}}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		return &mailSession{server: m, conn: conn}, nil
	}))
	server.Domain, server.ErrorLog = "localhost", log.New(io.Discard, "", 0)
	if mode == "none" {
		server.AllowInsecureAuth = true
	} else {
		// httptest has a certificate for 127.0.0.1.
		lender := httptest.NewTLSServer(nil)
		lender.Close()
		m.Certificate, server.TLSConfig = lender.Certificate(), &tls.Config{Certificates: lender.TLS.Certificates}
	}
	if mode == "implicit" {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		_ = server.Close()
		_ = listener.Close() // Serve may not have begun yet.
		serving.Wait()
	})
	return m
}

// Config returns the settings that reach this server.
func (m *MailServer) Config() config.Email {
	return config.Email{
		Host: "127.0.0.1", Port: m.port, TLS: m.mode,
		Username: MailUser, Password: MailPassword,
		From: "Orderhub <" + MailUser + ">", To: []string{MailOps, MailOwner},
	}
}

// Refuse answers one recipient with an SMTP code, such as 450 or 550, until that is 0.
func (m *MailServer) Refuse(recipient string, code int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusals[recipient] = code
}

// Fail answers every mail with an SMTP code, such as 451, until Fail(0).
func (m *MailServer) Fail(code int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failure = code
}

// HangUpAfterAccepting makes the server drop the connection after each mail, as QQ's does.
func (m *MailServer) HangUpAfterAccepting() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hangUp = true
}

// Mails returns the mails accepted so far.
func (m *MailServer) Mails() []Mail {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.mails)
}

type mailSession struct {
	server   *MailServer
	conn     *smtp.Conn
	loggedIn bool
	to       []string
	hangUp   bool
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if user != MailUser || password != MailPassword {
			// A client has to cope with a server that repeats the password.
			return &smtp.SMTPError{Code: 535, Message: "no login " + user + " with " + password}
		}
		s.loggedIn = true
		return nil
	}), nil
}

func (s *mailSession) Mail(from string, _ *smtp.MailOptions) error {
	if !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	if from != MailUser {
		return &smtp.SMTPError{Code: 553, Message: "the sender must be the login"}
	}
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	if code := s.server.refusals[to]; code != 0 {
		return &smtp.SMTPError{Code: code, Message: "mailbox unavailable"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	if err != nil {
		return err
	}
	_, encrypted := s.conn.TLSConnectionState()

	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	if s.server.failure != 0 {
		return &smtp.SMTPError{Code: s.server.failure, Message: "told to fail"}
	}
	s.server.mails = append(s.server.mails, Mail{
		To: s.to, Header: message.Header, Subject: subject, TLS: encrypted,
		Body: strings.TrimSuffix(strings.ReplaceAll(string(body), "\r\n", "\n"), "\n"),
	})
	s.hangUp = s.server.hangUp
	return nil
}

// Reset runs once a mail has been answered.
func (s *mailSession) Reset() {
	s.to = nil
	if s.hangUp {
		_ = s.conn.Conn().Close()
	}
}

func (s *mailSession) Logout() error { return nil }
