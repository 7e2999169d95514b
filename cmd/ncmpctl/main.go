// Command ncmpctl is NCMP's command line, and runs a local stack.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"example.com/ncmp/cmd/ncmpctl/internal/broker"
	"example.com/ncmp/cmd/ncmpctl/internal/dev"
)

type commands struct {
	Dev    dev.Command `cmd:"" help:"Run NCMP on this machine, with a broker and simulated devices."`
	Read   readCommand `cmd:"" help:"Send an async read, and print its result from the topic."`
	Topics struct {
		Ensure ensureCommand `cmd:"" help:"Create the topics that NCMP needs, on the broker that NCMP_KAFKA_* name."`
	} `cmd:"" help:"Prepare a broker."`
	Broker broker.Command `cmd:"" hidden:"" help:"Run the embedded broker alone."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP, os.Interrupt)
	command := kong.Parse(&commands{}, kong.Name("ncmpctl"), kong.BindTo(ctx, (*context.Context)(nil)))
	err := command.Run()
	stop()
	command.FatalIfErrorf(err)
}
