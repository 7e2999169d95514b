package driver

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"example.com/ncmp/pkg/plugin"
)

const monitoring = "ietf-netconf-monitoring:"

// isGetSchema knows the devices' one RPC, which is RFC 6022's.
func isGetSchema(write plugin.Write) bool {
	return write.Operation == plugin.Create && strings.TrimPrefix(write.Resource, "/") == monitoring+"get-schema"
}

func getSchema(ctx context.Context, modules []plugin.Module, body []byte) (plugin.Answer, error) {
	var call struct {
		Input struct {
			Identifier string `json:"identifier"`
		} `json:"ietf-netconf-monitoring:input"`
	}
	if err := json.Unmarshal(body, &call); err != nil {
		return plugin.Answer{}, &plugin.Error{Status: http.StatusBadRequest, Tag: "malformed-message", Message: "the body is not the input of get-schema"}
	}
	i := slices.IndexFunc(modules, func(m plugin.Module) bool { return m.Name == call.Input.Identifier })
	if i < 0 {
		return plugin.Answer{}, &plugin.Error{
			Status: http.StatusBadRequest, Tag: "invalid-value", Path: "/" + monitoring + "input/identifier", Message: "the device has no such module",
		}
	}
	text, err := modules[i].YANG(ctx)
	if err != nil {
		return plugin.Answer{}, err
	}
	output, err := json.Marshal(map[string]map[string]string{monitoring + "output": {"data": text}})
	return plugin.Answer{Body: output, Output: true}, err
}
