package channel

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"orderhub/internal/config"
)

const (
	dingTalkMaxBytes = 20_000
	// A robot is blocked once it sends 20 messages in a minute. This gap lets 19 through.
	dingTalkGap = 3200 * time.Millisecond
	// The block lasts ten minutes.
	dingTalkBlock   = 10*time.Minute + 15*time.Second
	dingTalkTimeout = 10 * time.Second
)

var errDingTalkBlocked = errors.New("DingTalk has blocked the robot for 10 minutes for sending too fast; do not share it with another program")

// dingTalk posts to a group's custom robot. It sends text messages, in which
// nothing that a customer typed can act as markup or mention anyone.
type dingTalk struct {
	config config.DingTalk
	client *http.Client
	gap    time.Duration

	turn         turn // guards the fields below
	lastSent     time.Time
	blockedUntil time.Time
}

func newDingTalk(c config.DingTalk) *dingTalk {
	return &dingTalk{
		config: c,
		client: &http.Client{
			Timeout:       dingTalkTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		gap:  dingTalkGap,
		turn: make(turn, 1),
		// The process before this one may have sent a moment ago.
		lastSent: time.Now(),
	}
}

func (d *dingTalk) Name() string { return "dingtalk" }

// MaxBytes allows for JSON's escapes, which at worst double printable text.
func (d *dingTalk) MaxBytes() int { return (dingTalkMaxBytes - len(d.encode(Message{}))) / 2 }

func (d *dingTalk) Send(ctx context.Context, m Message) error {
	body := d.encode(m)
	if len(body) > dingTalkMaxBytes {
		return fmt.Errorf("a message of %d bytes is over DingTalk's limit of %d", len(body), dingTalkMaxBytes)
	}
	if err := d.turn.take(ctx); err != nil {
		return err
	}
	defer d.turn.release()
	if wait := time.Until(d.blockedUntil); wait > 0 {
		return &WaitError{Err: errDingTalkBlocked, Wait: wait}
	}
	select {
	case <-time.After(time.Until(d.lastSent.Add(d.gap))):
	case <-ctx.Done():
		return ctx.Err()
	}
	err := d.post(ctx, body)
	// Counting from the answer keeps the gap as DingTalk sees it, however slow the request was.
	d.lastSent = time.Now()
	if errors.Is(err, errDingTalkBlocked) {
		d.blockedUntil = d.lastSent.Add(dingTalkBlock)
		return &WaitError{Err: err, Wait: dingTalkBlock}
	}
	return err
}

func (d *dingTalk) encode(m Message) []byte {
	var message struct {
		Type string `json:"msgtype"`
		Text struct {
			Content string `json:"content"`
		} `json:"text"`
		At struct {
			Mobiles []string `json:"atMobiles,omitempty"`
		} `json:"at"`
	}
	content := m.Title + "\n" + m.Body
	if d.config.Keyword != "" {
		content = "[" + d.config.Keyword + "] " + content
	}
	// A mention takes effect only if the number is both in the text and in the list.
	if len(d.config.AtMobiles) > 0 {
		content += "\n@" + strings.Join(d.config.AtMobiles, " @")
	}
	message.Type, message.Text.Content, message.At.Mobiles = "text", printable(content), d.config.AtMobiles

	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(message) // Strings into memory cannot fail.
	return body.Bytes()
}

func (d *dingTalk) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.config.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("alerts.dingtalk.url is not a URL")
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Close = true // Alerts are rare, and an idle connection may have died unnoticed.
	if d.config.Secret != "" {
		signDingTalk(request.URL, d.config.Secret, time.Now())
	}
	query := request.URL.Query()
	return redact(d.exchange(request),
		request.URL.String(), request.URL.RawQuery, query.Get("access_token"), query.Get("sign"), d.config.Secret)
}

func signDingTalk(u *url.URL, secret string, now time.Time) {
	timestamp := strconv.FormatInt(now.UnixMilli(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(timestamp + "\n" + secret))
	query := u.Query()
	query.Set("timestamp", timestamp)
	query.Set("sign", base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	u.RawQuery = query.Encode()
}

func (d *dingTalk) exchange(request *http.Request) error {
	response, err := d.client.Do(request)
	if err != nil {
		// The outer error is a *url.Error, which prints the URL.
		return fmt.Errorf("reach DingTalk: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("DingTalk answered HTTP %d; if this lasts, check alerts.dingtalk.url and any proxy", response.StatusCode)
	}
	var answer struct {
		Code    *int   `json:"errcode"`
		Message string `json:"errmsg"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&answer); err != nil || answer.Code == nil {
		return errors.New("the answer is not a DingTalk robot's; check alerts.dingtalk.url and any proxy")
	}
	switch code := *answer.Code; code {
	case 0:
		return nil
	case 130101, 410100:
		return fmt.Errorf("%w (errcode %d)", errDingTalkBlocked, code)
	case 430101, 430102, 430103, 430104:
		return fmt.Errorf("%w by DingTalk; check public_url (errcode %d: %s)", ErrWording, code, answer.Message)
	default:
		return fmt.Errorf("%s (errcode %d: %s)", explainDingTalk(code), code, answer.Message)
	}
}

func explainDingTalk(code int) string {
	switch code {
	case -1:
		return "DingTalk is busy"
	case 310000:
		return "the robot's security settings refused the message; check alerts.dingtalk.secret, " +
			"alerts.dingtalk.keyword, the robot's IP list and this machine's clock"
	case 300001, 300005, 400101:
		return "DingTalk does not know this robot; copy its webhook address to alerts.dingtalk.url again"
	case 400102:
		return "the robot is switched off; switch it on in the group's settings"
	case 400013, 400106:
		return "the robot or its group is gone; add a new robot and set alerts.dingtalk.url"
	case 90030:
		return "the robot has used up its quota; set up alerts.email as well"
	case 460101, 101002:
		return "DingTalk found the message too long"
	}
	return "DingTalk refused the message"
}
