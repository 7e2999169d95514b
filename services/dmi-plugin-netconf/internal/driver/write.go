package driver

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/yang"
)

// minConfirmSeconds leaves time to open a session.
const minConfirmSeconds = 5

// yangPatch tells one by its body, since clients send it under several media types.
var yangPatch = regexp.MustCompile(`^\s*\{\s*"(ietf-yang-patch:)?yang-patch"`)

type writeOptions struct {
	validateOnly bool
	// confirmed is zero for a plain commit.
	confirmed time.Duration
}

// WriteOptions are those that Write honours.
func (*Driver) WriteOptions() []string {
	return []string{"confirmed", "validate-only"}
}

// TakesYANGPatches implements plugin.PatchWriter.
func (*Driver) TakesYANGPatches() {}

func parseWriteOptions(text string) (o writeOptions, err error) {
	options, err := plugin.ParseOptions(text)
	if err != nil {
		return o, err
	}
	if value, given := options["validate-only"]; given {
		if o.validateOnly = value == "true"; !o.validateOnly && value != "false" {
			return o, refuse("invalid-value", "validate-only is %.40q, and must be true or false", value)
		}
	}
	if value, given := options["confirmed"]; given {
		seconds, err := strconv.ParseUint(value, 10, 32)
		if err != nil || seconds < minConfirmSeconds {
			return o, refuse("invalid-value", "confirmed is %.40q, and must be a number of seconds from %d", value, minConfirmSeconds)
		}
		o.confirmed = time.Duration(seconds) * time.Second
	}
	return o, nil
}

// Write edits the running configuration, all or nothing, or runs an RPC or an action.
func (d *Driver) Write(ctx context.Context, device plugin.Device, write plugin.Write) (answer plugin.Answer, err error) {
	options, err := parseWriteOptions(write.Options)
	if err != nil {
		return answer, err
	}
	// Queued here, writes take the device's lock in turn, and hold no session meanwhile.
	unlock, err := d.writers.lock(ctx, device.ID)
	if err != nil {
		return answer, notOpened(err)
	}
	defer unlock()
	err = d.withSession(ctx, device, func(s *session) error {
		path, err := s.schema.ParsePath(write.Resource)
		if err != nil {
			return invalid(err)
		}
		if path.IsOperation() {
			answer, err = d.invoke(ctx, device, s, path, write, options)
			return err
		}
		t := transaction{driver: d, device: device, session: s, options: options}
		if t.edits, t.mustExist, err = editsOf(s.schema, path, write); err != nil {
			return invalid(err)
		}
		return t.run(ctx)
	})
	if err != nil && !isShown(err) {
		err = plugin.NotSent(plugin.Errorf(http.StatusBadGateway, "%s, and nothing was changed", describe(ctx, err)))
	}
	return answer, err
}

// editsOf also names what must be there already, which NETCONF would create and RESTCONF does not.
func editsOf(schema *yang.Schema, path yang.Path, write plugin.Write) (edits []yang.Edit, mustExist yang.Path, err error) {
	var operation yang.Operation
	switch mustExist = path; write.Operation {
	case plugin.Create:
		operation = yang.Create
	case plugin.Update:
		operation, mustExist = yang.Replace, path.Parent()
	case plugin.Delete:
		operation, mustExist = yang.Delete, schema.Root()
	case plugin.Patch:
		if operation = yang.Merge; yangPatch.Match(write.Data) {
			patch, err := yang.ParsePatch(path, write.Data)
			return patch.Edits, path, err
		}
	}
	edit, err := yang.NewEdit(operation, path, write.Data)
	return []yang.Edit{edit}, mustExist, err
}

func (d *Driver) invoke(ctx context.Context, device plugin.Device, s *session, path yang.Path, write plugin.Write, options writeOptions) (answer plugin.Answer, err error) {
	switch {
	case write.Operation != plugin.Create:
		return answer, refuse("operation-not-supported", "%s is an RPC or an action, and takes only POST", path)
	case options != writeOptions{}:
		return answer, refuse("invalid-value", "an RPC or an action can be neither confirmed nor only validated")
	}
	input, err := path.EncodeInput(write.Data)
	if err != nil {
		return answer, invalid(err)
	}
	// The operation may leave a lock, a subscription or a setting on its session.
	defer s.Close()
	buffer := d.newBuffer(device)
	defer context.AfterFunc(ctx, buffer.Release)
	reply, err := d.call(ctx, s, string(input), buffer)
	if err == nil {
		answer.Body, err = path.DecodeOutput(reply)
	}
	answer.Output = true
	return answer, s.ofChange(ctx, err, false)
}
