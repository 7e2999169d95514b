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
      leaf mac { type yang:mac-address; }
      leaf kind { type identityref { base kind; } }
      list route { key "to metric"; leaf to { type string; } leaf metric { type int8; } leaf via { type string; } }
    }
  }
  list rule { key id; ordered-by user; leaf id { type uint8; } leaf action { type string; } }
  rpc restart;
}`

const extra = `module extra { namespace "urn:extra"; prefix x; import net { prefix n; } augment /n:system { leaf site { type string; } } }`

// Schema loads the modules net and extra.
func Schema() *yang.Schema {
	return yang.Load([]yang.Source{{Text: types}, {Text: net}, {Text: extra}})
}
