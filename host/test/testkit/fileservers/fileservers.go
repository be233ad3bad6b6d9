// Package fileservers starts OpenSSH, vsftpd and SeaweedFS on loopback. Each lives until the test ends.
package fileservers

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/daemon"
)

// Password is distinctive, so that tests can search output for it.
const Password = "files-planted-secret"

// Server is a running file server.
type Server struct {
	// URL is its connection. Dir is the folder that it serves, or empty if a test cannot reach behind it.
	URL, Dir string
}

// write makes a file in the server's folder that the server's user owns.
func write(t testing.TB, d *daemon.Daemon, name, text string) string {
	t.Helper()
	path := filepath.Join(d.Dir, name)
	if err := os.WriteFile(path+".in", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	d.Run(t, "install", "-m", "600", path+".in", path)
	return path
}

func served(t testing.TB, d *daemon.Daemon) string {
	dir := filepath.Join(d.Dir, "served", "root")
	d.Run(t, "mkdir", "-p", dir)
	return dir
}

func sshKey() (private string, public ssh.PublicKey) {
	_, key, _ := ed25519.GenerateKey(nil) // The system's source of randomness does not fail.
	return string(pem.EncodeToMemory(testkit.Must(ssh.MarshalPrivateKey(key, "")))), testkit.Must(ssh.NewSignerFromKey(key)).PublicKey()
}

// SFTP starts OpenSSH, which takes a key. The URL ends with the option hostKey. It refuses the denied requests, such as rename.
func SFTP(t testing.TB, denied ...string) Server {
	t.Helper()
	program := testkit.Need(t, "/usr/sbin/sshd")
	d := daemon.New(t, syscall.SIGTERM)
	name := testkit.Must(user.Current()).Username
	if os.Geteuid() == 0 {
		name = "nobody"
	}
	hostKey, hostPublic := sshKey()
	userKey, userPublic := sshKey()
	subsystem := "internal-sftp"
	if len(denied) > 0 {
		subsystem += " -P " + strings.Join(denied, ",")
	}
	config := write(t, d, "sshd_config", fmt.Sprintf(`ListenAddress 127.0.0.1:%s
HostKey %s
AuthorizedKeysFile %s
StrictModes no
PasswordAuthentication no
UsePAM yes
KbdInteractiveAuthentication no
PidFile none
Subsystem sftp %s
`, d.Port, write(t, d, "host.key", hostKey), write(t, d, "authorized", string(ssh.MarshalAuthorizedKey(userPublic))), subsystem))
	dir := served(t, d)
	d.Start(t, daemon.Listening(d.Port), program, "-D", "-e", "-f", config)
	return Server{fmt.Sprintf("sftp://%s@127.0.0.1:%s%s?key=%s&hostKey=%s", name, d.Port, dir, write(t, d, "user.key", userKey), ssh.FingerprintSHA256(hostPublic)), dir}
}

// FTP starts vsftpd, which takes any password for its anonymous user. With secure it takes only TLS.
func FTP(t testing.TB, secure bool) Server {
	t.Helper()
	program := testkit.Need(t, "/usr/sbin/vsftpd")
	d := daemon.New(t, syscall.SIGTERM)
	dir := served(t, d)
	config := fmt.Sprintf(`listen=YES
listen_address=127.0.0.1
listen_port=%s
run_as_launching_user=YES
seccomp_sandbox=NO
anonymous_enable=YES
anon_root=%s
anon_umask=022
anon_world_readable_only=NO
write_enable=YES
anon_upload_enable=YES
anon_mkdir_write_enable=YES
anon_other_write_enable=YES
`, d.Port, d.Dir)
	address := url.URL{Scheme: "ftp", User: url.UserPassword("anonymous", Password), Host: "127.0.0.1:" + d.Port, Path: dir}
	if secure {
		certificate, key := loopbackCertificate()
		config += fmt.Sprintf("ssl_enable=YES\nallow_anon_ssl=YES\nforce_anon_logins_ssl=YES\nforce_anon_data_ssl=YES\nrsa_cert_file=%s\nrsa_private_key_file=%s\n",
			write(t, d, "cert.pem", certificate), write(t, d, "key.pem", key))
		address.Scheme, address.RawQuery = "ftps", "ca="+filepath.Join(d.Dir, "cert.pem")
	}
	d.Start(t, daemon.Listening(d.Port), program, write(t, d, "vsftpd.conf", config))
	return Server{address.String(), dir}
}

// loopbackCertificate borrows that of package httptest, which is for 127.0.0.1.
func loopbackCertificate() (certificate, key string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pair := server.TLS.Certificates[0]
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))}))
}

// S3 starts SeaweedFS.
func S3(t testing.TB) Server {
	t.Helper()
	program := testkit.Need(t, "weed")
	d := daemon.New(t, syscall.SIGKILL)
	identities := write(t, d, "s3.json", fmt.Sprintf(
		`{"identities": [{"name": "braid", "credentials": [{"accessKey": "braid", "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]}]}`, Password))
	args := []string{
		"server", "-dir=" + d.Dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=2048", "-volume.max=200",
		"-s3", "-s3.config=" + identities, "-s3.port=" + d.Port, "-s3.port.iceberg=0",
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+flag+"="+daemon.FreePort(t))
	}
	d.Start(t, func() error {
		answer, err := http.Get("http://127.0.0.1:" + d.Port + "/status")
		if err == nil {
			answer.Body.Close()
		}
		return err
	}, program, args...)
	return Server{URL: "s3://braid:" + Password + "@127.0.0.1:" + d.Port}
}
