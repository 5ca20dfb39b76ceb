package libvirt

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // OpenSSH hashes host names with it.
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"drover.dev/drover/internal/cloud"
)

// overSSH forwards the host's socket, so it needs no shell and no netcat there.
func (a address) overSSH(account cloud.Config) (dialer, error) {
	signer, err := ssh.ParsePrivateKey([]byte(account.SecretText("ssh-privatekey")))
	if err != nil {
		return nil, errors.New(`the Secret's key "ssh-privatekey" holds no usable key: put a private key without a passphrase there`)
	}
	trusted, err := hostKeys([]byte(account.SecretText("known_hosts")), knownhosts.Normalize(a.hostPort))
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: a.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if slices.ContainsFunc(trusted, sameKey(key)) {
			return nil
		}
		return cloud.Refusal(cloud.Unauthorized, fmt.Sprintf(`its host key %s is not the one in the Secret's "known_hosts"`, ssh.FingerprintSHA256(key)))
	}
	// A host has keys of several kinds, and must be asked for one that we know.
	for _, key := range trusted {
		if key.Type() == ssh.KeyAlgoRSA {
			config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, key.Type())
		}
	}
	return func(ctx context.Context) (net.Conn, error) {
		return a.dialTCP(ctx, func(raw net.Conn) (net.Conn, error) {
			conn, channels, requests, err := ssh.NewClientConn(raw, a.hostPort, config)
			if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
				return nil, cloud.Refusal(cloud.Unauthorized, fmt.Sprintf(`it did not accept the Secret's "ssh-privatekey": add its public key to the authorized_keys of %s`, a.user))
			} else if err != nil {
				return nil, err
			}
			return a.dialSocket(ctx, ssh.NewClient(conn, channels, requests).DialContext)
		})
	}, nil
}

func sameKey(key ssh.PublicKey) func(ssh.PublicKey) bool {
	return func(other ssh.PublicKey) bool { return bytes.Equal(key.Marshal(), other.Marshal()) }
}

// hostKeys returns the keys that a known_hosts text gives for a host. Package knownhosts reads only files.
func hostKeys(text []byte, host string) ([]ssh.PublicKey, error) {
	var keys, revoked []ssh.PublicKey
	for {
		marker, patterns, key, _, rest, err := ssh.ParseKnownHosts(text)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, errors.New(`the Secret's key "known_hosts" has a line that cannot be read: put lines of an OpenSSH known_hosts file there`)
		}
		if text = rest; marker == "revoked" {
			revoked = append(revoked, key)
		} else if marker == "" && matches(patterns, strings.ToLower(host)) {
			keys = append(keys, key)
		}
	}
	if keys = slices.DeleteFunc(keys, func(key ssh.PublicKey) bool { return slices.ContainsFunc(revoked, sameKey(key)) }); len(keys) == 0 {
		return nil, fmt.Errorf(`the Secret's key "known_hosts" has no key for %s: add the line that ssh-keygen -F prints once you have logged in to it`, host)
	}
	return keys, nil
}

func matches(patterns []string, host string) (matched bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		// Brackets go around a host that has a port, and are no character class.
		hit, _ := path.Match(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(strings.ToLower(pattern)), host)
		if hashed, isHashed := strings.CutPrefix(pattern, "|1|"); isHashed {
			encodedSalt, sum, _ := strings.Cut(hashed, "|")
			salt, _ := base64.StdEncoding.DecodeString(encodedSalt)
			mac := hmac.New(sha1.New, salt)
			mac.Write([]byte(host))
			hit = base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum
		}
		if hit && negated {
			return false
		}
		matched = matched || hit
	}
	return matched
}
