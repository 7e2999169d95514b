package commands

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/broker"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

// Read is `ncmpctl read`.
type Read struct {
	Flags
	Words []string `arg:"" optional:"" name:"device-or-resource" sep:"none" help:"Ids or alternate ids, and last the resource, such as radio:node/cell=1. One device alone is read whole. With --targets, a filter or --all, give only the resource."`
	TargetsFile
	Filter    `group:"Devices by what they are"`
	All       bool          `help:"Every device."`
	Leaf      []string      `sep:"none" help:"Make this leaf a column, with a row for each entry that has it."`
	Datastore string        `enum:"operational,running" default:"operational" help:"The passthrough datastore: ${enum}."`
	Options   string        `help:"Options for the plugin, such as (depth=2)."`
	Topic     string        `help:"Take the result from this topic, on the broker that NCMP_KAFKA_* name. The local stack's default is cps-broadcast; elsewhere the result comes over REST."`
	Timeout   time.Duration `default:"2m" help:"The deadline of the request."`
	Event     bool          `help:"Print the whole event or result, and not just the device's data."`

	device, path string
}

// A reading is a result, whole and in its parts.
type reading struct {
	whole, data []byte
	// failure is empty for a success.
	failure string
}

// Run prints the data of one device as it is, and that of many as rows.
func (c *Read) Run(s Session) error {
	devices := Selection{Named{c.Words, c.TargetsFile}, c.Filter, c.All}
	searched := c.All || c.Targets != "" || len(c.conditions()) > 0
	c.path = "/"
	if last := len(c.Words) - 1; last > 0 || last == 0 && searched {
		devices.Devices, c.path = c.Words[:last], c.Words[last]
	}
	if len(devices.Devices) != 1 || searched || len(c.Leaf) > 0 {
		return c.readMany(s, devices)
	}
	c.device = devices.Devices[0]
	return c.readOne(s)
}

func (c *Read) readOne(s Session) error {
	// NCMP answers at the deadline itself, so this is reached only during an outage.
	ctx, cancel := context.WithTimeout(s.ctx, c.Timeout+30*time.Second)
	defer cancel()
	s.ctx = ctx
	if c.Topic == "" && s.gateway.Local.Kafka != "" {
		c.Topic = "cps-broadcast"
	}
	take := c.fromTopic
	if c.Topic == "" {
		take = c.overREST
	}
	r, err := take(s)
	switch link := gjson.GetBytes(r.data, "url").String(); {
	case err != nil:
		return err
	case c.Event:
		r.data = r.whole
	case r.failure != "" && link != "":
		return s.printLarge(link)
	}
	if err := output.JSON(r.data); err != nil || r.failure == "" {
		return err
	}
	return exit.PartialFailure("the read failed with %s", r.failure)
}

func (c *Read) send(s Session, where, value string) (requestID string, err error) {
	query := url.Values{"resourceIdentifier": {c.path}, "options": {c.Options}, where: {value}, "timeout": {c.Timeout.String()}}
	var accepted apitypes.Accepted
	err = s.gateway.Do(s.ctx, api.Get("/ncmp/v1/ch/"+url.PathEscape(c.device)+"/data/ds/ncmp-datastore:passthrough-"+c.Datastore, query), &accepted)
	return accepted.RequestID, err
}

func (c *Read) overREST(s Session) (r reading, err error) {
	id, err := c.send(s, "keep", "true")
	if err != nil {
		return r, err
	}
	if r.whole, err = s.get(requestPath(id) + "/results"); err != nil {
		return r, err
	}
	result := gjson.ParseBytes(r.whole)
	if code := result.Get("statusCode").String(); !events.Code(code).Succeeded() {
		r.failure = code + " " + result.Get("statusMessage").String()
	}
	r.data = []byte(result.Get("[result,statusMessage]|0").Raw)
	return r, nil
}

func (c *Read) fromTopic(s Session) (r reading, err error) {
	connection, err := broker.Connect(s.gateway.Local.Kafka)
	if err != nil {
		return r, err
	}
	records, err := connection.Cluster.Tail(s.ctx, c.Topic, kafka.Newest)
	if err != nil {
		return r, err
	}
	id, err := c.send(s, "topic", c.Topic)
	if err != nil {
		return r, err
	}
	output.Note("request %s accepted; waiting on %s", id, c.Topic)
	for record := range records {
		if result, err := events.DecodeForwarded(record.Value); err == nil && result.CorrelationID == id {
			if status, _ := result.Code.Number(); status/100 != 2 {
				r.failure = fmt.Sprint(result.Code, " ", result.Status)
			}
			r.whole, r.data = record.Value, result.Data
			return r, nil
		}
	}
	return r, fmt.Errorf("stopped waiting for request %s: %w", id, s.ctx.Err())
}

// printLarge takes only the path of a link, so that the login goes to no other host.
func (s Session) printLarge(link string) error {
	target, err := url.Parse(link)
	if err != nil || !strings.HasPrefix(target.Path, requestsPath+"/") {
		return fmt.Errorf("the read failed, and names %s", link)
	}
	stream, err := s.gateway.Open(s.ctx, api.Get(target.EscapedPath(), nil))
	if err != nil {
		return err
	}
	defer stream.Close()
	data, err := io.ReadAll(stream)
	if err != nil {
		return err
	}
	return output.JSON(events.Wrap(data, "", json.Valid(data)))
}
