package bench

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
)

// conn is an HTTP/1.1 connection that one goroutine owns. The generator shares
// the processor with the server, and net/http would cost it several times as
// much as this does.
type conn struct {
	net.Conn
	in   *bufio.Reader
	host string
	stop func() bool

	out, head, body []byte // reused from one message to the next
}

// newConn wraps c, and closes it when ctx ends, which interrupts any wait.
func newConn(ctx context.Context, c net.Conn) *conn {
	return &conn{Conn: c, in: bufio.NewReader(c), stop: context.AfterFunc(ctx, func() { _ = c.Close() })}
}

func dial(ctx context.Context, baseURL string) (*conn, error) {
	u, err := url.Parse(baseURL)
	if err != nil || u.Scheme != "http" {
		return nil, fmt.Errorf("%q is not a URL like http://127.0.0.1:8080", baseURL)
	}
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", u.Host)
	if err != nil {
		return nil, err
	}
	c := newConn(ctx, raw)
	c.host = u.Host
	return c, nil
}

func (c *conn) close() {
	c.stop()
	_ = c.Close()
}

// call sends a request and returns the answer's body, which lasts until the
// next call. A status other than want is an error.
func (c *conn) call(method, path, token string, body []byte, want string) ([]byte, error) {
	c.out = concat(c.out[:0], method, " ", path, " HTTP/1.1\r\nHost: ", c.host,
		"\r\nAuthorization: Bearer ", token, "\r\nContent-Type: application/json\r\nContent-Length: ")
	c.out = strconv.AppendInt(c.out, int64(len(body)), 10)
	c.out = append(append(c.out, "\r\n\r\n"...), body...)
	_, err := c.Write(c.out)
	if err == nil {
		err = c.read()
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	if status := c.secondWord(); string(status) != want {
		return nil, fmt.Errorf("%s %s: got %s, want %s: %s", method, path, status, want, c.body)
	}
	return c.body, nil
}

// read takes the next request or answer into head and body.
func (c *conn) read() error {
	if err := c.readHead(); err != nil {
		return err
	}
	if length := c.header("Content-Length"); length != nil {
		n, err := strconv.ParseUint(string(length), 10, 31)
		if err != nil {
			return err
		}
		c.body = slices.Grow(c.body[:0], int(n))[:n]
		_, err = io.ReadFull(c.in, c.body)
		return err
	}
	c.body = c.body[:0]
	if c.header("Transfer-Encoding") == nil {
		return nil
	}
	body := bytes.NewBuffer(c.body)
	if _, err := body.ReadFrom(httputil.NewChunkedReader(c.in)); err != nil {
		return err
	}
	c.body = body.Bytes()
	_, err := c.in.Discard(len("\r\n"))
	return err
}

func (c *conn) readHead() error {
	for c.head = c.head[:0]; ; {
		line, err := c.in.ReadSlice('\n')
		if err != nil || len(line) <= len("\r\n") {
			return err
		}
		c.head = append(c.head, line...)
	}
}

// secondWord is an answer's status, or a request's path.
func (c *conn) secondWord() []byte {
	_, rest, _ := bytes.Cut(c.head, []byte(" "))
	word, _, _ := bytes.Cut(rest, []byte(" "))
	return word
}

// header returns a header's value, or nil.
func (c *conn) header(name string) []byte {
	for line := range bytes.Lines(c.head) {
		if n := len(name); len(line) > n && line[n] == ':' && bytes.EqualFold(line[:n], []byte(name)) {
			return bytes.TrimSpace(line[n+1:])
		}
	}
	return nil
}

func concat(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}
