// Command ncmpctl is NCMP's command line, and runs a local stack.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"example.com/ncmp/cmd/ncmpctl/internal/broker"
	"example.com/ncmp/cmd/ncmpctl/internal/commands"
	"example.com/ncmp/cmd/ncmpctl/internal/completion"
	"example.com/ncmp/cmd/ncmpctl/internal/conformance"
	"example.com/ncmp/cmd/ncmpctl/internal/dev"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/internal/safetext"
)

type commandLine struct {
	Dev           dev.Command            `cmd:"" help:"Run NCMP on this machine, with a broker and simulated devices." example:"dev --port 0"`
	Lab           dev.Lab                `cmd:"" help:"Run NCMP on this machine, with three real NETCONF servers." example:"lab stop router-3"`
	Handles       commands.Handles       `cmd:"" help:"Register, find and remove devices."`
	Read          commands.Read          `cmd:"" help:"Read one device or many, and print their data." example:"read --module radio radio:node --leaf id --leaf power-dbm"`
	Write         commands.Write         `cmd:"" help:"Change devices, and wait for their results." example:"write patch radio:node/cell=1 -f cell.yaml --targets devices.csv --dry-run"`
	Batch         commands.Batch         `cmd:"" help:"Run several operations on many devices." example:"batch night.yaml --module radio --max-failures 3"`
	Requests      commands.Requests      `cmd:"" help:"Follow and cancel async requests."`
	Subscriptions commands.Subscriptions `cmd:"" help:"Subscribe to changes."`
	Watch         commands.Watch         `cmd:"" help:"Print devices' changes as they come." example:"watch --property site=Cork --path /radio:node/cell"`
	Config        commands.Config        `cmd:"" help:"Keep copies of devices' configurations, and query, compare and audit them."`
	Rollout       commands.Rollout       `cmd:"" help:"Plan a change, write it in waves with checks, and undo it."`
	Previews      commands.Previews      `cmd:"" help:"See what a request or a stream would do."`
	DeadLetters   commands.DeadLetters   `cmd:"" help:"See and replay the records that could not be handled."`
	Conformance   conformance.Command    `cmd:"" help:"Check a plugin against the contract." example:"conformance grpc://127.0.0.1:9192 --resource radio:node/cell=1 --junit report.xml"`
	Import        commands.Import        `cmd:"" help:"Take an installation over."`
	Export        commands.Export        `cmd:"" help:"List what has changed since an import, for the way back."`
	Offsets       offsetsCommands        `cmd:"" help:"Hand the topics over between ONAP's NCMP and ours, on the broker that NCMP_KAFKA_* name."`
	Topics        struct {
		Ensure ensureCommand `cmd:"" help:"Create the topics that NCMP needs, on the broker that NCMP_KAFKA_* name." example:"topics ensure my-results --replication-factor 3"`
	} `cmd:"" help:"Prepare a broker."`
	Completion completion.Script     `cmd:"" help:"Print the script that completes commands in a shell." example:"completion bash >> ~/.bashrc"`
	Complete   completion.Candidates `cmd:"" hidden:""`
	Broker     broker.Command        `cmd:"" hidden:"" help:"Run the embedded broker alone."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP, os.Interrupt)
	parser := kong.Must(&commandLine{}, kong.Name("ncmpctl"), kong.BindTo(ctx, (*context.Context)(nil)), kong.Help(helpWithExamples),
		kong.ConfigureHelp(kong.HelpOptions{NoExpandSubcommands: true, Compact: true}),
		kong.Description("Exit codes: 0 done; 2 refused, and nothing was done; 3 it ran, and targets failed; 1 any other failure."))
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		output.Note("ncmpctl: %v; --help says what it takes", err)
		os.Exit(exit.Refused)
	}
	err = command.Run()
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "ncmpctl:", safetext.Lines(err.Error()))
		os.Exit(exit.Code(err))
	}
}

func helpWithExamples(options kong.HelpOptions, command *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, command); err != nil {
		return err
	}
	nodes := command.Model.Children
	if selected := command.Selected(); selected != nil {
		nodes = append([]*kong.Node{selected}, selected.Children...)
	}
	fmt.Println("\nFor example:")
	for _, node := range nodes {
		if example := node.Tag.Get("example"); example != "" {
			fmt.Println("  ncmpctl", example)
		}
	}
	return nil
}
