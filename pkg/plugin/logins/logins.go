// Package logins reads a file of named SSH logins. A handle then needs only
// the name of its login, and no secret enters NCMP's databases or Kafka.
//
//	core:
//	  username: ncmp
//	  privateKeyFile: core.key       # or passwordFile, or both
//	  knownHostsFile: known_hosts    # or insecureIgnoreHostKey: true
package logins

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/rs/zerolog"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"example.com/ncmp/pkg/reload"
)

// ErrUnknown is the error for a name that the file lacks.
var ErrUnknown = errors.New("the logins file has no login of that name")

// quotedValue is where the YAML library repeats the file, which may be a password in the wrong place.
var quotedValue = regexp.MustCompile(" `[^`]*`| in(to)? (type )?\\S*logins\\.\\w+")

// File follows a logins file, and the files that it names, as they change.
type File struct {
	logins *reload.Value[map[string]login]
}

// entry is a login as the file has it.
type entry struct {
	Username              string `yaml:"username"`
	PasswordFile          string `yaml:"passwordFile"`
	PrivateKeyFile        string `yaml:"privateKeyFile"`
	KnownHostsFile        string `yaml:"knownHostsFile"`
	InsecureIgnoreHostKey bool   `yaml:"insecureIgnoreHostKey"`
}

// Open fails if the file, or one that it names, is unusable. Relative paths start at the file's directory.
// A later change that is unusable is logged, and what was read before stays in force.
func Open(log zerolog.Logger, path string) (*File, error) {
	logins, err := reload.New(log, func(contents [][]byte) (*map[string]login, error) {
		entries, err := parse(contents[0])
		if err != nil {
			return nil, err
		}
		logins := map[string]login{}
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if logins[name], err = entries[name].load(log, filepath.Dir(path)); err != nil {
				return nil, fmt.Errorf("login %q: %w", name, err)
			}
		}
		return &logins, nil
	}, path)
	return &File{logins}, err
}

// parse takes no unknown key, since a misspelt one would drop a check.
func parse(text []byte) (entries map[string]entry, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&entries); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s; each login's name must map to username, passwordFile or privateKeyFile, and knownHostsFile",
			quotedValue.ReplaceAllString(err.Error(), ""))
	}
	if len(entries) == 0 {
		return nil, errors.New("it holds no login")
	}
	for rest := any(nil); ; {
		if err := decoder.Decode(&rest); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil || rest != nil {
			return nil, errors.New("it holds more than one YAML document")
		}
	}
}

// SSHConfig returns what logs in to the device at address, a host:port, and checks its host key.
// A key that is not the known one fails the handshake with a *knownhosts.KeyError.
func (f *File) SSHConfig(name, address string) (*ssh.ClientConfig, error) {
	l, found := (*f.logins.Get())[name]
	if !found {
		return nil, ErrUnknown
	}
	return l.sshConfig(address), nil
}
