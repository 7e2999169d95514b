package access

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"example.com/ncmp/pkg/dmi"
)

const maxNameBytes = 255

var (
	topicPatternSyntax = regexp.MustCompile(`^[\w.*-]+$`)
	bcryptSyntax       = regexp.MustCompile(`^\$2[aby]\$(0[4-9]|1[0-6])\$[./A-Za-z0-9]{53}$`)
	// quotedValue is where the YAML library repeats the file, which may be a password in the wrong place.
	quotedValue = regexp.MustCompile(" `[^`]*`| in(to)? (type )?(\\[\\])?access\\.\\w+")
)

// clients is the clients file.
type clients struct {
	byName map[string]*account
	// decoy is checked for an unknown name, so that the time taken does not tell which names exist.
	decoy []byte
}

type account struct {
	Caller
	hash []byte
	// proven is a digest of the password that last matched hash, which is too slow to check on every call.
	proven atomic.Pointer[[sha256.Size]byte]
}

type clientsFile struct {
	Clients []clientEntry `yaml:"clients"`
}

type clientEntry struct {
	Name         string   `yaml:"name"`
	PasswordHash string   `yaml:"passwordHash"`
	Roles        []string `yaml:"roles"`
	// Topics is a node, since a key that has lost its list must not pass for one that is absent.
	Topics  yaml.Node `yaml:"topics"`
	Plugins []string  `yaml:"plugins"`
	// RateLimit is no int, since the library would cut 0.5 to 0, which means no limit.
	RateLimit *float64 `yaml:"rateLimit"`
}

// parseClients takes no unknown key, since a misspelt limit would be none. pluginClient, unless empty, is that of the plugin port.
func parseClients(text []byte, withPasswords bool, pluginClient string) (*clients, error) {
	var file clientsFile
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	switch err := decoder.Decode(&file); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, errors.New(quotedValue.ReplaceAllString(err.Error(), ""))
	case file.Clients == nil:
		return nil, errors.New("it has no list named clients")
	}
	for rest := any(nil); ; {
		if err := decoder.Decode(&rest); errors.Is(err, io.EOF) {
			break
		} else if err != nil || rest != nil {
			return nil, errors.New("it holds more than one YAML document")
		}
	}
	all := &clients{byName: map[string]*account{}}
	for i, entry := range file.Clients {
		a, err := entry.account(withPasswords && entry.Name != pluginClient)
		if err == nil && all.byName[entry.Name] != nil {
			err = errors.New("an earlier client has that name")
		}
		if err != nil {
			return nil, fmt.Errorf("client %d: %w", i+1, err)
		}
		if all.byName[entry.Name] = a; len(a.hash) > 0 {
			all.decoy = a.hash
		}
	}
	if a := all.byName[pluginClient]; pluginClient != "" && (a == nil || a.roles != Plugin) {
		return nil, errors.New("it must list NCMP_AUTH_PLUGIN_CLIENT, with the role plugin and no other")
	}
	return all, nil
}

func validName(name string) bool {
	return name != "" && name == strings.TrimSpace(name) && len(name) <= maxNameBytes && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

func (e clientEntry) account(withPassword bool) (a *account, err error) {
	switch {
	case !validName(e.Name):
		return nil, fmt.Errorf("it needs a name of up to %d bytes, without control characters or outer spaces", maxNameBytes)
	case withPassword && strings.Contains(e.Name, ":"):
		return nil, errors.New("a name with a colon cannot log in with Basic")
	case withPassword && !bcryptSyntax.MatchString(e.PasswordHash):
		return nil, errors.New("passwordHash must be a bcrypt hash of cost 4 to 16: what `htpasswd -nB` prints after the colon")
	}
	a = &account{Caller: Caller{name: e.Name}, hash: []byte(e.PasswordHash)}
	if e.RateLimit != nil {
		if a.rate = new(int(*e.RateLimit)); *a.rate < 0 || float64(*a.rate) != *e.RateLimit {
			return nil, errors.New("rateLimit must be a whole number that is not negative")
		}
	}
	for _, name := range e.Roles {
		if a.roles |= roleNamed(name); roleNamed(name) == 0 {
			return nil, fmt.Errorf("the role %.40q is not one of %s", name, strings.Join(roleNames, ", "))
		}
	}
	if !e.Topics.IsZero() && (e.Topics.Decode(&a.topics) != nil || a.topics == nil) {
		return nil, errors.New("topics must be a list; [] allows none, and leaving it out allows all")
	}
	for _, pattern := range a.topics {
		if !topicPatternSyntax.MatchString(pattern) {
			return nil, fmt.Errorf("%.80q is not a topic's name, with * for any text", pattern)
		}
	}
	if a.plugins, err = dmi.ParseURLPatterns(e.Plugins); err != nil {
		return nil, fmt.Errorf("plugins: %w", err)
	}
	if a.roles&(Plugin|Admin) == Plugin && len(a.plugins) == 0 {
		return nil, errors.New("the role plugin needs plugins, the list of its URLs")
	}
	return a, nil
}
