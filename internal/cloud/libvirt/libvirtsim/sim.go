// Package libvirtsim speaks libvirt's RPC protocol behind an SSH server. Its wire types are its own, so that it
// checks go-libvirt's. Each of simcore's tokens stands for an SSH key, and each user name for a host.
package libvirtsim

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
)

// FirstHost is the host of the servers that a test plants.
const FirstHost = "host-1"

// Sim is any number of hosts at one address.
type Sim struct {
	core *simcore.Cloud

	mu          sync.Mutex
	hosts       map[[2]string]*Host
	listeners   []net.Listener
	connections map[net.Conn]bool
	closed      bool
	intercept   func(Request) error
}

// Request is one call of a procedure, such as "DomainCreate".
type Request struct {
	Host, Procedure string
	// Done is false before the call has had its effect, and true after.
	Done bool
}

// ErrCut makes an interceptor drop the connection.
var ErrCut = errors.New("connection cut")

// New returns hosts without domains. Each has a storage pool and a network named "default", and any image but simcore.MissingImage.
func New(core *simcore.Cloud) *Sim {
	return &Sim{core: core, hosts: map[[2]string]*Host{}, connections: map[net.Conn]bool{}}
}

// Account returns the settings that reach hosts of those names, or FirstHost alone, at a simulator's address.
func Account(address string, hosts ...string) *v1.LibvirtAccount {
	if len(hosts) == 0 {
		hosts = []string{FirstHost}
	}
	account := &v1.LibvirtAccount{}
	for _, name := range hosts {
		account.Hosts = append(account.Hosts, v1.LibvirtHost{Name: name, URI: "qemu+ssh://" + name + "@" + address + "/system"})
	}
	return account
}

// Secret returns the account's Secret for a token.
func Secret(token string) map[string]string {
	private, _ := ssh.MarshalPrivateKey(keyOf(token), "") // It knows this kind of key.
	return map[string]string{
		"ssh-privatekey": string(pem.EncodeToMemory(private)),
		"known_hosts":    "* " + string(ssh.MarshalAuthorizedKey(signerOf("host").PublicKey())),
	}
}

func keyOf(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

func signerOf(name string) ssh.Signer {
	signer, _ := ssh.NewSignerFromKey(keyOf(name)) // It knows this kind of key.
	return signer
}

// Intercept has a function see each request before and after its effect. Its error is the reply: an Error, or ErrCut.
func (s *Sim) Intercept(intercept func(Request) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Meddle reads or changes a host of the first account, as someone who is logged in to it would.
func (s *Sim) Meddle(name string, change func(*Host)) { s.on(simcore.Token, name, change) }

func (s *Sim) on(account, name string, change func(*Host)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{account, name}
	if s.hosts[key] == nil {
		s.hosts[key] = newHost(s.core, account, name)
	}
	change(s.hosts[key])
}

// Connections counts those that are open.
func (s *Sim) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.connections)
}

// Listen answers on a free port of the loopback address until Close, and returns that address.
func (s *Sim) Listen(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go s.Serve(listener)
	return listener.Addr().String(), nil
}

// Serve answers on a listener until Close.
func (s *Sim) Serve(listener net.Listener) {
	s.mu.Lock()
	if s.listeners = append(s.listeners, listener); s.closed {
		_ = listener.Close()
	}
	s.mu.Unlock()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		for _, token := range []string{simcore.Token, simcore.OtherToken} {
			if bytes.Equal(key.Marshal(), signerOf(token).PublicKey().Marshal()) {
				return &ssh.Permissions{Extensions: map[string]string{"account": token}}, nil
			}
		}
		return nil, errors.New("unknown key")
	}}
	config.AddHostKey(signerOf("host"))
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go s.login(conn, config)
	}
}

// Close ends the listeners and the connections.
func (s *Sim) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	for conn := range s.connections {
		_ = conn.Close()
	}
}

func (s *Sim) login(conn net.Conn, config *ssh.ServerConfig) {
	s.mu.Lock()
	if s.connections[conn] = true; s.closed {
		_ = conn.Close()
	}
	s.mu.Unlock()
	defer func() {
		_ = conn.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.connections, conn)
	}()
	login, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for wanted := range channels {
		if wanted.ChannelType() != "direct-streamlocal@openssh.com" || (&reader{data: wanted.ExtraData()}).sshString() != "/var/run/libvirt/libvirt-sock" {
			_ = wanted.Reject(ssh.ConnectionFailed, "open failed")
			continue
		}
		channel, requests, err := wanted.Accept()
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		go func() {
			defer conn.Close()
			(&session{sim: s, account: login.Permissions.Extensions["account"], host: login.User(), stream: channel}).serve()
		}()
	}
}
