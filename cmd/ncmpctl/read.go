package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"example.com/ncmp/cmd/ncmpctl/internal/broker"
	"example.com/ncmp/cmd/ncmpctl/internal/dev"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

type readCommand struct {
	Handle    string        `arg:"" help:"A CM handle id or alternate id, such as device-1."`
	Path      string        `arg:"" optional:"" default:"/" help:"The resource, such as stores:bookstore/categories=01."`
	Datastore string        `enum:"operational,running" default:"operational" help:"The passthrough datastore: ${enum}."`
	Options   string        `help:"Options for the plugin, such as (depth=2)."`
	Topic     string        `default:"cps-broadcast" help:"The topic on which the result arrives."`
	Timeout   time.Duration `default:"2m" help:"The deadline of the request."`
	Event     bool          `help:"Print the whole event, and not just the device's data."`
	Gateway   string        `env:"NCMP_GATEWAY_URL" help:"The gateway's URL. NCMP_KAFKA_* then name the broker. The default is the local stack."`
	Dir       string        `default:".dev" type:"path" help:"The local stack's directory."`
}

func (c readCommand) Run(ctx context.Context) error {
	stack := dev.Addresses{Gateway: c.Gateway}
	if c.Gateway == "" {
		var err error
		if stack, err = dev.Find(c.Dir); err != nil {
			return fmt.Errorf("%w; start one with `ncmpctl dev`, or give --dir or --gateway", err)
		}
	}
	connection, err := broker.Connect(stack.Kafka)
	if err != nil {
		return err
	}
	// NCMP answers at the deadline itself, so this is reached only during an outage.
	ctx, cancel := context.WithTimeout(ctx, c.Timeout+30*time.Second)
	defer cancel()
	records, err := connection.Cluster.Tail(ctx, c.Topic, kafka.Newest)
	if err != nil {
		return err
	}
	id, err := c.send(ctx, stack.Gateway)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "request %s accepted; waiting on %s\n", id, c.Topic)
	for record := range records {
		if result, err := events.DecodeForwarded(record.Value); err == nil && result.CorrelationID == id {
			return c.print(record, result)
		}
	}
	return fmt.Errorf("stopped waiting for request %s: %w", id, ctx.Err())
}

func (c readCommand) send(ctx context.Context, gateway string) (requestID string, err error) {
	query := url.Values{"resourceIdentifier": {c.Path}, "options": {c.Options}, "topic": {c.Topic}, "timeout": {c.Timeout.String()}}
	target := fmt.Sprintf("%s/ncmp/v1/ch/%s/data/ds/ncmp-datastore:passthrough-%s?%s",
		strings.TrimSuffix(gateway, "/"), url.PathEscape(c.Handle), c.Datastore, query.Encode())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", fmt.Errorf("the gateway at %s does not answer: %w", gateway, errors.Unwrap(err))
	}
	defer response.Body.Close()
	var body struct{ RequestID, Message, Details string }
	if json.NewDecoder(response.Body).Decode(&body) != nil || cmp.Or(body.RequestID, body.Message) == "" {
		return "", fmt.Errorf("%s answered %s, and is not an NCMP gateway", gateway, response.Status)
	}
	if body.RequestID == "" {
		return "", fmt.Errorf("%s (%s): %s", body.Message, response.Status, body.Details)
	}
	return body.RequestID, nil
}

func (c readCommand) print(record kafka.Record, result events.Single) error {
	shown := []byte(result.Data)
	if c.Event {
		shown = record.Value
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, shown, "", "  "); err != nil {
		return err
	}
	fmt.Println(indented.String())
	if status, _ := result.Code.Number(); status/100 != 2 {
		return fmt.Errorf("the read failed with %s %s", result.Code, result.Status)
	}
	return nil
}
