// Package client calls a hub's public HTTP API and receives its events. It
// shares no types with the hub, so it sees only what any outside program sees.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Client calls one hub with one token. It is safe for concurrent use.
type Client struct {
	BaseURL string
	Token   string
	HTTP    *http.Client
}

// sharedHTTP keeps enough idle connections for many callers of one hub. Its
// timeout outlasts a wait on the feed.
var sharedHTTP = &http.Client{
	Timeout: 90 * time.Second,
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		MaxIdleConnsPerHost: 128,
		IdleConnTimeout:     30 * time.Second,
	},
}

// New returns a client of the hub at baseURL, such as http://127.0.0.1:8080.
func New(baseURL, token string) *Client {
	return &Client{BaseURL: strings.TrimRight(baseURL, "/"), Token: token, HTTP: sharedHTTP}
}

// As returns a client of the same hub with another token.
func (c *Client) As(token string) *Client {
	other := *c
	other.Token = token
	return &other
}

// Do makes any call and returns its HTTP status. The body, unless nil, is sent
// as JSON, or as it stands if it is a []byte. The answer is decoded into out,
// unless nil, or stored as it stands if out is a *[]byte. An answer other than
// 2xx is a *Problem; any other error leaves it unknown whether the hub acted.
func (c *Client) Do(ctx context.Context, method, path string, body, out any) (int, error) {
	req, err := c.request(ctx, method, path, body)
	if err != nil {
		return 0, fmt.Errorf("%s %s: %w", method, path, err)
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return 0, err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	if err == nil {
		err = decode(resp.StatusCode, answer, out)
	}
	if err != nil {
		return resp.StatusCode, fmt.Errorf("%s %s: %w", method, req.URL.Path, err)
	}
	return resp.StatusCode, nil
}

func (c *Client) request(ctx context.Context, method, path string, body any) (*http.Request, error) {
	payload, raw := body.([]byte)
	if body != nil && !raw {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.BaseURL+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	return req, nil
}

func decode(status int, answer []byte, out any) error {
	if status/100 != 2 {
		// A proxy in front of the hub answers in its own format.
		problem := &Problem{}
		if json.Unmarshal(answer, problem) != nil || problem.Code == "" {
			problem = &Problem{Detail: http.StatusText(status)}
		}
		problem.Status = status
		return problem
	}
	switch out := out.(type) {
	case nil:
		return nil
	case *[]byte:
		*out = answer
		return nil
	default:
		return json.Unmarshal(answer, out)
	}
}

// Call makes any call and decodes its answer as a T.
func Call[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	var out T
	_, err := c.Do(ctx, method, path, body, &out)
	return out, err
}

// All reads every page of the list at path, with the given filter.
func All[T any](ctx context.Context, c *Client, path string, filter url.Values) ([]T, error) {
	var items []T
	for cursor := ""; ; {
		query := url.Values{"limit": {"500"}}
		for key, values := range filter {
			query[key] = values
		}
		if cursor != "" {
			query.Set("cursor", cursor)
		}
		page, err := Call[Page[T]](ctx, c, http.MethodGet, path+"?"+query.Encode(), nil)
		if err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if cursor = page.Next; cursor == "" {
			return items, nil
		}
	}
}
