package libvirt

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"

	"drover.dev/drover/internal/cloud"
)

// dialer opens a stream to a host's daemon. The context bounds the opening only.
type dialer func(context.Context) (net.Conn, error)

// address is a host's URI, taken apart.
type address struct {
	scheme, user, hostPort string
	// sockets are tried in order.
	sockets []string
}

const (
	schemeLocal = "qemu"
	schemeSSH   = "qemu+ssh"
	schemeTLS   = "qemu+tls"
)

// parseURI never quotes the URI, in which someone may have put a password.
func parseURI(uri string) (address, error) {
	wrong := errors.New("must be qemu+ssh://USER@HOST/system, qemu+tls://HOST/system or qemu:///system, without a password")
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Path != "/system" {
		return address{}, wrong
	}
	// The second is that of a host with one daemon for each of libvirt's drivers, and no proxy in front of them.
	a := address{scheme: parsed.Scheme, user: parsed.User.Username(), sockets: []string{"/var/run/libvirt/libvirt-sock", "/var/run/libvirt/virtqemud-sock"}}
	query := parsed.Query()
	if socket := query.Get("socket"); strings.HasPrefix(socket, "/") && a.scheme != schemeTLS {
		a.sockets = []string{socket}
		query.Del("socket")
	}
	_, hasPassword := parsed.User.Password()
	switch {
	case hasPassword || len(query) > 0:
		return address{}, wrong
	case a.scheme == schemeLocal && parsed.Host == "" && a.user == "":
	case a.scheme == schemeSSH && parsed.Hostname() != "" && a.user != "":
		a.hostPort = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "22"))
	case a.scheme == schemeTLS && parsed.Hostname() != "" && a.user == "":
		a.hostPort = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "16514"))
	default:
		return address{}, wrong
	}
	return a, nil
}

// dialer checks the credentials that the address needs, and makes no connection.
func (a address) dialer(config cloud.Config) (dialer, error) {
	switch {
	case a.scheme == schemeLocal && !config.Ambient:
		return nil, errors.New("the local socket is Drover's own credential: reach the host over SSH or TLS, " +
			"or run Drover with --ambient-credentials and put the account in its namespace")
	case a.scheme == schemeLocal:
		return func(ctx context.Context) (net.Conn, error) { return a.dialSocket(ctx, new(net.Dialer).DialContext) }, nil
	case a.scheme == schemeSSH:
		return a.overSSH(config)
	default:
		return a.overTLS(config)
	}
}

func (a address) dialSocket(ctx context.Context, dial func(context.Context, string, string) (net.Conn, error)) (net.Conn, error) {
	var first error
	for _, socket := range a.sockets {
		conn, err := dial(ctx, "unix", socket)
		if err == nil {
			return conn, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, fmt.Errorf("cannot open %s (%w): check that libvirt runs, and that the user is in the group libvirt", a.sockets[0], first)
}

// dialTCP connects, and runs a handshake that ends with the context.
func (a address) dialTCP(ctx context.Context, handshake func(net.Conn) (net.Conn, error)) (net.Conn, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", a.hostPort)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn, err := handshake(raw)
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return tunnel{Conn: conn, carrier: raw}, nil
}

// tunnel is a stream inside a TCP connection. Closing that one cannot block on a peer that has stopped reading.
type tunnel struct {
	net.Conn
	carrier io.Closer
}

func (t tunnel) Close() error { return t.carrier.Close() }

func (a address) overTLS(account cloud.Config) (dialer, error) {
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM([]byte(account.SecretText("ca.crt"))) {
		return nil, errors.New(`the Secret's key "ca.crt" holds no certificate: put the hosts' CA there, as PEM`)
	}
	pair, err := tls.X509KeyPair([]byte(account.SecretText("tls.crt")), []byte(account.SecretText("tls.key")))
	if err != nil {
		return nil, errors.New(`the Secret's keys "tls.crt" and "tls.key" are not a pair: put the client's certificate and its key there, as PEM`)
	}
	name, _, _ := net.SplitHostPort(a.hostPort)
	config := &tls.Config{ServerName: name, RootCAs: authority, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	return func(ctx context.Context) (net.Conn, error) {
		return a.dialTCP(ctx, func(raw net.Conn) (net.Conn, error) {
			conn := tls.Client(raw, config)
			err := conn.HandshakeContext(ctx)
			if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
				return nil, cloud.Refusal(cloud.Unauthorized, `the Secret's "ca.crt" does not vouch for it: `+err.Error())
			} else if err != nil {
				return nil, err
			}
			// The daemon sends one byte if it accepts the client's certificate, and hangs up if not.
			var verdict [1]byte
			if _, err := io.ReadFull(conn, verdict[:]); err != nil || verdict[0] != 1 {
				return nil, cloud.Refusal(cloud.Unauthorized, `it did not accept the Secret's "tls.crt": check the host's CA and its tls_allowed_dn_list`)
			}
			return conn, nil
		})
	}, nil
}
