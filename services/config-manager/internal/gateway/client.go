// Package gateway is config-manager's side of ncmp-gateway's gRPC API, its only way to devices.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc"

	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/pkg/yang"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
)

const callTimeout = 30 * time.Second

// Settings say where the gateway is, and how much is taken from it.
type Settings struct {
	Addresses []string       `envconfig:"NCMP_GATEWAY_ADDR" default:"localhost:9180"`
	CopyBytes settings.Bytes `envconfig:"NCMP_CONFIG_MAX_COPY_BYTES" default:"16MiB"`
	Schemas   int            `envconfig:"NCMP_CONFIG_SCHEMAS" default:"16"`
}

// Client is safe for concurrent use.
type Client struct {
	// CopyBytes is the most data that a copy takes.
	CopyBytes settings.Bytes

	devices   ncmpv1.DevicesClient
	inventory ncmpv1.InventoryClient
	schemas   *yang.Cache
	// loading lets one module set load at a time, since that takes many times the size of its text.
	loading chan struct{}
}

// New returns a Client on a connection.
func New(conn grpc.ClientConnInterface, s Settings) *Client {
	return &Client{
		CopyBytes: s.CopyBytes, devices: ncmpv1.NewDevicesClient(conn), inventory: ncmpv1.NewInventoryClient(conn),
		schemas: yang.NewCache(s.Schemas), loading: make(chan struct{}, 1),
	}
}

// receive visits the messages of a streaming call.
func receive[In, Out any](ctx context.Context, call func(context.Context, In, ...grpc.CallOption) (grpc.ServerStreamingClient[Out], error), in In, visit func(*Out) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := call(ctx, in)
	for err == nil {
		var message *Out
		if message, err = stream.Recv(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visit(message)
		}
	}
	return err
}

// Find visits the devices of a choice, a page at a time.
func (c *Client) Find(ctx context.Context, request *ncmpv1.FindDevicesRequest, visit func(*ncmpv1.FindDevicesResponse) error) error {
	return receive(ctx, c.devices.FindDevices, request, visit)
}

// DeviceOf takes what a copy needs.
func DeviceOf(d *ncmpv1.Device) copies.Device {
	return copies.Device{Registration: d.GetRegistration(), Plugin: d.GetPluginUrl(), ModuleSet: d.GetModuleSet()}
}

// InventoryVersion grows with every change of the inventory.
func (c *Client) InventoryVersion(ctx context.Context) (int64, error) {
	found, err := call(ctx, c.inventory.ResolveHandles, &ncmpv1.ResolveHandlesRequest{})
	return found.GetVersion(), err
}

// ReportDataSync makes handles SYNCHRONIZED.
func (c *Client) ReportDataSync(ctx context.Context, held []*ncmpv1.DataSync) error {
	_, err := call(ctx, c.devices.ReportDataSync, &ncmpv1.ReportDataSyncRequest{Copies: held})
	return err
}

// Schema returns that of a module set. The inventory does not know a device's features, so it has all.
func (c *Client) Schema(ctx context.Context, moduleSet string) (*yang.Schema, error) {
	loading := false
	defer func() {
		if loading {
			<-c.loading
		}
	}()
	return c.schemas.Get(ctx, moduleSet, func(ctx context.Context) (sources []yang.Source, err error) {
		select {
		case c.loading <- struct{}{}:
			loading = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		err = receive(ctx, c.devices.ListModules, &ncmpv1.ListModulesRequest{ModuleSet: moduleSet}, func(page *ncmpv1.ListModulesResponse) error {
			for _, text := range page.GetTexts() {
				sources = append(sources, yang.Source{Text: string(text), AllFeatures: true})
			}
			return nil
		})
		return sources, err
	})
}

// Failure is a read that a device or its plugin has failed. Any other error of Read is NCMP's own.
type Failure struct {
	Reason string
	// Status is the plugin's, if it refused.
	Status int
}

func (f *Failure) Error() string { return f.Reason }

// Read returns a device's answer. held is how much of the device's data the caller has already, and reserve finds memory for the sum.
func (c *Client) Read(ctx context.Context, handleID string, resource *dmiv1.Resource, held int64, reserve func(context.Context, int64) error) (answer []byte, err error) {
	err = receive(ctx, c.devices.ReadDevice, &ncmpv1.ReadDeviceRequest{HandleId: handleID, Resource: resource}, func(piece *ncmpv1.ReadDeviceResponse) error {
		switch size := piece.GetSize(); {
		case piece.GetFailure() != "":
			return &Failure{piece.GetFailure(), int(piece.GetStatus())}
		case held+size > int64(c.CopyBytes):
			return &Failure{Reason: fmt.Sprintf("its data is larger than NCMP_CONFIG_MAX_COPY_BYTES, which is %d", c.CopyBytes)}
		case size == 0:
			answer = append(answer, piece.GetData()...)
			return nil
		}
		if err := reserve(ctx, held+piece.GetSize()); err != nil {
			return err
		}
		answer = slices.Grow(piece.GetData(), int(piece.GetSize())-len(piece.GetData()))
		return nil
	})
	return answer, err
}

// TakesPatch tells whether a device's plugin applies a YANG Patch whole or not at all. It fails with a *Failure if the plugin cannot be asked.
func (c *Client) TakesPatch(ctx context.Context, handleID string) (bool, error) {
	described, err := call(ctx, c.devices.DescribePlugin, &ncmpv1.DescribePluginRequest{HandleId: handleID})
	if described.GetFailure() != "" {
		err = &Failure{Reason: described.GetFailure()}
	}
	return described.GetYangPatch(), err
}
