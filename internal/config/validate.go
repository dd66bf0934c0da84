package config

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/mail"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows and bare containers have no zone files.
	"unicode/utf8"

	"github.com/bojanz/currency"
)

const (
	minTokenLength = 32
	maxPayWithin   = 7 * 24 * time.Hour
	maxReplicas    = 5 // JetStream's own limit
	// These two leave nearly all of a DingTalk message to the alert itself.
	maxKeywordLength = 100
	maxMentions      = 50
)

var (
	hostName     = regexp.MustCompile(`^[\w.-]+$`)
	visibleASCII = regexp.MustCompile(`^[!-~]*$`)
	mobileNumber = regexp.MustCompile(`^(\+\d{1,4}-?)?\d{5,15}$`)
)

func (l *loader) validate(c Config) {
	l.listenAddress("listen", c.Listen)
	if u := l.webURL("public_url", c.PublicURL); u != nil {
		l.require(u.User == nil && !strings.ContainsAny(c.PublicURL, "?#"), "public_url", "must have no login, ? or # in it")
	}
	l.validateTLS(c.TLS)
	l.require(c.DataDir != "", "data_dir", "must not be empty")
	l.validateLocale(c)
	if c.AdminToken != "" {
		l.require(len(c.AdminToken) >= minTokenLength, "admin_token", fmt.Sprintf("must be %d characters or more", minTokenLength))
		l.require(visibleASCII.MatchString(c.AdminToken), "admin_token", "may hold only ASCII letters, digits and signs, with no spaces")
	}
	l.oneOf("log.format", c.Log.Format, "text", "json")

	l.positive("orders.pay_within", c.Orders.PayWithin)
	l.require(c.Orders.PayWithin <= maxPayWithin, "orders.pay_within", "must be at most 168h (7 days)")
	l.positive("orders.accept_within", c.Orders.AcceptWithin)
	l.notNegative("orders.deliver_within", c.Orders.DeliverWithin)
	l.positive("orders.complete_after", c.Orders.CompleteAfter)
	l.positive("orders.hold_for", c.Orders.HoldFor)
	l.notNegative("orders.startup_grace", c.Orders.StartupGrace)

	l.positive("delivery.timeout", c.Delivery.Timeout)
	if len(c.Delivery.Backoff) == 0 {
		l.fault("delivery.backoff", "needs at least one duration")
	} else {
		l.positive("delivery.backoff", slices.Min(c.Delivery.Backoff))
	}
	l.require(c.Delivery.MaxDeliver >= 0, "delivery.max_deliver", "must not be negative; 0 means no limit")
	l.notNegative("delivery.max_age", c.Delivery.MaxAge)
	l.positive("delivery.offline_after", c.Delivery.OfflineAfter)

	l.notNegative("alerts.group_wait", c.Alerts.GroupWait)
	l.require(c.Alerts.Backlog > 0, "alerts.backlog", "must be 1 or more")
	l.webURL("alerts.heartbeat_url", c.Alerts.HeartbeatURL)
	l.validateEmail(c.Alerts.Email)
	l.validateDingTalk(c.Alerts.DingTalk)
	l.validateIntake(c.Intake, c.Listen)

	l.require(c.Backup.Dir != "", "backup.dir", "must not be empty")
	l.notNegative("backup.every", c.Backup.Every)
	l.require(c.Backup.Keep > 0, "backup.keep", "must be 1 or more")
}

func (l *loader) validateTLS(t TLS) {
	l.needs("tls.cert_file", t.CertFile != "", "tls.key_file", t.KeyFile != "")
	l.needs("tls.key_file", t.KeyFile != "", "tls.cert_file", t.CertFile != "")
	if t.CertFile == "" || t.KeyFile == "" {
		return
	}
	if _, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile); err != nil {
		l.fault("tls.cert_file", "cannot be loaded with tls.key_file: "+err.Error())
	}
}

func (l *loader) validateLocale(c Config) {
	if _, known := currency.GetDigits(c.Currency); !known {
		l.fault("currency", fmt.Sprintf("%q is not an ISO 4217 code such as CNY, USD or EUR", c.Currency))
	} else if c.Currency != Default().Currency && l.origins["timezone"] == "" {
		l.fault("currency", c.Currency+" needs timezone to be given too, as the default is "+Default().Timezone)
	}
	// LoadLocation takes "" and "Local", which would tie business days to the machine.
	_, err := time.LoadLocation(c.Timezone)
	l.require(err == nil && c.Timezone != "" && c.Timezone != "Local", "timezone",
		fmt.Sprintf("%q is not a time zone name such as Asia/Shanghai or Europe/London", c.Timezone))
	l.oneOf("language", c.Language, "en", "zh")
}

func (l *loader) validateEmail(e Email) {
	const section = "alerts.email."
	l.require(e.Port > 0 && e.Port <= 65535, section+"port", "must be from 1 to 65535")
	l.oneOf(section+"tls", e.TLS, "implicit", "starttls", "none")
	if e.Host == "" {
		l.needs(section+"username", e.Username != "", section+"host", false)
		l.needs(section+"password", e.Password != "", section+"host", false)
		l.needs(section+"from", e.From != "", section+"host", false)
		l.needs(section+"to", len(e.To) > 0, section+"host", false)
		return
	}
	l.require(isHost(e.Host), section+"host", "must be a bare host name such as smtp.example.com; the port has its own key")
	l.needs(section+"host", true, section+"from", e.From != "")
	l.needs(section+"host", true, section+"to", len(e.To) > 0)
	l.needs(section+"username", e.Username != "", section+"password", e.Password != "")
	l.needs(section+"password", e.Password != "", section+"username", e.Username != "")
	if e.From != "" {
		l.mailAddress(section+"from", e.From)
	}
	for _, to := range e.To {
		l.mailAddress(section+"to", to)
	}
}

func (l *loader) validateDingTalk(d DingTalk) {
	const section = "alerts.dingtalk."
	l.needs(section+"secret", d.Secret != "", section+"url", d.URL != "")
	l.needs(section+"keyword", d.Keyword != "", section+"url", d.URL != "")
	l.needs(section+"at_mobiles", len(d.AtMobiles) > 0, section+"url", d.URL != "")
	if u := l.webURL(section+"url", d.URL); u != nil && u.Hostname() == "oapi.dingtalk.com" {
		l.require(u.Scheme == "https" && u.Query().Get("access_token") != "", section+"url",
			"must be the robot's whole webhook address, from https:// to the end of its access_token")
	}
	l.require(utf8.RuneCountInString(d.Keyword) <= maxKeywordLength, section+"keyword", fmt.Sprintf("must be at most %d characters", maxKeywordLength))
	l.require(len(d.AtMobiles) <= maxMentions, section+"at_mobiles", fmt.Sprintf("must be at most %d numbers", maxMentions))
	for i, mobile := range d.AtMobiles {
		l.require(mobileNumber.MatchString(mobile), section+"at_mobiles",
			fmt.Sprintf("entry %d is not a number such as 13800000000 or +852-51234567", i+1))
	}
}

func (l *loader) validateIntake(in Intake, httpListen string) {
	if in.Listen != "" {
		l.listenAddress("intake.listen", in.Listen)
		l.require(in.Listen != httpListen || strings.HasSuffix(in.Listen, ":0"), "intake.listen", "must differ from listen")
		l.require(in.URL == "", "intake.listen", "cannot be set together with intake.url: the queue is either in the hub or on a cluster")
	}
	if in.URL != "" {
		_, ok := clusterURLs(in.URL)
		l.require(ok, "intake.url", "must be addresses such as nats://host:4222 or tls://host:4222, separated by commas; percent-encode signs in a password")
	}
	l.needs("intake.credentials_file", in.CredentialsFile != "", "intake.url", in.URL != "")
	if in.CredentialsFile != "" {
		if _, err := os.ReadFile(in.CredentialsFile); err != nil {
			l.fault("intake.credentials_file", err.Error())
		}
	}
	l.require(in.Replicas >= 1 && in.Replicas <= maxReplicas, "intake.replicas", fmt.Sprintf("must be from 1 to %d", maxReplicas))
}

// clusterURLs reads intake.url as the NATS client does, for which the scheme is optional.
func clusterURLs(list string) (urls []*url.URL, ok bool) {
	schemes := strings.Contains(list, "://")
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if !strings.Contains(text, "://") {
			// Among full URLs, this is the tail of a login that a raw comma split.
			if schemes && strings.Contains(text, "@") {
				return nil, false
			}
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || !isHost(u.Hostname()) || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return nil, false
		}
		// An @ past the host is a login that a raw / ? or # cut short.
		if strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, false
		}
		urls = append(urls, u)
	}
	return urls, len(urls) > 0
}

func (l *loader) require(ok bool, key, problem string) {
	if !ok {
		l.fault(key, problem)
	}
}

// needs refuses a key that is of no use without another.
func (l *loader) needs(key string, isSet bool, other string, otherIsSet bool) {
	l.require(!isSet || otherIsSet, key, "needs "+other+" too")
}

func (l *loader) positive(key string, d time.Duration) {
	l.require(d > 0, key, "must be longer than 0s")
}

func (l *loader) notNegative(key string, d time.Duration) {
	l.require(d >= 0, key, "must not be negative")
}

func (l *loader) oneOf(key, value string, choices ...string) {
	l.require(slices.Contains(choices, value), key, fmt.Sprintf("%q is not one of %s", value, strings.Join(choices, ", ")))
}

func (l *loader) mailAddress(key, address string) {
	_, err := mail.ParseAddress(address)
	l.require(err == nil, key, fmt.Sprintf("%q is not one e-mail address", address))
}

func (l *loader) listenAddress(key, address string) {
	host, port, err := net.SplitHostPort(address)
	l.require(err == nil && isPort(port) && (host == "" || isHost(host)), key,
		fmt.Sprintf("%q is not host:port, such as 127.0.0.1:8080 or 0.0.0.0:8080", address))
}

// webURL returns nil for an empty or bad URL. It quotes neither, as some are secrets.
func (l *loader) webURL(key, text string) *url.URL {
	if text == "" {
		return nil
	}
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" ||
		!isPort(cmp.Or(u.Port(), "0")) || strings.Contains(text, " ") {
		l.fault(key, "must be a URL that starts with https:// or http://, with no spaces")
		return nil
	}
	return u
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || hostName.MatchString(text)
}
