package netconfd

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Login is the name under which WriteLogins saves the devices' login.
const Login = "lab"

// WriteLogins makes the keys that are missing, and writes a logins file for devices of one Dir.
func WriteLogins(devices ...*Device) (path string, err error) {
	dir, hosts := devices[0].Dir, ""
	for _, d := range devices {
		key, err := ensureKey(d.Path("host"))
		if err != nil {
			return "", err
		}
		hosts += knownhosts.Line([]string{d.Address()}, key) + "\n"
	}
	key, err := ensureKey(filepath.Join(dir, "client"))
	if err != nil {
		return "", err
	}
	me, err := user.Current()
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, "logins.yaml")
	return path, errors.Join(
		os.WriteFile(filepath.Join(dir, "client.pub"), ssh.MarshalAuthorizedKey(key), 0o600),
		os.WriteFile(filepath.Join(dir, "known_hosts"), []byte(hosts), 0o600),
		os.WriteFile(path, fmt.Appendf(nil, "%s:\n  username: %q\n  privateKeyFile: client\n  knownHostsFile: known_hosts\n", Login, me.Username), 0o600),
	)
}

func ensureKey(path string) (ssh.PublicKey, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, private, _ := ed25519.GenerateKey(nil)      // the system's source does not fail
		block, _ := ssh.MarshalPrivateKey(private, "") // nor does a key of this type
		text = pem.EncodeToMemory(block)
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600))
	}
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return signer.PublicKey(), nil
}
