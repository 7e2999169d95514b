package driver

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

// copiesOfReply is the memory that a reply costs, in its own size: itself, its tree and the JSON.
const copiesOfReply = 4

// Read gets configuration from the running datastore, and configuration with state from the operational one.
func (d *Driver) Read(ctx context.Context, device plugin.Device, read plugin.Read) (answer plugin.Answer, err error) {
	fields, depth, err := readOptions(read.Options)
	if err != nil {
		return answer, err
	}
	if !acceptsJSON(read.Accept) {
		return answer, plugin.Errorf(http.StatusNotAcceptable, "the plugin answers in JSON only")
	}
	get := netconf.Get
	if read.Datastore == plugin.Running {
		get = netconf.GetConfig
	}
	buffer := d.newBuffer(device)
	// The kit holds the answer until the call ends.
	defer context.AfterFunc(ctx, buffer.Release)
	err = d.withSession(ctx, device, func(s *session) error {
		path, err := s.schema.ParsePath(read.Resource)
		if err != nil {
			return invalid(err)
		}
		query, err := yang.NewQuery(path, fields, depth)
		if err != nil {
			return invalid(err)
		}
		tree, err := d.fetch(ctx, s, get(string(query.Filter())), buffer)
		if refusal := s.refusalOf(err, false); refusal != nil {
			return refusal
		} else if err != nil {
			return err
		}
		var found bool
		if answer.Body, found = tree.JSON(query); !found {
			return notFound(path)
		}
		return nil
	})
	return answer, readFailure(ctx, err)
}

func readOptions(text string) (fields string, depth int, err error) {
	options, err := plugin.ParseOptions(text)
	if err != nil {
		return "", 0, err
	}
	if value, given := options["depth"]; given && value != "unbounded" {
		if depth, err = strconv.Atoi(value); err != nil || depth < 1 {
			return "", 0, refuse("invalid-value", "depth is %.40q, and must be a number from 1 or unbounded", value)
		}
	}
	return options["fields"], depth, nil
}

func acceptsJSON(accept string) bool {
	return accept == "" || strings.Contains(strings.ToLower(accept), "json") || strings.Contains(accept, "/*")
}

func (d *Driver) newBuffer(device plugin.Device) *budget.Buffer {
	buffer := d.memory.NewBuffer(budget.Owner{Request: device.ID})
	buffer.Cost = budget.Times(copiesOfReply)
	return buffer
}

// call keeps the reply's memory in buffer.
func (d *Driver) call(ctx context.Context, s *session, operation string, buffer *budget.Buffer) ([]byte, error) {
	return s.CallWith(ctx, operation, func(message io.Reader) ([]byte, error) {
		return buffer.Receive(ctx, message, int64(d.settings.MaxMessageBytes), nil)
	})
}

// fetch sends a get or a get-config, and decodes its data.
func (d *Driver) fetch(ctx context.Context, s *session, operation string, buffer *budget.Buffer) (*yang.Tree, error) {
	reply, err := d.call(ctx, s, operation, buffer)
	if err != nil {
		return nil, err
	}
	tree, err := s.schema.DecodeXML(reply)
	if err == nil && len(tree.Skipped()) > 0 {
		zerolog.Ctx(ctx).Debug().Strs("nodes", tree.Skipped()).Msg("left out data that the device's modules do not describe")
	}
	return tree, err
}
