package logins

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"example.com/ncmp/pkg/reload"
	"example.com/ncmp/pkg/settings"
)

// login has nil for each file that its entry does not name.
type login struct {
	username   string
	password   *reload.Value[string]
	privateKey *reload.Value[ssh.Signer]
	knownHosts *reload.Value[knownHosts]
}

func (e entry) load(log zerolog.Logger, dir string) (login, error) {
	switch {
	case e.Username == "":
		return login{}, errors.New("it needs a username")
	case e.PasswordFile == "" && e.PrivateKeyFile == "":
		return login{}, errors.New("it needs a passwordFile or a privateKeyFile")
	case (e.KnownHostsFile != "") == e.InsecureIgnoreHostKey:
		return login{}, errors.New("it needs either a knownHostsFile or insecureIgnoreHostKey: true")
	}
	l, errs := login{username: e.Username}, [3]error{}
	l.password, errs[0] = follow(log, dir, "passwordFile", e.PasswordFile, readPassword)
	l.privateKey, errs[1] = follow(log, dir, "privateKeyFile", e.PrivateKeyFile, readPrivateKey)
	l.knownHosts, errs[2] = follow(log, dir, "knownHostsFile", e.KnownHostsFile, readKnownHosts)
	return l, errors.Join(errs[:]...)
}

func follow[T any](log zerolog.Logger, dir, key, path string, read func(path string, content []byte) (T, error)) (*reload.Value[T], error) {
	if path == "" {
		return nil, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	value, err := reload.New(log, func(contents [][]byte) (*T, error) {
		value, err := read(path, contents[0])
		return &value, err
	}, path)
	// Without the path, which may be the secret itself, given in place of its file.
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return nil, fmt.Errorf("its %s cannot be read: %w", key, failure.Err)
	}
	return value, err
}

func readPassword(path string, _ []byte) (string, error) {
	return settings.ReadSecretFile("passwordFile", path)
}

func readPrivateKey(path string, content []byte) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(content)
	if err != nil {
		return nil, fmt.Errorf("privateKeyFile: %s must hold a private key without a passphrase: %w", path, err)
	}
	return signer, nil
}

func (l login) sshConfig(address string) *ssh.ClientConfig {
	config := &ssh.ClientConfig{User: l.username, HostKeyCallback: ssh.InsecureIgnoreHostKey()}
	if l.knownHosts != nil {
		known := l.knownHosts.Get()
		config.HostKeyCallback, config.HostKeyAlgorithms = known.check, known.algorithms(address)
	}
	if l.privateKey != nil {
		config.Auth = append(config.Auth, ssh.PublicKeys(*l.privateKey.Get()))
	}
	if l.password != nil {
		password := *l.password.Get()
		// Many routers take a password only as the answer to a prompt.
		prompted := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(questions)), nil
		}
		config.Auth = append(config.Auth, ssh.Password(password), ssh.KeyboardInteractive(prompted))
	}
	return config
}

type knownHosts struct {
	check ssh.HostKeyCallback
	// authorities has the numbers of the lines that name a certificate authority.
	authorities map[int]bool
}

func readKnownHosts(path string, content []byte) (known knownHosts, err error) {
	// The library would take the mark for a part of the first host's name.
	if bytes.HasPrefix(content, []byte("\uFEFF")) {
		return known, fmt.Errorf("knownHostsFile: %s starts with a byte order mark; save it without one", path)
	}
	known.authorities = map[int]bool{}
	for i, line := range bytes.Split(content, []byte("\n")) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("@cert-authority")) {
			known.authorities[i+1] = true
		}
	}
	known.check, err = knownhosts.New(path)
	return known, err
}

// algorithms are those of the keys known for a device. Asked for any, it might show one of its other keys, and be refused.
// They are nil, which stands for all, if it has no known key or is vouched for by an authority.
func (k *knownHosts) algorithms(address string) (names []string) {
	nobodys, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // its size is right
	mismatch, ok := errors.AsType[*knownhosts.KeyError](k.check(address, &net.TCPAddr{}, nobodys))
	if !ok {
		return nil
	}
	for _, known := range mismatch.Want {
		if k.authorities[known.Line] {
			return nil
		}
		if known.Key.Type() == ssh.KeyAlgoRSA {
			names = append(names, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		names = append(names, known.Key.Type())
	}
	return names
}
