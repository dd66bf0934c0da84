package guard

import (
	"net/http"
	"testing"
)

func TestAProxyThatSaysNothingIsSecureOnlyAtAnHTTPSPublicURL(t *testing.T) {
	for _, c := range []struct {
		publicURL, host string
		want            bool
	}{
		{"https://orders.example.com", "orders.example.com", true},
		{"https://Orders.example.com:443", "orders.example.com", true},
		{"https://orders.example.com", "orders.example.com:8080", false},
		{"https://orders.example.com", "127.0.0.1:8080", false},
		{"http://orders.example.com", "orders.example.com", false},
		{"", "orders.example.com", false},
	} {
		if got := Secure(&http.Request{Host: c.host}, c.publicURL); got != c.want {
			t.Errorf("%s with public_url %q: got %v", c.host, c.publicURL, got)
		}
	}
}
