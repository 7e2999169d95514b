package device

import (
	"encoding/json"
	"fmt"
	"hash/fnv"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

const factoryBookstore = `{"stores:bookstore": {
	"bookstore-name": "Harbour Books",
	"categories": [
		{"code": "01", "name": "Voyages", "books": [
			{"title": "Moby-Dick", "authors": ["Herman Melville"], "price": 12},
			{"title": "Treasure Island", "authors": ["Robert Louis Stevenson"], "price": 8}]},
		{"code": "02", "name": "Science", "books": [
			{"title": "Opticks", "authors": ["Isaac Newton"], "price": 20}]}]}}`

// factoryRadio is the part of a new device's data that is its own.
func factoryRadio(id string) (*tree.Node, error) {
	hash := fnv.New64a()
	hash.Write([]byte(id))
	serial := hash.Sum64()
	name, err := json.Marshal(id)
	if err != nil {
		return nil, err
	}
	return tree.Parse(fmt.Appendf(nil, `{"radio:node":{"name":%s,"serial-number":%d,"cell":[`+
		`{"id":1,"band":"n78","power-dbm":%d,"enabled":true},{"id":2,"band":"n28","power-dbm":%d,"enabled":false}]}}`,
		name, serial, 30+serial%16, 20+serial%11))
}

func netconfState(modules []plugin.Module) (*tree.Node, error) {
	type schema struct {
		Identifier string `json:"identifier"`
		Version    string `json:"version"`
		Format     string `json:"format"`
		Namespace  string `json:"namespace"`
	}
	capabilities, schemas := []string{"urn:ietf:params:netconf:base:1.1"}, []schema{}
	for _, m := range modules {
		capabilities = append(capabilities, fmt.Sprintf("%s?module=%s&revision=%s", m.Namespace, m.Name, m.Revision))
		schemas = append(schemas, schema{m.Name, m.Revision, "yang", m.Namespace})
	}
	state, err := json.Marshal(map[string]any{"ietf-netconf-monitoring:netconf-state": map[string]any{
		"capabilities": map[string]any{"capability": capabilities},
		"schemas":      map[string]any{"schema": schemas},
	}})
	if err != nil {
		return nil, err
	}
	return tree.Parse(state)
}
