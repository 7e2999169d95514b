package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"example.com/ncmp/test/stack"
)

const routerModule = `module router {
  yang-version 1.1; namespace "urn:example:router"; prefix r; revision 2026-01-01;
  container system {
    leaf hostname { type string; } leaf location { type string; } leaf serial { type uint64; } leaf-list ntp { type string; }
    list user { key name; leaf name { type string; } leaf role { type string; } leaf password-hash { type string; } }
  }
  container interfaces {
    list interface {
      key name; leaf name { type string; } leaf description { type string; } leaf enabled { type boolean; } leaf mtu { type uint16; } leaf mac-address { type string; }
      container ipv4 { list address { key ip; leaf ip { type string; } leaf prefix-length { type uint8; } } }
      container ethernet { leaf speed { type string; } leaf auto-negotiate { type boolean; } leaf vlan { type uint16; } }
    }
  }
  container routing {
    list route { key prefix; leaf prefix { type string; } leaf next-hop { type string; } leaf metric { type uint32; } }
    list neighbor { key address; leaf address { type string; } leaf peer-as { type uint32; } leaf hold-time { type uint16; } leaf import-policy { type string; } }
  }
  container acls {
    list entry { key sequence; ordered-by user; leaf sequence { type uint32; } leaf action { type string; } leaf protocol { type string; } leaf source-network { type string; } leaf destination-port { type uint16; } }
  }
  container cells {
    list cell { key id; leaf id { type uint32; } leaf band { type string; } leaf physical-cell-id { type uint16; } leaf power-dbm { type int16; } leaf administrative-state { type string; } }
  }
}`

// routerData is about 20 KB. Names, addresses, hashes and some settings are the device's own, in each of the five top-level nodes.
func routerData(n int) []byte {
	r := rand.New(rand.NewPCG(uint64(n), 1))
	pick := func(values ...any) any { return values[r.IntN(len(values))] }
	out := fmt.Appendf(make([]byte, 0, 22<<10), `{"router:system":{"hostname":"router-%d","location":"site %d, rack %d","serial":"%d","ntp":["10.0.0.1","10.0.%d.1"],`,
		n, n/20, r.IntN(40), r.Uint64(), n%200+1)
	list := func(name string, count int, format string, values func(i int) []any) {
		out = append(out, `"`+name+`":[`...)
		for i := range count {
			out = append(fmt.Appendf(out, format, values(i)...), ',')
		}
		out[len(out)-1] = ']'
	}
	list("user", 3, `{"name":"operator%d","role":"%s","password-hash":"$6$%016x%016x%016x"}`, func(i int) []any {
		return []any{i, pick("admin", "viewer"), r.Uint64(), r.Uint64(), r.Uint64()}
	})
	out = append(out, `},"router:interfaces":{`...)
	mac := r.Uint32()
	list("interface", 48, `{"name":"ge-0/0/%d","description":"to router-%d port %d","enabled":%v,"mtu":%d,"mac-address":"02:00:%02x:%02x:%02x:%02x",`+
		`"ipv4":{"address":[{"ip":"10.%d.%d.%d","prefix-length":30}]},"ethernet":{"speed":"%s","auto-negotiate":true,"vlan":%d}}`, func(i int) []any {
		return []any{i, r.IntN(handles), r.IntN(48), pick(true, true, true, false), pick(1500, 9000), byte(mac), byte(mac >> 8), byte(mac >> 16), i, n / 256, n % 256, 4*i + 1, pick("1G", "10G"), 100 + r.IntN(20)}
	})
	out = append(out, `},"router:routing":{`...)
	list("route", 30, `{"prefix":"172.%d.%d.0/24","next-hop":"10.%d.%d.%d","metric":%d}`, func(i int) []any {
		return []any{16 + i/2, i%2*128 + r.IntN(128), n / 256, n % 256, 4*r.IntN(48) + 2, pick(10, 20, 100)}
	})
	out = append(out, ',')
	list("neighbor", 8, `{"address":"10.%d.%d.%d","peer-as":%d,"hold-time":90,"import-policy":"%s"}`, func(i int) []any {
		return []any{n / 256, n % 256, 4*i + 2, 64512 + r.IntN(1000), pick("customers", "peers")}
	})
	out = append(out, `},"router:acls":{`...)
	list("entry", 30, `{"sequence":%d,"action":"%s","protocol":"%s","source-network":"192.168.%d.0/24","destination-port":%d}`, func(i int) []any {
		return []any{10 * (i + 1), pick("accept", "drop"), pick("tcp", "udp"), r.IntN(256), pick(22, 53, 443, 830)}
	})
	out = append(out, `},"router:cells":{`...)
	list("cell", 12, `{"id":%d,"band":"%s","physical-cell-id":%d,"power-dbm":%d,"administrative-state":"UNLOCKED"}`, func(i int) []any {
		return []any{i + 1, pick("n78", "n28", "n1"), r.IntN(1008), 30 + r.IntN(16)}
	})
	return append(out, "}}"...)
}

// routerPlugin answers plain reads of router-1 and so on. It holds their answers ready, so that it costs either side little.
func routerPlugin(t testing.TB, count int) (url string, rawBytes int) {
	answers := make([][]byte, count+1)
	for n := 1; n <= count; n++ {
		answers[n] = routerData(n)
		rawBytes += len(answers[n])
	}
	return serveRouters(t, func(n int, _ io.Reader) []byte { return answers[n] }), rawBytes
}

// serveRouters is a REST plugin that takes plain calls only.
func serveRouters(t testing.TB, answer func(router int, call io.Reader) []byte) (url string) {
	module, _ := json.Marshal([]map[string]string{{"moduleName": "router", "revision": "2026-01-01", "yangSource": routerModule}})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch segments := strings.Split(r.URL.Path, "/"); {
		case segments[1] == "actuator":
			_, _ = w.Write([]byte(`{"status":"UP"}`))
		case len(segments) < 6:
			w.WriteHeader(http.StatusNotImplemented)
		case segments[5] == "modules":
			_, _ = w.Write([]byte(`{"schemas":[{"moduleName":"router","revision":"2026-01-01"}]}`))
		case segments[5] == "moduleResources":
			_, _ = w.Write(module)
		default:
			n, _ := strconv.Atoi(strings.TrimPrefix(segments[4], "router-"))
			body := answer(n, r.Body)
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			_, _ = w.Write(body)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (s side) createRouters(t testing.TB, plugin string, count int) (query stack.Object) {
	s.Create(t, plugin, "router", stack.IDs("router", count)...)
	stack.Await(t, "the routers to be READY", func() bool {
		return s.Gateways.Metric(`cps_ncmp_inventory_cm_handles_by_state{state="READY"}`) == float64(count+10)
	})
	return stack.SearchBody(stack.Condition("hasAllModules", "moduleName", "router"))
}
