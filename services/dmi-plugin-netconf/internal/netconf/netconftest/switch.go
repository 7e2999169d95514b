package netconftest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = `module switch {
  yang-version 1.1;
  namespace "urn:example:switch";
  prefix s;
  revision 2026-01-01;
  container ports {
    list port {
      key name;
      leaf name { type string; }
      leaf speed { type uint32; }
      action reset { output { leaf at { type uint64; } } }
    }
  }
}`

// Ports is the content of a reply with the ports of those names.
func Ports(names ...string) string {
	var ports strings.Builder
	for _, name := range names {
		ports.WriteString("<port><name>" + name + "</name><speed>1</speed></port>")
	}
	return `<data><ports xmlns="urn:example:switch">` + ports.String() + "</ports></data>"
}

// StartSwitch serves a device with a list of ports. Where script returns nothing, it has the port a, and takes every call.
func StartSwitch(t testing.TB, capabilities []string, script func(Call) string) *Server {
	capabilities = append(slices.Clone(capabilities), "urn:example:switch?module=switch&revision=2026-01-01")
	usual := map[string]string{"get-schema": "<data>" + module + "</data>", "get": Ports("a"), "get-config": Ports("a")}
	return Start(t, capabilities, func(c Call) string { return cmp.Or(script(c), usual[c.Name()], OK) })
}

// Login is the name under which WriteLogins saves Password.
const Login = "test"

// WriteLogins returns the path of a logins file for any Server.
func WriteLogins(t testing.TB) string {
	dir := t.TempDir()
	path := filepath.Join(dir, "logins.yaml")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "password"), []byte(Password+"\n"), 0o600))
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "%s: {username: admin, passwordFile: password, insecureIgnoreHostKey: true}", Login), 0o600))
	return path
}
