package e2e

import (
	"bufio"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/braidhost/braid/host/test/testkit"
)

type keyed struct {
	*x509.Certificate
	key *rsa.PrivateKey
}

// issue makes a certificate for 127.0.0.1. Without a parent it signs itself.
func issue(name string, parent *keyed) *keyed {
	own := &keyed{key: testkit.Must(rsa.GenerateKey(rand.Reader, 2048)), Certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}}
	if parent == nil {
		parent = own
	}
	der := testkit.Must(x509.CreateCertificate(rand.Reader, own.Certificate, parent.Certificate, &own.key.PublicKey, parent.key))
	own.Certificate = testkit.Must(x509.ParseCertificate(der))
	return own
}

// trust makes a certificate the only one that the server's commands trust, and returns a file that holds it and its key.
func trust(s *Server, k *keyed) string {
	s.Write(Files{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: k.Raw})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(k.key)}))})
	file := filepath.Join(s.Dir, "definitions", "ca.pem")
	s.Env = append(s.Env, "SSL_CERT_FILE="+file)
	return file
}

func TestAPFXMayHaveItsRootFirst(t *testing.T) {
	t.Parallel()
	root := issue("root", nil)
	middle := issue("middle", root)
	leaf := issue("leaf", middle)
	thumbprint := sha1.Sum(leaf.Raw)
	directory := loopback(t, func(w http.ResponseWriter, r *http.Request) {
		assertion := r.PostFormValue("client_assertion")
		header, _ := base64.RawURLEncoding.DecodeString(strings.Split(assertion, ".")[0])
		keys := oidc.StaticKeySet{}
		keys.PublicKeys = append(keys.PublicKeys, leaf.PublicKey)
		if _, err := keys.VerifySignature(r.Context(), assertion); err == nil && strings.Contains(string(header), base64.RawURLEncoding.EncodeToString(thumbprint[:])) {
			fmt.Fprint(w, `{"access_token": "for-the-leaf"}`)
		}
	})
	api := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization") == "Bearer for-the-leaf")
		for _, c := range r.TLS.PeerCertificates {
			fmt.Fprint(w, " ", c.Subject.CommonName)
		}
	}))
	api.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{root.Raw}, PrivateKey: root.key}}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	api.TLS.ClientCAs.AddCert(root.Certificate)
	api.StartTLS()
	defer api.Close()
	with := func(fields string, rest ...*x509.Certificate) string {
		pfx := base64.StdEncoding.EncodeToString(testkit.Must(pkcs12.Modern.Encode(leaf.key, root.Certificate, rest, "")))
		return httpCall("GET", api.URL, `, "authentication": {"pfx": "`+pfx+`", `+fields+`}`)
	}
	s := New(t, nil)
	trust(s, root)
	runTrials(t, s,
		try(with(`"type": "ClientCertificate"`, middle.Certificate, leaf.Certificate), `"false leaf middle root"`),
		try(with(`"type": "ActiveDirectoryOAuth", "authority": "`+directory+`", "tenant": "t", "audience": "a", "clientId": "c"`, middle.Certificate, leaf.Certificate), `"true"`),
		try(with(`"type": "ClientCertificate"`, middle.Certificate), "InvalidAuthentication", "no certificate for its private key"))
}

// Go's own server cannot renegotiate, so this one is OpenSSL's, which does when it reads "r".
func TestAServerMayRenegotiateWithoutAClientCertificate(t *testing.T) {
	t.Parallel()
	s := New(t, nil)
	server := exec.CommandContext(t.Context(), testkit.Need(t, "openssl"), "s_server", "-accept", "127.0.0.1:0", "-tls1_2", "-cert", trust(s, issue("server", nil)), "-msg")
	input, lines := testkit.Must(server.StdinPipe()), bufio.NewScanner(testkit.Must(server.StdoutPipe()))
	testkit.Check(server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	await := func(part string) string {
		for lines.Scan() {
			if strings.Contains(lines.Text(), part) {
				break
			}
		}
		return lines.Text()
	}
	address := strings.TrimPrefix(await("ACCEPT"), "ACCEPT ")
	go func() {
		await("GET /")
		fmt.Fprint(input, "r\n")
		await("Finished")
		await("Finished")
		fmt.Fprint(input, "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 5\r\n\r\nagain")
		await("DONE")
	}()
	runTrials(t, s, try(httpCall("GET", "https://"+address, `, "retryPolicy": {"type": "none"}`), "Succeeded", `"again"`))
}
