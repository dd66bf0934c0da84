package channel

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"orderhub/internal/config"
)

const (
	emailMaxBytes   = 256 << 10
	emailMaxSubject = 200
	emailTimeout    = 30 * time.Second
	// How many messages' recipients are remembered for retries.
	emailMemory = 1000
)

// email sends one mail to all recipients over SMTP.
type email struct {
	config config.Email
	tls    *tls.Config

	turn   turn // guards recent
	recent []*mailing
}

// mailing records who already has a message.
type mailing struct {
	id      string
	reached []string
}

func newEmail(c config.Email) *email {
	// Go no longer offers RSA key exchange unasked, and some older mail servers know no other.
	suites := []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
	for _, suite := range tls.CipherSuites() {
		suites = append(suites, suite.ID)
	}
	return &email{
		config: c,
		tls:    &tls.Config{ServerName: c.Host, MinVersion: tls.VersionTLS12, CipherSuites: suites},
		turn:   make(turn, 1),
	}
}

func (e *email) Name() string  { return "email" }
func (e *email) MaxBytes() int { return emailMaxBytes }

func (e *email) Send(ctx context.Context, m Message) error {
	if size := len(m.Title) + len(m.Body); size > emailMaxBytes {
		return fmt.Errorf("a message of %d bytes is over the limit of %d for e-mail", size, emailMaxBytes)
	}
	if err := e.turn.take(ctx); err != nil {
		return err
	}
	defer e.turn.release()
	ctx, cancel := context.WithTimeout(ctx, emailTimeout)
	defer cancel()

	sent := e.mailing(m.ID)
	refusals, err := e.deliver(ctx, m, sent)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("no answer from the mail server; check alerts.email.host, port and tls: %w", ctx.Err())
	}
	failure := redact(errors.Join(append(refusals, err)...), e.config.Password)
	if failure != nil && err == nil && len(sent.reached) > 0 && !slices.ContainsFunc(refusals, isTemporary) {
		return &PartialError{Err: failure}
	}
	return failure
}

func (e *email) mailing(id string) *mailing {
	if i := slices.IndexFunc(e.recent, func(m *mailing) bool { return m.id == id }); i >= 0 && id != "" {
		return e.recent[i]
	}
	fresh := &mailing{id: id}
	e.recent = append(e.recent[max(0, len(e.recent)-emailMemory+1):], fresh)
	return fresh
}

// deliver mails those who do not have m yet. It gives the SMTP commands itself,
// as go-mail's Send drops a mail for everyone when one recipient is refused.
func (e *email) deliver(ctx context.Context, m Message, sent *mailing) (refusals []error, err error) {
	msg, err := e.compose(m)
	if err != nil {
		return nil, err
	}
	from, _ := msg.GetSender(false) // compose has set both.
	to, _ := msg.GetRecipients()
	to = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(to))),
		func(address string) bool { return slices.Contains(sent.reached, address) })
	if len(to) == 0 {
		return nil, nil
	}

	server, err := e.connect(ctx)
	if err != nil {
		return nil, explainConnect(err)
	}
	// Some servers hang up as soon as they have accepted a mail, which is no failure.
	defer func() { _ = server.Quit() }()
	if err := server.Mail(from); err != nil {
		return nil, fmt.Errorf("the mail server did not take the sender; most need a login, and alerts.email.from to match it: %w", err)
	}
	var accepted []string
	for _, address := range to {
		if err := server.Rcpt(address); err != nil {
			refusals = append(refusals, fmt.Errorf("not sent to %s: %w", address, err))
		} else {
			accepted = append(accepted, address)
		}
	}
	if len(accepted) == 0 {
		return refusals, nil
	}
	if err := writeMail(server, msg); err != nil {
		return refusals, fmt.Errorf("the mail server did not take the mail: %w", err)
	}
	sent.reached = append(sent.reached, accepted...)
	return refusals, nil
}

func (e *email) compose(m Message) (*mail.Msg, error) {
	msg := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(msg.From(e.config.From), msg.To(e.config.To...)); err != nil {
		return nil, fmt.Errorf("check alerts.email.from and to: %w", err)
	}
	// A mail reader would decode "=?" in a subject as the start of an encoded word.
	subject, body := clip(strings.ReplaceAll(oneLine(m.Title), "=?", "= ?"), emailMaxSubject), m.Body
	if subject != m.Title {
		body = m.Title + "\n\n" + body
	}
	msg.Subject(subject)
	msg.SetBodyString(mail.TypeTextPlain, printable(body))
	msg.SetGenHeader("Auto-Submitted", "auto-generated")
	if m.ID != "" {
		// Mailboxes drop a Message-ID that they have seen. With the text in it,
		// an id that a restored hub gives out again cannot hide a new alert.
		sum := sha256.Sum256([]byte(m.ID + "\n" + m.Title + "\n" + m.Body))
		from := msg.GetFrom()[0].Address
		msg.SetMessageIDWithValue(fmt.Sprintf("%x%s", sum[:16], from[strings.LastIndex(from, "@"):]))
	}
	return msg, nil
}

// connect returns a session that is logged in, and that is closed when ctx ends.
func (e *email) connect(ctx context.Context) (*smtp.Client, error) {
	dial, policy := new(net.Dialer).DialContext, mail.TLSMandatory
	switch e.config.TLS {
	case "implicit":
		dial, policy = (&tls.Dialer{Config: e.tls}).DialContext, mail.NoTLS
	case "none":
		policy = mail.NoTLS
	}
	options := []mail.Option{
		mail.WithPort(e.config.Port), mail.WithTLSPolicy(policy), mail.WithTLSConfig(e.tls),
		// ctx is what ends a silent session; this only keeps the library from doing so first.
		mail.WithTimeout(2 * emailTimeout),
		// Left to itself, go-mail heeds ctx only while dialling, and leaks the connection if the greeting fails.
		mail.WithDialContextFunc(func(_ context.Context, network, _ string) (net.Conn, error) {
			conn, err := dial(ctx, network, net.JoinHostPort(e.config.Host, fmt.Sprint(e.config.Port)))
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		}),
	}
	if e.config.Username != "" {
		// The connection is encrypted by now, unless the config says "none".
		options = append(options, mail.WithUsername(e.config.Username), mail.WithPassword(e.config.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc))
	}
	client, err := mail.NewClient(e.config.Host, options...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

func writeMail(server *smtp.Client, msg *mail.Msg) error {
	data, err := server.Data()
	if err != nil {
		return err
	}
	if _, err := msg.WriteTo(data); err != nil {
		return err
	}
	return data.Close()
}

func explainConnect(err error) error {
	advice := "cannot reach the mail server; check alerts.email.host, port and tls"
	switch {
	case errors.As(err, new(tls.RecordHeaderError)):
		advice = "the mail server does not start with TLS on this port; set alerts.email.tls to starttls, or port to 465"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		advice = "the mail server's certificate is not trusted; check alerts.email.host and this machine's clock"
	case strings.Contains(err.Error(), "SMTP AUTH"): // go-mail has no type for these.
		advice = "the login failed; check alerts.email.username and password (many providers want an authorisation code or app password)"
	}
	return fmt.Errorf("%s: %w", advice, err)
}

// isTemporary is true of everything but the server's own 5xx answer.
func isTemporary(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return !ok || reply.Code < 500
}
