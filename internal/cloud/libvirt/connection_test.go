package libvirt_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/conformance"
	"drover.dev/drover/internal/cloud/libvirt"
	"drover.dev/drover/internal/cloud/libvirt/libvirtsim"
	"drover.dev/drover/internal/cloud/simcore"
)

func (b *bench) awaitNoConnections() {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); b.sim.Connections() > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%d connections stay open", b.sim.Connections())
		}
	}
}

func TestConnectionsAreReusedAndThenEnd(t *testing.T) {
	b := newBench(t)
	for range 5 {
		b.Create(b.Spec())
	}
	conformance.Equal(b.Bench, "connections", b.sim.Connections(), 1)
	libvirt.SetIdleTimeout(b.Driver, time.Millisecond)
	b.Listed()
	b.awaitNoConnections()
	conformance.Equal(b.Bench, "listed on a new connection", len(b.Listed()), 5)
}

func TestACallEndsWithItsContext(t *testing.T) {
	for procedure, refused := range map[string]bool{"AuthList": true, "ConnectGetCapabilities": true, "DomainDefineXML": false, "StreamFinish": false} {
		t.Run(procedure, func(t *testing.T) {
			b := newBench(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			b.sim.Intercept(func(request libvirtsim.Request) error {
				if request.Procedure == procedure {
					cancel()
					<-t.Context().Done()
				}
				return nil
			})
			_, err := b.Driver.Create(ctx, b.Spec())
			conformance.Equal(b.Bench, "refused", cloud.Classify(err).Refused, refused)
			b.awaitNoConnections()
		})
	}
}

func TestAHostThatNeverGreetsIsGivenUpOn(t *testing.T) {
	b := newBench(t)
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	b.Must(err)
	defer silent.Close()
	b.use(libvirtsim.Account(silent.Addr().String()))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = b.Driver.Create(ctx, b.Spec())
	b.WantRefusal(err, cloud.Unavailable, "^host host-1: it did not answer in time")
}

func TestHostKeysAreVerified(t *testing.T) {
	b := newBench(t)
	key, name := strings.TrimPrefix(libvirtsim.Secret(simcore.Token)["known_hosts"], "*"), knownhosts.Normalize(b.address)
	stranger, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	b.Must(err)
	for knownHosts, want := range map[string]string{
		"# comment\nother," + name + key:    "",
		knownhosts.HashHostname(name) + key: "",
		"[127.0.0.?]:*" + key:               "",

		"":                                 "has no key for " + name,
		"127.0.0.1" + key:                  "has no key for",
		"*,!" + name + key:                 "has no key for",
		knownhosts.HashHostname("b") + key: "has no key for",
		name + key + "@revoked *" + key:    "has no key for",
		"@cert-authority *" + key:          "has no key for",
		"host ssh-rsa ???":                 "cannot be read",

		name + " " + string(ssh.MarshalAuthorizedKey(stranger)): "its host key SHA256:",
	} {
		config := configOf(libvirtsim.Account(b.address), simcore.Token)
		config.Secret["known_hosts"] = []byte(knownHosts)
		driver, err := libvirt.New(config)
		if err == nil {
			_, err = driver.List(t.Context(), "")
		}
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("with %q: got %v, want %q", knownHosts, err, want)
		}
	}
}

func TestASecretThatIsWrongIsNamedAndNotQuoted(t *testing.T) {
	b := newBench(t)
	for uri, key := range map[string]string{"qemu+ssh://me@host.invalid/system": "ssh-privatekey", "qemu+tls://host.invalid/system": "ca.crt"} {
		_, err := libvirt.New(cloud.Config{Account: accountAt(uri), Secret: map[string][]byte{key: []byte("hunter2")}})
		b.WantRefusal(err, cloud.Invalid, `key "`+key+`"`)
		conformance.Equal(b.Bench, "quoted", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestTheLocalSocketIsAnAmbientCredential(t *testing.T) {
	b := newBench(t)
	socket := filepath.Join(t.TempDir(), "none")
	config := cloud.Config{Account: accountAt("qemu:///system?socket=" + socket)}
	_, err := libvirt.New(config)
	b.WantRefusal(err, cloud.Invalid, "--ambient-credentials")

	_, offlineErr := libvirt.New(cloud.Config{Account: config.Account, Offline: true})
	config.Ambient = true
	driver, err := libvirt.New(config)
	b.Must(errors.Join(offlineErr, err))
	_, err = driver.List(t.Context(), "")
	b.WantRefusal(err, cloud.Unavailable, "cannot open "+socket)
}
