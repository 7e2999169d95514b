package commands

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"time"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/input"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/internal/safetext"
	"example.com/ncmp/pkg/dmi"
)

// RunOptions say how a batch is run.
type RunOptions struct {
	DryRun      bool          `help:"Show what would be sent to which devices and, with config-manager, what would change on each. Send nothing."`
	MaxFailures uint          `help:"Cancel the rest once this many targets have failed."`
	Timeout     time.Duration `help:"The deadline of the request. The default is the gateway's."`
	Topic       string        `help:"Send the results to this Kafka topic too."`
	Comment     string        `help:"Why you send it. The request's status shows it."`
	Key         string        `help:"An idempotency key: the same command under the same key does not run again."`
	Detach      bool          `help:"Print the request's id, and do not wait."`
}

func (o RunOptions) run(s Session, batch object) error {
	if o.MaxFailures > 0 {
		batch["maxFailures"] = o.MaxFailures
	}
	options := map[string]string{"keep": "true"}
	if o.Topic != "" {
		options["topic"] = o.Topic
	}
	if o.Comment != "" {
		options["comment"] = o.Comment
	}
	if o.Timeout != 0 {
		options["timeout"] = o.Timeout.String()
	}
	if o.DryRun {
		return s.dryRunBatch(options, batch)
	}
	call := api.Post("/ncmp/v1/data", batch)
	call.Query, call.Key = url.Values{}, cmp.Or(o.Key, rand.Text())
	for name, value := range options {
		call.Query.Set(name, value)
	}
	var accepted apitypes.Accepted
	var answer json.RawMessage
	if err := s.gateway.Do(s.ctx, call, &accepted, &answer); err != nil {
		if exit.Code(err) != exit.Refused {
			err = fmt.Errorf("%w; to try again without running it twice, add --key %s", err, call.Key)
		}
		return err
	}
	if o.Detach && s.Output == "json" {
		return output.JSON(answer)
	} else if o.Detach {
		fmt.Println(safetext.Line(accepted.RequestID))
		return nil
	}
	output.Note("request %s accepted", accepted.RequestID)
	return s.watch(accepted.RequestID)
}

// Write is `ncmpctl write`.
type Write struct {
	Flags
	Operation string `arg:"" enum:"create,update,patch,delete" help:"One of ${enum}."`
	Path      string `arg:"" help:"The resource, such as radio:node/cell=1."`
	Selection
	File     string `short:"f" placeholder:"FILE" help:"The data in JSON or YAML, or - for standard input."`
	DataType string `help:"Its media type, if not application/json. Text that is not JSON is sent as it is."`
	RunOptions
}

// Run sends the write as a batch.
func (c *Write) Run(s Session) error {
	operation := object{"operation": c.Operation, "operationId": c.Operation, "datastore": dmi.Running, "resourceIdentifier": c.Path}
	if (c.File == "") != (c.Operation == "delete") {
		return exit.Refusal("create, update and patch need --file, and delete takes none")
	}
	if c.File != "" {
		data, err := c.data(s)
		if err != nil {
			return err
		}
		operation["data"], operation["dataType"] = data, c.DataType
	}
	if selected, err := c.addTo(s.ctx, operation); err != nil {
		return err
	} else if !selected {
		return exit.Refusal("name the devices, or give --targets, a filter or --all")
	}
	return c.run(s, object{"operations": []object{operation}})
}

func (c *Write) data(s Session) (any, error) {
	if (dmi.Answer{ContentType: c.DataType}).IsJSON() {
		body, err := s.readBody(c.File)
		if names := placeholder.AppendNames(nil, string(body)); len(names) > 0 {
			output.Note("{{%s}} is written as it stands; `ncmpctl rollout start --placeholders` would fill it in for each device", names[0])
		}
		return body, err
	}
	file, err := input.Read(s.ctx, c.File)
	return string(file.Text), err
}

// Batch is `ncmpctl batch`.
type Batch struct {
	Flags
	File string `arg:"" help:"The body of POST /ncmp/v1/data in JSON or YAML, or - for standard input."`
	Selection
	RunOptions
}

// Run gives the devices that are selected, if any, to each operation that has no targets.
func (c *Batch) Run(s Session) error {
	body, err := s.readBody(c.File)
	if err != nil {
		return err
	}
	var members map[string]json.RawMessage
	var operations []map[string]json.RawMessage
	if json.Unmarshal(body, &members) != nil || json.Unmarshal(members["operations"], &operations) != nil {
		return exit.Refusal("%s must be an object with a list of operations", c.File)
	}
	targets := object{}
	selected, err := c.addTo(s.ctx, targets)
	if err != nil {
		return err
	}
	batch, filled, used := widen(members), make([]object, len(operations)), false
	for i, operation := range operations {
		filled[i] = widen(operation)
		if operation["targetIds"] != nil || operation["targetQuery"] != nil {
			continue
		}
		used = true
		if !selected {
			return exit.Refusal("operation %d of %s has no targetIds or targetQuery; name the devices, or give --targets, a filter or --all", i+1, c.File)
		}
		maps.Copy(filled[i], targets)
	}
	if selected && !used {
		return exit.Refusal("each operation of %s has targets of its own, so those on the command line would be ignored", c.File)
	}
	batch["operations"] = filled
	return c.run(s, batch)
}

func widen(members map[string]json.RawMessage) object {
	wide := object{}
	for name, value := range members {
		wide[name] = value
	}
	return wide
}
