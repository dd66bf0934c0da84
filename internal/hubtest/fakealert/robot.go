// Package fakealert has local stand-ins for the services that alerts go to.
// They are as strict as the real ones, and record what they accept.
package fakealert

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"orderhub/internal/config"
)

// What a Robot expects. Tests can search logs and errors for the two secrets.
const (
	RobotToken   = "7c1f0e5a9b3d4268robot-token"
	RobotSecret  = "SEC5d2e8f1a7b9c4036robot-secret"
	RobotKeyword = "门店告警"
	RobotMobile  = "13900000001"
	// RobotTaboo is a word that its content filter refuses.
	RobotTaboo = "unsafe.example"
)

// Robot is a DingTalk group robot that checks the token, signature, keyword,
// size and rate. Its zero value is a working http.Handler.
type Robot struct {
	url string

	mu           sync.Mutex
	failure      int
	requests     []time.Time
	blockedUntil time.Time
	posts        []Post
	refusals     []int
}

// Post is a message that appeared in the group.
type Post struct {
	Text      string
	Mentioned []string // the mobile numbers that were really notified
	At        time.Time
}

// NewRobot starts a robot on loopback until the test ends.
func NewRobot(t testing.TB) *Robot {
	r := &Robot{}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// Config returns the settings that reach this robot.
func (r *Robot) Config() config.DingTalk {
	return config.DingTalk{
		URL:       r.url + "/robot/send?access_token=" + RobotToken,
		Secret:    RobotSecret,
		Keyword:   RobotKeyword,
		AtMobiles: []string{RobotMobile},
	}
}

// Fail makes the robot answer with errcode (-1 is "busy") until Fail(0).
func (r *Robot) Fail(errcode int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = errcode
}

// Posts returns the messages accepted so far.
func (r *Robot) Posts() []Post {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.posts)
}

// Refusals returns the errcode of each request refused so far.
func (r *Robot) Refusals() []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.refusals)
}

func (r *Robot) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	r.mu.Lock()
	code, text := r.receive(request, body, time.Now())
	if code != 0 {
		r.refusals = append(r.refusals, code)
	}
	r.mu.Unlock()
	// DingTalk's refusals are HTTP 200 too.
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct {
		Code    int    `json:"errcode"`
		Message string `json:"errmsg"`
	}{code, text})
}

func (r *Robot) receive(request *http.Request, body []byte, now time.Time) (errcode int, errmsg string) {
	r.requests = append(slices.DeleteFunc(r.requests, func(at time.Time) bool { return now.Sub(at) > time.Minute }), now)
	if len(r.requests) >= 20 {
		r.blockedUntil = now.Add(10 * time.Minute)
	}
	var message struct {
		Type string `json:"msgtype"`
		Text struct {
			Content string `json:"content"`
		} `json:"text"`
		At struct {
			Mobiles []string `json:"atMobiles"`
		} `json:"at"`
	}
	query := request.URL.Query()
	mediaType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	millis, _ := strconv.ParseInt(query.Get("timestamp"), 10, 64)
	mac := hmac.New(sha256.New, []byte(RobotSecret))
	mac.Write([]byte(query.Get("timestamp") + "\n" + RobotSecret))
	switch {
	case r.failure != 0:
		return r.failure, "told to fail"
	case query.Get("access_token") != RobotToken:
		return 300005, "token is not exist"
	case now.Before(r.blockedUntil):
		return 130101, "send too fast"
	case request.Method != http.MethodPost || mediaType != "application/json":
		return 43004, "invalid Content-Type"
	case now.Sub(time.UnixMilli(millis)).Abs() > time.Hour:
		return 310000, "invalid timestamp"
	case query.Get("sign") != base64.StdEncoding.EncodeToString(mac.Sum(nil)):
		return 310000, "sign not match"
	case len(body) > 20_000:
		return 460101, "message too long"
	case json.Unmarshal(body, &message) != nil:
		return 40035, "missing json"
	case message.Type != "text":
		return 400105, "unsupported msgtype"
	case !strings.Contains(message.Text.Content, RobotKeyword):
		return 310000, "keywords not in content"
	case strings.Contains(message.Text.Content, RobotTaboo):
		return 430101, "contains an unsafe link"
	}
	mentioned := slices.DeleteFunc(message.At.Mobiles, func(mobile string) bool {
		return !strings.Contains(message.Text.Content, "@"+mobile)
	})
	r.posts = append(r.posts, Post{Text: message.Text.Content, Mentioned: mentioned, At: now})
	return 0, "ok"
}
