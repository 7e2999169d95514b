package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/ncmp/cmd/ncmpctl/internal/broker"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/pkg/kafka"
)

type offsetsCommands struct {
	FromONAP fromONAP `cmd:"" name:"from-onap" help:"Start our consumer groups where those of ONAP's NCMP have stopped." example:"offsets from-onap --dry-run"`
	ToONAP   toONAP   `cmd:"" name:"to-onap" help:"Move ONAP's consumer groups to where ours have stopped." example:"offsets to-onap"`
}

type offsetsFlags struct {
	ONAPGroup string `name:"onap-group" env:"NCMP_CONSUMER_GROUP_ID" default:"ncmp-group" help:"The group in which ONAP reads all but results."`
	DryRun    bool   `help:"Only show the moves."`
}

type (
	fromONAP struct{ offsetsFlags }
	toONAP   struct{ offsetsFlags }
)

// handovers lead from ONAP's groups to ours. The first of ours in each does what ONAP's does.
func (f offsetsFlags) handovers(c broker.Connection) []kafka.Handover {
	handover := func(topic string, theirs []string, purposes ...string) kafka.Handover {
		h := kafka.Handover{Topic: topic, From: theirs, FromNewest: true}
		for _, purpose := range purposes {
			h.To = append(h.To, c.Cluster.Group(purpose))
		}
		return h
	}
	common := []string{f.ONAPGroup}
	return []kafka.Handover{
		handover(c.Topics.ChangesIn, common, "changes", "routing"),
		handover(c.Topics.Heartbeats, common, "heartbeats"),
		handover(c.Topics.Subscriptions, common, "subscriptions"),
		handover(c.Topics.PluginReplies, common, "subscription-replies"),
		handover(c.Topics.Results, []string{"ncmp-data-operation-event-group", "ncmp-async-rest-request-event-group"}, "results"),
	}
}

func (c fromONAP) Run(ctx context.Context) error {
	return c.move(ctx, "stop ONAP's NCMP, and keep ours stopped or on standby", func(h kafka.Handover) kafka.Handover { return h })
}

func (c toONAP) Run(ctx context.Context) error {
	return c.move(ctx, "stop our services and ONAP's NCMP, and for a moment any plugin that shares its group", func(h kafka.Handover) kafka.Handover {
		return kafka.Handover{Topic: h.Topic, From: h.To[:1], To: h.From}
	})
}

func (f offsetsFlags) move(ctx context.Context, advice string, direct func(kafka.Handover) kafka.Handover) error {
	connection, err := broker.Connect("")
	if err != nil {
		return err
	}
	handovers := f.handovers(connection)
	for i, h := range handovers {
		handovers[i] = direct(h)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	moves, err := connection.Cluster.HandOver(ctx, handovers, f.DryRun)
	if errors.Is(err, kafka.ErrGroupActive) {
		return exit.Refusal("%w; %s. Nothing was moved", err, advice)
	} else if err != nil {
		return fmt.Errorf("%w; the command can be repeated", err)
	}
	shown := func(offset int64) string {
		if offset < 0 {
			return "none"
		}
		return fmt.Sprint(offset)
	}
	rows := [][]string{{"topic", "group", "partition", "before", "after"}}
	for _, m := range moves {
		rows = append(rows, []string{m.Topic, m.Group, fmt.Sprint(m.Partition), shown(m.Before), shown(m.After)})
	}
	return output.Format{}.Rows(rows)
}
