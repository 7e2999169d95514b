// Package yangtest gives tests a schema with a node of each kind.
package yangtest

import "example.com/ncmp/pkg/yang"

const types = `module ietf-yang-types { namespace "urn:types"; prefix yang; typedef mac-address { type string; } }`

const net = `module net {
  yang-version 1.1; namespace "urn:net"; prefix n;
  import ietf-yang-types { prefix yang; }
  identity kind; identity ethernet { base kind; }
  container system {
    leaf name { type string; }
    leaf serial { type uint64; }
    leaf gain { type decimal64 { fraction-digits 2; } }
    leaf debug { type empty; }
    leaf-list dns { type string; ordered-by user; }
    leaf-list vlan { type uint16; }
    container telnet { presence "on"; leaf port { type uint16; } }
    container clock { leaf zone { type string; } }
  }
  container ports {
    list port {
      key name;
      leaf name { type string; }
      leaf mtu { type uint16; }
      leaf description { type string; }
      choice addressing { leaf dhcp { type boolean; } leaf address { type string; } }
      leaf mac { type yang:mac-address; }
      leaf kind { type identityref { base kind; } }
      list route { key "to metric"; leaf to { type string; } leaf metric { type int8; } leaf via { type string; } }
    }
  }
  list rule { key id; ordered-by user; leaf id { type uint8; } leaf action { type string; } }
  rpc restart;
}`

const extra = `module extra { namespace "urn:extra"; prefix x; import net { prefix n; } augment /n:system { leaf site { type string; } } }`

// Modules are the texts of Schema.
func Modules() [][]byte {
	return [][]byte{[]byte(types), []byte(net), []byte(extra)}
}

// Schema loads the modules net and extra.
func Schema() *yang.Schema {
	return yang.Load([]yang.Source{{Text: types}, {Text: net}, {Text: extra}})
}

// Configuration is that of a device with the Schema.
const Configuration = `{"net:system":{"name":"a","dns":["z","y"],"clock":{"zone":"UTC"}},
	"net:ports":{"port":[{"name":"eth0","mtu":1500,"dhcp":true},{"name":"eth1","description":"up"}]},
	"net:rule":[{"id":3},{"id":2,"action":"drop"},{"id":1}]}`

// Write returns what a RESTCONF write makes of a device's data.
func Write(schema *yang.Schema, data *yang.Tree, operation, resource, body string) (*yang.Tree, error) {
	path, err := schema.ParsePath(resource)
	if err != nil {
		return nil, err
	}
	if patch, err := yang.ParsePatch(path, []byte(body)); err == nil {
		return data.Apply(patch.Edits...)
	}
	edit, err := yang.NewEdit(map[string]yang.Operation{"create": yang.Create, "update": yang.Replace, "patch": yang.Merge, "delete": yang.Delete}[operation], path, []byte(body))
	if err != nil {
		return nil, err
	}
	return data.Apply(edit)
}

// Read is "" for a resource that is absent or cannot be.
func Read(schema *yang.Schema, data *yang.Tree, resource string) string {
	path, err := schema.ParsePath(resource)
	if err != nil {
		return ""
	}
	query, _ := yang.NewQuery(path, "", 0) // it fails only for an operation
	body, _ := data.JSON(query)
	return string(body)
}
