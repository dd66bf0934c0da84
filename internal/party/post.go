package party

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const maxReply = 64 << 10

func newClient(timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout: timeout,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			DisableCompression:  true,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     time.Minute,
		},
		// A redirect would send a customer's order to an address that no admin chose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Close drops the idle connections to receivers.
func (r *Registry) Close() { r.client.CloseIdleConnections() }

// Post sends an event with Standard Webhooks headers, signed with each of the
// party's secrets, and returns the body of a 2xx answer. Its errors hold
// neither the address nor the answer's body, so they are safe to log.
func (r *Registry) Post(ctx context.Context, p *Party, address, id string, event []byte) ([]byte, error) {
	now := time.Now()
	var signatures []string
	for _, c := range p.credentials {
		if c.valid(now) {
			signature, err := c.signer.Sign(id, now, event)
			if err != nil {
				return nil, fmt.Errorf("sign: %w", err)
			}
			signatures = append(signatures, signature)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(event))
	if err != nil {
		return nil, r.plain(err)
	}
	request.Header = http.Header{
		"Content-Type":      {"application/json"},
		"User-Agent":        {"orderhub"},
		"Webhook-Id":        {id},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)},
		"Webhook-Signature": {strings.Join(signatures, " ")},
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, r.plain(err)
	}
	defer func() { _ = response.Body.Close() }()
	// The status has settled it. A caller that needs the body finds a cut one malformed.
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("answered HTTP %d", response.StatusCode)
	}
	return reply, nil
}

func (r *Registry) plain(err error) error {
	failure, ok := errors.AsType[*url.Error](err)
	switch {
	case !ok:
		return err
	case failure.Timeout():
		return fmt.Errorf("no answer within %s", r.client.Timeout)
	case errors.Is(err, io.EOF):
		return errors.New("the connection closed before an answer")
	}
	return fmt.Errorf("%.300s", causeOf(failure.Err))
}

// causeOf says why a request failed, without the host or the port, which only an admin may see.
func causeOf(err error) string {
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case is[*net.DNSError](err):
		return "its host name cannot be looked up"
	case is[*net.AddrError](err):
		return "its address cannot be used"
	case is[x509.HostnameError](err):
		return "its certificate is for another name"
	case isInvalid && invalid.Reason == x509.Expired:
		return "its certificate has expired, or is not yet valid"
	case is[*tls.CertificateVerificationError](err):
		return "its certificate is not from a trusted authority"
	}
	// The layers around the cause are the ones that name the address.
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
