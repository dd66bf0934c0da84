package hubtest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// Certificate returns the settings that give a hub a certificate for loopback, and a client's config that trusts it.
func Certificate(t testing.TB) (settings []string, trusting *tls.Config) {
	t.Helper()
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	certificate, dir := lender.TLS.Certificates[0], t.TempDir()
	write := func(key, kind string, der []byte) string {
		path := filepath.Join(dir, key)
		Check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return key + ": " + path
	}
	trusting = &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(lender.Certificate())
	return []string{
		write("tls.cert_file", "CERTIFICATE", certificate.Certificate[0]),
		write("tls.key_file", "PRIVATE KEY", Must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))(t)),
	}, trusting
}
