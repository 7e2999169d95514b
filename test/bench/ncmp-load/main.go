// Command ncmp-load puts one kind of work on any NCMP whose devices are registered, and prints what it measured.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"example.com/ncmp/test/bench/load"
)

type options struct {
	work, gateway, brokers, topic, changesIn, changesOut string
	fleet                                                load.Fleet
	size, atOnce                                         int
	rate                                                 float64
	length                                               time.Duration
	upstream                                             bool
}

func main() {
	o := options{fleet: load.StubFleet(10)}
	flag.StringVar(&o.work, "work", "batch", "batch, single, sync or changes")
	flag.StringVar(&o.gateway, "gateway", "http://127.0.0.1:8080", "the REST API")
	flag.StringVar(&o.brokers, "brokers", "127.0.0.1:9092", "Kafka's addresses")
	flag.StringVar(&o.topic, "topic", "cps-broadcast", "the topic for results")
	flag.StringVar(&o.changesIn, "changes-in", "dmi-cm-events", "the topic that plugins publish changes on")
	flag.StringVar(&o.changesOut, "changes-out", "cm-events", "the topic that clients read them from")
	flag.IntVar(&o.fleet.Handles, "handles", o.fleet.Handles, "the number of devices")
	flag.StringVar(&o.fleet.ID, "id", o.fleet.ID, "a device's id; {n} is its number, from 1")
	flag.StringVar(&o.fleet.Reference, "reference", o.fleet.Reference, "how requests name a device")
	flag.StringVar(&o.fleet.Resource, "resource", o.fleet.Resource, "the resourceIdentifier")
	flag.StringVar(&o.fleet.Options, "options", o.fleet.Options, "the options of a read")
	flag.StringVar(&o.fleet.Expect, "expect", o.fleet.Expect, "a text that each answer must contain")
	flag.IntVar(&o.size, "size", 1000, "targets in a batch, or changes in a burst")
	flag.IntVar(&o.atOnce, "at-once", 4, "requests or bursts under way at once")
	flag.Float64Var(&o.rate, "rate", 0, "start this many each second, in place of -at-once")
	flag.DurationVar(&o.length, "for", 10*time.Second, "how long to start work")
	flag.BoolVar(&o.upstream, "upstream", false, "keep to ONAP's limit of 200 targets in an operation")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	s, err := o.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "ncmp-load:", err)
		os.Exit(1)
	}
	fmt.Printf("%d items, %.0f/s; %d requests shed; latency p50 %s, p99 %s\n", s.Items, s.PerSecond(), s.Shed, s.Percentile(50), s.Percentile(99))
}

func (o options) run(ctx context.Context) (load.Sample, error) {
	if min(o.fleet.Handles, o.size, o.atOnce) < 1 {
		return load.Sample{}, fmt.Errorf("-handles, -size and -at-once must be 1 or more")
	}
	work, err := o.prepare(ctx, strings.Split(o.brokers, ","))
	if err != nil {
		return load.Sample{}, err
	}
	if o.rate > 0 {
		return load.Pace(ctx, work, o.rate, o.length)
	}
	return load.Saturate(ctx, work, o.atOnce, o.length)
}

func (o options) prepare(ctx context.Context, brokers []string) (load.Work, error) {
	if o.work == "changes" {
		changes, err := load.NewChanges(ctx, brokers, o.fleet, o.changesIn, o.changesOut)
		if err != nil {
			return nil, err
		}
		return changes.Burst(o.size), nil
	}
	reader, err := load.NewReader(ctx, o.gateway, brokers, o.topic, o.fleet)
	reader.Upstream = o.upstream
	work := map[string]load.Work{"batch": reader.Batch(o.size), "single": reader.Single, "sync": reader.Sync}[o.work]
	if work == nil {
		return nil, fmt.Errorf("-work is batch, single, sync or changes, not %q", o.work)
	}
	return work, err
}
