package channel

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"orderhub/internal/config"
	"orderhub/internal/hubtest/fakealert"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func trusting(server *fakealert.MailServer, c config.Email) *email {
	e := newEmail(c)
	if server.Certificate != nil {
		e.tls.RootCAs = x509.NewCertPool()
		e.tls.RootCAs.AddCert(server.Certificate)
	}
	return e
}

func wantReached(t *testing.T, server *fakealert.MailServer, want ...string) {
	t.Helper()
	var got []string
	for _, mail := range server.Mails() {
		got = append(got, mail.To...)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("mail went to %v, want %v", got, want)
	}
}

func isPartial(err error) bool { return errors.As(err, new(*PartialError)) }

func TestEmailInEachTLSMode(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"implicit", "starttls", "none"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			server := fakealert.NewMailServer(t, mode)
			mustSend(t, trusting(server, server.Config()), notice)

			wantReached(t, server, fakealert.MailOps, fakealert.MailOwner)
			mail := server.Mails()[0]
			if mail.Subject != notice.Title || mail.Body != notice.Body || mail.TLS != (mode != "none") {
				t.Errorf("got %+v", mail)
			}
		})
	}
}

func TestEmailAcceptedBeforeAHangUpIsSent(t *testing.T) {
	t.Parallel()
	server := fakealert.NewMailServer(t, "implicit")
	server.HangUpAfterAccepting()
	mustSend(t, trusting(server, server.Config()), notice)
	wantReached(t, server, fakealert.MailOps, fakealert.MailOwner)
}

func TestEmailRetryReachesOnlyThoseWhoLackIt(t *testing.T) {
	t.Parallel()
	server := fakealert.NewMailServer(t, "none")
	e := newEmail(server.Config())

	server.Fail(451)
	wantFailure(t, e.Send(t.Context(), notice), "451")
	server.Fail(0)
	server.Refuse(fakealert.MailOps, 450)
	err := e.Send(t.Context(), notice)
	wantFailure(t, err, fakealert.MailOps)
	if isPartial(err) {
		t.Error("a temporary refusal is not to be retried")
	}
	wantReached(t, server, fakealert.MailOwner)

	server.Refuse(fakealert.MailOps, 0)
	mustSend(t, e, notice)
	mustSend(t, e, notice)
	wantReached(t, server, fakealert.MailOwner, fakealert.MailOps)

	mustSend(t, e, Message{ID: "2", Title: notice.Title, Body: notice.Body})
	id := func(i int) string { return server.Mails()[i].Header.Get("Message-ID") }
	if id(0) != id(1) || id(1) == id(2) || !strings.HasSuffix(id(0), "@example.com>") {
		t.Errorf("got Message-IDs %s, %s and %s; want only the first two equal", id(0), id(1), id(2))
	}
}

func TestEmailBadRecipientDoesNotSilenceTheOthers(t *testing.T) {
	t.Parallel()
	server := fakealert.NewMailServer(t, "none")
	e := newEmail(server.Config())

	server.Refuse(fakealert.MailOps, 550)
	err := e.Send(t.Context(), notice)
	wantFailure(t, err, fakealert.MailOps)
	if !isPartial(err) {
		t.Errorf("got %T, want a *PartialError", err)
	}
	wantReached(t, server, fakealert.MailOwner)

	server.Refuse(fakealert.MailOwner, 550)
	if err := e.Send(t.Context(), Message{ID: "2"}); err == nil || isPartial(err) {
		t.Errorf("got %#v for a mail that nobody has", err)
	}
}

func TestEmailSaysWhatToFix(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		mode, advice string
		spoil        func(*config.Email)
	}{
		{"none", "alerts.email.username and password", func(c *config.Email) { c.Username = "other@example.com" }},
		{"none", "alerts.email.from", func(c *config.Email) { c.From = "other@example.com" }},
		{"none", "need a login", func(c *config.Email) { c.Username, c.Password = "", "" }},
		{"none", "does not support STARTTLS", func(c *config.Email) { c.TLS = "starttls" }},
		{"starttls", "set alerts.email.tls to starttls", func(c *config.Email) { c.TLS = "implicit" }},
		{"starttls", "certificate is not trusted", func(*config.Email) {}},
		{"implicit", "certificate is not trusted", func(*config.Email) {}},
	} {
		t.Run(test.mode+" "+test.advice, func(t *testing.T) {
			t.Parallel()
			server := fakealert.NewMailServer(t, test.mode)
			c := server.Config()
			test.spoil(&c)
			wantFailure(t, newEmail(c).Send(t.Context(), notice), test.advice)
			wantReached(t, server)
		})
	}
}

func TestEmailKeepsAnyTitleAsText(t *testing.T) {
	t.Parallel()
	server := fakealert.NewMailServer(t, "none")
	e := newEmail(server.Config())
	for i, test := range []struct{ title, subject string }{
		{"Shop\nBcc: x@example.com", "Shop Bcc: x@example.com"},
		{"=?utf-8?q?other?=", "= ?utf-8?q?other?="},
		{strings.Repeat("茶", 500), strings.Repeat("茶", 66) + "…"},
	} {
		mustSend(t, e, Message{Title: test.title})
		mail := server.Mails()[i]
		if mail.Subject != test.subject || mail.Header.Get("Bcc") != "" || !strings.Contains(mail.Body, test.title) {
			t.Errorf("title %q gave %+v", test.title, mail)
		}
	}
}

func TestEmailSize(t *testing.T) {
	t.Parallel()
	server := fakealert.NewMailServer(t, "none")
	e := newEmail(server.Config())
	body := strings.Repeat("x", e.MaxBytes())
	mustSend(t, e, Message{Body: body})
	if server.Mails()[0].Body != body {
		t.Error("one long line did not arrive whole")
	}
	wantFailure(t, e.Send(t.Context(), Message{Title: "x", Body: body}), "over the limit")
}

func TestEmailLeavesASilentServerWithItsContext(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			cancel()
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	c := config.Email{
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, TLS: "starttls",
		From: fakealert.MailUser, To: []string{fakealert.MailOps},
	}
	if err := newEmail(c).Send(ctx, notice); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
