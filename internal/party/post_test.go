package party

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
)

func TestTheCauseOfAFailureNamesNoHost(t *testing.T) {
	const host = "till.example.com"
	dial := func(err error) error {
		return &net.OpError{Op: "dial", Net: "tcp", Addr: &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 443}, Err: err}
	}
	verify := func(err error) error { return &tls.CertificateVerificationError{Err: err} }
	certificate := &x509.Certificate{DNSNames: []string{"www.example.com"}}
	for want, err := range map[string]error{
		"connection refused":                               fmt.Errorf("broken: %w", dial(os.NewSyscallError("connect", errors.New("connection refused")))),
		"its host name cannot be looked up":                dial(&net.DNSError{Err: "no such host", Name: host}),
		"its address cannot be used":                       dial(&net.AddrError{Err: "no suitable address found", Addr: host}),
		"its certificate is for another name":              verify(x509.HostnameError{Certificate: certificate, Host: host}),
		"its certificate has expired, or is not yet valid": verify(x509.CertificateInvalidError{Cert: certificate, Reason: x509.Expired}),
		"its certificate is not from a trusted authority":  verify(errors.New(host + " is not trusted")),
	} {
		if got := causeOf(err); got != want {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}
