package config

import (
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

const examplePath = "../../config.example.yaml"

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func file(t *testing.T, text string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "hub.yaml"), text)
}

func mustLoad(t *testing.T, path string, environ ...string) Config {
	t.Helper()
	c, err := load(path, environ)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func printed(t *testing.T, c Config) string {
	t.Helper()
	var out strings.Builder
	if err := c.Print(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestExampleGivesEveryKeyItsDefault(t *testing.T) {
	t.Parallel()
	var c Config
	l := newLoader(examplePath, &c)
	l.readFile()
	wantEqual(t, l.faults, nil)
	wantEqual(t, c, Default())
	manual := read(t, "../../docs/configuration.md")
	for _, s := range l.settings {
		if l.origins[s.key] == "" {
			t.Errorf("the example lacks %s", s.key)
		}
		if !strings.Contains(manual, "`"+s.key+"`") {
			t.Errorf("the manual lacks %s", s.key)
		}
	}
}

func TestFilesThatMeanTheDefaults(t *testing.T) {
	t.Parallel()
	example := read(t, examplePath)
	for name, text := range map[string]string{
		"example":      example,
		"Notepad":      "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"),
		"printed":      printed(t, Default()),
		"empty":        "",
		"comments":     "# nothing yet\n",
		"markers":      "---\nlanguage: en\n---\n",
		"no values":    "alerts:\n  email:\n  heartbeat_url:\n",
		"spellings":    "currency: cny\nlanguage: EN\nlog: {level: INFO, format: Text}\norders: {day_starts: 4:00, pay_within: 900s}",
		"dotted":       "delivery.backoff: 1s, 2s, 4s, 8s, 15s\ndelivery.max_deliver: '0'",
		"with anchors": "orders: {pay_within: &quarter 15m, deliver_within: *quarter}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := file(t, text)
			want := Default()
			want.DataDir = filepath.Join(filepath.Dir(path), "data")
			want.Backup.Dir = filepath.Join(want.DataDir, "backups")
			wantEqual(t, mustLoad(t, path), want)
		})
	}
}

func TestValuesAreTakenAsWritten(t *testing.T) {
	t.Parallel()
	c := mustLoad(t, file(t, `
listen: 127.0.0.1:0
public_url: https://orders.example.com/
orders: {deliver_within: 0, day_starts: 05:30}
alerts:
  backlog: 010
  email: {host: smtp.example.com, username: 10001, password: 0071e3, from: a@example.com, to: b@example.com}
  dingtalk: {url: "http://127.0.0.1/robot", keyword: no, at_mobiles: [13800000000, +85251234567]}
---
language: zh
`))
	wantEqual(t, c.PublicURL, "https://orders.example.com")
	wantEqual(t, c.Orders.DeliverWithin, 0)
	wantEqual(t, c.Orders.DayStarts, TimeOfDay{Hour: 5, Minute: 30})
	wantEqual(t, c.Alerts.Backlog, 10)
	wantEqual(t, c.Alerts.Email, Email{
		Host: "smtp.example.com", Port: 465, TLS: "implicit",
		Username: "10001", Password: "0071e3", From: "a@example.com", To: []string{"b@example.com"},
	})
	wantEqual(t, c.Alerts.DingTalk, DingTalk{URL: "http://127.0.0.1/robot", Keyword: "no", AtMobiles: []string{"13800000000", "+85251234567"}})
	wantEqual(t, c.Language, "zh")
}

func TestEnvironmentWins(t *testing.T) {
	t.Parallel()
	path := file(t, "currency: USD\nlisten: 127.0.0.1:1\npublic_url: http://old\n"+
		"alerts: {email: {host: mail, username: u, password: old, from: a@example.com, to: [old@example.com]}}")
	c := mustLoad(t, path,
		"ORDERHUB_LISTEN=[::1]:2\r", "ORDERHUB_PUBLIC_URL=", "ORDERHUB_TIMEZONE=America/Chicago", "ORDERHUB_LOG_LEVEL=debug",
		"ORDERHUB_DELIVERY_BACKOFF=1s, 1m", "ORDERHUB_ALERTS_EMAIL_PASSWORD= a=b,#c\n", "ORDERHUB_ALERTS_EMAIL_PORT=2465",
		"ORDERHUB_ALERTS_EMAIL_TO=b@example.com,c@example.com",
		// None of these is a setting, or a mistake.
		"HOME=/", "ORDERHUB_CONFIG=x", "ORDERHUB_AGENT_TOKEN=x", "ORDERHUB_TEST_SEED=1", "ORDERHUB_SERVICE_HOST=10.0.0.1",
		"ORDERHUB_PORT=tcp://10.0.0.1:8080", "ORDERHUB_PORT_8080_TCP_ADDR=10.0.0.1", "ORDERHUB_NAME=/a/orderhub",
		"ORDERHUB_NATS_SERVICE_PORT=4222", "ORDERHUB_NATS_PORT=tcp://10.0.0.2:4222", "ORDERHUB_NATS_PORT_4222_TCP_PROTO=tcp")
	wantEqual(t, []string{c.Listen, c.PublicURL, c.Currency, c.Alerts.Email.Password}, []string{"[::1]:2", "", "USD", " a=b,#c"})
	wantEqual(t, c.Log.Level, slog.LevelDebug)
	wantEqual(t, c.Delivery.Backoff, []time.Duration{time.Second, time.Minute})
	wantEqual(t, c.Alerts.Email.Port, 2465)
	wantEqual(t, c.Alerts.Email.To, []string{"b@example.com", "c@example.com"})
}

func TestPathsBecomeAbsolute(t *testing.T) {
	t.Parallel()
	working, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, mustLoad(t, "").DataDir, filepath.Join(working, "data"))

	path := file(t, "data_dir: a/b\ntls: {cert_file: c.pem, key_file: k.pem}\nintake: {url: 'a:4222', credentials_file: n.creds}")
	dir, elsewhere := filepath.Dir(path), t.TempDir()
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		write(t, filepath.Join(dir, "c.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))),
		write(t, filepath.Join(dir, "k.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		write(t, filepath.Join(dir, "n.creds"), "x"),
		filepath.Join(dir, "a", "b"),
		elsewhere,
	}
	c := mustLoad(t, path, "ORDERHUB_BACKUP_DIR="+elsewhere)
	wantEqual(t, []string{c.TLS.CertFile, c.TLS.KeyFile, c.Intake.CredentialsFile, c.DataDir, c.Backup.Dir}, want)
}

func TestFaultsNameTheirPlace(t *testing.T) {
	t.Parallel()
	const mail = "alerts:\n  email:\n    host: mail\n    from: a@example.com\n    to: [b@example.com]\n"
	// Each input is a file, or one variable. No error may quote "s3cret".
	for input, want := range map[string]string{
		"orders:\n  pay_withn: 5m":              "hub.yaml: line 2: orders.pay_withn: unknown key; did you mean orders.pay_within?",
		"orders:\npay_within: 5m":               "line 2: pay_within: unknown key; did you mean orders.pay_within?",
		"alert:\n  backlog: 1":                  "line 1: alert: unknown key; did you mean alerts?",
		"language: en\nlanguage: zh":            "line 2: language: already given on line 1",
		"log: {level: info}\nlog.level: warn":   "line 2: log.level: already given on line 1",
		"orders: 5m":                            "line 1: orders: expected lines",
		"admin_token:s3cret":                    "line 1: expected lines",
		"alerts: {email: {password:s3cret}}":    "line 1: alerts.email.password: a key is followed by a plain colon",
		"log:\n\tlevel: info":                   "line 2: found character that cannot start any token; indent with spaces",
		`data_dir: "D:\data"`:                   "single quotes",
		"language: \xd6\xd0":                    "save the file as UTF-8",
		"admin_token: *s3cret":                  "in quotes",
		"admin_token: !s3cret":                  "line 1: admin_token: put a value",
		"admin_token: &s3cret":                  "line 1: admin_token: put a value",
		"admin_token: ${s3cret}":                "admin_token: ${...} is not expanded",
		"admin_token: s3cret":                   "line 1: admin_token: must be 32 characters or more",
		"listen: [a, b]":                        "listen: expected a plain value",
		"listen: 8080":                          `listen: "8080" is not host:port`,
		"listen: :80800":                        "is not host:port",
		"public_url: orders.example.com":        "public_url: must be a URL",
		"public_url: https://u:s3cret@a":        "public_url: must have no login",
		"tls: {cert_file: c.pem}":               "tls.cert_file: needs tls.key_file too",
		"tls: {key_file: k.pem}":                "tls.key_file: needs tls.cert_file too",
		"tls: {cert_file: c, key_file: k}":      "tls.cert_file: cannot be loaded",
		`data_dir: ""`:                          "data_dir: must not be empty",
		"data_dir: ~/data":                      "data_dir: ~ is not expanded",
		"currency: RMB":                         `currency: "RMB" is not an ISO 4217 code`,
		`currency: ""`:                          "is not an ISO 4217 code",
		"currency: USD":                         "line 1: currency: USD needs timezone",
		"currency: USD\ntimezone:":              "line 2: timezone: has no value",
		"language: en\ncurrency：CNY":            "line 2: has a full-width colon",
		"language:\u00a0en\ncurrency: CNY":      "line 1: has a full-width colon, or a full-width or no-break space",
		"log:\n\u3000level: info":               "line 2: has a full-width",
		"timezone: Asia/Beijing":                "is not a time zone name",
		"timezone: Local":                       "is not a time zone name",
		"language: fr":                          "is not one of en, zh",
		"log: {level: loud}":                    "log.level: \"loud\" is not one of",
		"orders: {pay_within: 15}":              "orders.pay_within: 15 needs a unit, as in 15s, 15m or 15h",
		"orders: {pay_within: 1d}":              "a day is 24h",
		"orders: {pay_within: 0}":               "orders.pay_within: must be longer than 0s",
		"orders: {pay_within: 169h}":            "at most 168h",
		"orders: {deliver_within: -1s}":         "must not be negative",
		"orders: {day_starts: 24:00}":           "is not a time of day",
		"delivery: {backoff: []}":               "needs at least one",
		"delivery: {backoff: [1s, 0s]}":         "delivery.backoff: must be longer",
		"delivery: {max_deliver: 1.5}":          "is not a whole number",
		"delivery: {max_deliver: -1}":           "must not be negative",
		"alerts: {heartbeat_url: s3cret}":       "alerts.heartbeat_url: must be a URL",
		"alerts: {email: {host: mail}}":         "alerts.email.host: needs alerts.email.to too",
		"alerts: {email: {to: [a@b.c]}}":        "alerts.email.to: needs alerts.email.host too",
		"alerts: {email: {host: 'mail:465'}}":   "the port has its own key",
		"alerts.email: {host: m, to: a@b，c@d}":  "is not one e-mail address",
		mail + "    password: s3cret":           "line 6: alerts.email.password: needs alerts.email.username too",
		mail + "    username: u":                "needs alerts.email.password too",
		mail + "    tls: true":                  "is not one of implicit, starttls, none",
		"alerts: {dingtalk: {secret: s3cret}}":  "needs alerts.dingtalk.url too",
		"alerts: {dingtalk: {at_mobiles: [x]}}": "entry 1 is not a number",
		"intake: {listen: ':4222', url: a}":     "intake.listen: cannot be set together with intake.url",
		"intake: {listen: '127.0.0.1:8080'}":    "must differ from listen",
		"intake: {url: 'http://u:s3cret@a'}":    "intake.url: must be addresses",
		"intake: {url: 'nats://s3cret/x@a'}":    "percent-encode",
		"intake: {url: 'nats://s3cret,x@a'}":    "percent-encode",
		"intake: {url: a, credentials_file: n}": "intake.credentials_file: open",
		"intake: {replicas: 7}":                 "from 1 to 5",
		"backup: {keep: 0}":                     "backup.keep: must be 1 or more",

		"ORDERHUB_ALERTS_DINGTALK_URL=https://oapi.dingtalk.com/s3cret": "access_token",
		"ORDERHUB_ALERTS_EMAIL_PASWORD=s3cret":                          "ORDERHUB_ALERTS_EMAIL_PASWORD: unknown variable; did you mean ORDERHUB_ALERTS_EMAIL_PASSWORD?",
		"ORDERHUB_ALERTS_MAIL_PORT=25":                                  "did you mean ORDERHUB_ALERTS_EMAIL_PORT?",
		"ORDERHUB_ORDERS_PAY_WITHIN=15":                                 "ORDERHUB_ORDERS_PAY_WITHIN: orders.pay_within: 15 needs a unit",
		"ORDERHUB_BACKUP_KEEP=":                                         `ORDERHUB_BACKUP_KEEP: backup.keep: "" is not a whole number`,
		"ORDERHUB_ADMIN_TOKEN=s3cret":                                   "ORDERHUB_ADMIN_TOKEN: admin_token: must be 32",
	} {
		var err error
		if strings.HasPrefix(input, envPrefix) {
			_, err = load("", []string{input})
		} else {
			_, err = load(file(t, input), nil)
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q\n got: %v\nwant: %s", input, err, want)
		}
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	t.Parallel()
	_, err := load(file(t, "lissen: a\norders: {hold_for: 5}"), []string{"ORDERHUB_COLOUR=red"})
	if err == nil || strings.Count(err.Error(), "\n") != 2 {
		t.Errorf("want three lines, got: %v", err)
	}
	if _, err := load(filepath.Join(t.TempDir(), "absent.yaml"), nil); err == nil || !strings.Contains(err.Error(), "absent.yaml") {
		t.Errorf("a missing file gave: %v", err)
	}
}

func TestPrintHidesSecrets(t *testing.T) {
	t.Parallel()
	c := mustLoad(t, file(t, `
admin_token: s3cret-s3cret-s3cret-s3cret-s3cret
alerts:
  heartbeat_url: https://monitor.example.com/s3cret
  email: {host: mail, username: u, password: s3cret, from: a@example.com, to: [b@example.com]}
  dingtalk: {url: "https://oapi.dingtalk.com/robot/send?access_token=s3cret", secret: SECs3cret}
intake: {url: "nats://u:s3cret@a:4222, nats://s3cret@b:4222,wss://c/?key=s3cret"}
`))
	out := printed(t, c)
	if strings.Contains(out, "s3cret") {
		t.Errorf("a secret is shown:\n%s", out)
	}
	for _, want := range []string{
		"nats://(hidden)@a:4222,nats://(hidden)@b:4222,wss://c", "\n    password: (hidden)\n",
		"\n  pay_within: 15m\n", "\n  max_age: 24h\n", "\n  backoff: [1s, 2s, 4s, 8s, 15s]\n",
	} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is missing from:\n%s", want, out)
		}
	}
	wantEqual(t, c.Alerts.Email.Password, "s3cret")
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	sound := Default()
	sound.Alerts.Email.Host, sound.Alerts.HeartbeatURL = "mail", "https://monitor.example.com"
	wantEqual(t, sound.Warnings(), nil)
	for want, spoil := range map[string]func(*Config){
		"no alert channel":      func(c *Config) { c.Alerts.Email.Host = "" },
		"heartbeat_url":         func(c *Config) { c.Alerts.HeartbeatURL = "" },
		"needs tls: starttls":   func(c *Config) { c.Alerts.Email.Port = 587 },
		"needs tls: implicit":   func(c *Config) { c.Alerts.Email.TLS = "starttls" },
		"password crosses":      func(c *Config) { c.Alerts.Email.TLS, c.Alerts.Email.Password = "none", "p" },
		"HTTPS proxy":           func(c *Config) { c.Listen = ":8080" },
		"intake.listen is open": func(c *Config) { c.Intake.Listen = "0.0.0.0:4222" },
		"no backups":            func(c *Config) { c.Backup.Every = 0 },
	} {
		c := sound
		spoil(&c)
		if !slices.ContainsFunc(c.Warnings(), func(w string) bool { return strings.Contains(w, want) }) {
			t.Errorf("no warning with %q in %q", want, c.Warnings())
		}
	}
}
