package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/sqltest"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/yang"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/rollout"
	"example.com/ncmp/services/config-manager/internal/store"
	"example.com/ncmp/services/config-manager/internal/yangtest"
)

// A network stands for the gateway, the ledger and the devices. Its chances are in percent.
type network struct {
	ncmpv1.UnimplementedDevicesServer
	ncmpv1.UnimplementedRequestsServer
	schema *yang.Schema

	mu       sync.Mutex
	dice     *rand.Rand
	devices  map[string]*device
	requests map[string]*request
	byKey    map[string]string

	takesPatch                bool
	faults, outages, meddling int
	refusal                   error
	calls                     atomic.Int64
	// submitted and landed are told of each write.
	submitted, landed func(*device, write)
	// isReadBack tells whether the device has just been written.
	isReadBack func(*device) bool
}

type device struct {
	id string
	// data is what it holds, and without what it would if there were no roll-out.
	data, without *yang.Tree
	meddled       int
	// late are writes whose outcome was unknown, and that have yet to land.
	late []write
}

type write struct {
	*ncmpv1.BatchOperation
	key string
}

type request struct {
	// queue is worked off as results are asked for, so that a crash finds requests under way.
	queue     []func() *ncmpv1.KeptResult
	results   []*ncmpv1.KeptResult
	cancelled bool
}

func (n *network) chance(percent int) bool {
	return n.dice.IntN(100) < percent
}

func (n *network) locked(work func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	work()
}

// intercept makes calls fail before or after they have taken effect, and lets some take effect long after they have failed.
func (n *network) intercept(ctx context.Context, in any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (out any, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.calls.Add(1); !n.chance(n.outages) {
		return handle(ctx, in)
	}
	if n.chance(50) {
		time.AfterFunc(time.Duration(n.dice.IntN(100))*time.Millisecond, func() { n.locked(func() { _, _ = handle(ctx, in) }) })
	} else if n.chance(50) {
		_, _ = handle(ctx, in)
	}
	return nil, errors.New("outage")
}

func (n *network) FindDevices(call *ncmpv1.FindDevicesRequest, stream ncmpv1.Devices_FindDevicesServer) error {
	page := &ncmpv1.FindDevicesResponse{}
	for _, id := range call.GetChoice().GetReferences() {
		page.Devices = append(page.Devices, &ncmpv1.Device{Id: id, ModuleSet: "net", Properties: `{"mtu":"90` + id[1:] + `"}`})
	}
	return stream.Send(page)
}

func (n *network) ListModules(_ *ncmpv1.ListModulesRequest, stream ncmpv1.Devices_ListModulesServer) error {
	return stream.Send(&ncmpv1.ListModulesResponse{Texts: yangtest.Modules()})
}

func (n *network) DescribePlugin(context.Context, *ncmpv1.DescribePluginRequest) (*ncmpv1.DescribePluginResponse, error) {
	return &ncmpv1.DescribePluginResponse{YangPatch: n.takesPatch}, nil
}

func (n *network) ReadDevice(call *ncmpv1.ReadDeviceRequest, stream ncmpv1.Devices_ReadDeviceServer) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch answer := yangtest.Read(n.schema, n.devices[call.GetHandleId()].data, call.GetResource().GetIdentifier()); {
	case n.chance(n.faults / 3):
		return stream.Send(&ncmpv1.ReadDeviceResponse{Failure: "it is down", Status: 503})
	case answer == "":
		return stream.Send(&ncmpv1.ReadDeviceResponse{Failure: "it is absent", Status: 404})
	default:
		return stream.Send(&ncmpv1.ReadDeviceResponse{Size: int64(len(answer)), Data: []byte(answer)})
	}
}

func (n *network) SubmitBatch(_ context.Context, batch *ncmpv1.SubmitBatchRequest) (*ncmpv1.SubmitBatchResponse, error) {
	if id := n.byKey[batch.GetKey()]; id != "" && batch.GetKey() != "" {
		return &ncmpv1.SubmitBatchResponse{RequestId: id}, nil
	}
	id, r, met := uuid.NewString(), &request{}, map[*device]bool{}
	for i, o := range batch.GetOperations() {
		if o.GetWrite() != nil && n.refusal != nil {
			return nil, n.refusal
		}
		for _, handleID := range o.GetHandleIds() {
			d := n.devices[handleID]
			if o.GetWrite() != nil {
				n.submitted(d, write{o, batch.GetKey()})
			} else if !met[d] && o.GetResource().GetOptions() == "" && n.chance(n.meddling) {
				n.meddle(d, !n.isReadBack(d))
			}
			met[d], r.queue = true, append(r.queue, func() *ncmpv1.KeptResult {
				code, answer := n.serve(d, write{o, batch.GetKey()}, r.cancelled)
				return &ncmpv1.KeptResult{Target: &ncmpv1.TargetStatus{OperationId: strconv.Itoa(i), Reference: handleID, Code: string(code)}, Message: code.Message(), Result: []byte(answer)}
			})
		}
	}
	n.requests[id], n.byKey[batch.GetKey()] = r, id
	return &ncmpv1.SubmitBatchResponse{RequestId: id}, nil
}

func (n *network) serve(d *device, w write, cancelled bool) (events.Code, string) {
	switch answer := yangtest.Read(n.schema, d.data, w.GetResource().GetIdentifier()); {
	case cancelled:
		return events.Cancelled, ""
	case n.chance(n.faults / 3):
		return events.NotResponding, ""
	case w.GetWrite() == nil && answer == "":
		return events.ReadFailed, ""
	case w.GetWrite() == nil:
		return events.Success, answer
	case n.chance(n.faults):
		return []events.Code{events.WriteRefused, events.Expired, events.OutcomeUnknown}[n.dice.IntN(3)], ""
	case n.chance(n.faults/2) && n.isReadBack(d):
		d.late = append(d.late, w)
		return events.OutcomeUnknown, ""
	case !n.land(d, w):
		return events.WriteRefused, ""
	case n.chance(n.faults):
		return events.OutcomeUnknown, ""
	}
	return events.Success, ""
}

func (n *network) land(d *device, w write) bool {
	after, err := yangtest.Write(n.schema, d.data, dmi.OperationName(w.GetWrite().GetOperation()), w.GetResource().GetIdentifier(), string(w.GetWrite().GetData()))
	if err == nil {
		d.data = after
		n.landed(d, w)
	}
	return err == nil
}

// meddle changes a device from outside. Between a write and the read that follows, nobody could tell a change of the written leaf from the device's own.
func (n *network) meddle(d *device, anyLeaf bool) {
	if len(d.late) > 0 {
		return
	}
	d.meddled++
	body := fmt.Sprintf(`{"port":[{"description":"outside %d"}]}`, d.meddled)
	if anyLeaf && n.chance(30) {
		body = fmt.Sprintf(`{"port":[{"description":"outside %d","mtu":%[1]d}]}`, d.meddled)
	}
	d.data, _ = yangtest.Write(n.schema, d.data, "patch", "ports/port=eth0", body)
	d.without, _ = yangtest.Write(n.schema, d.without, "patch", "ports/port=eth0", body)
}

func (n *network) ListResults(_ context.Context, list *ncmpv1.ListResultsRequest) (*ncmpv1.ListResultsResponse, error) {
	r := n.requests[list.GetRequestId()]
	for ; len(r.queue) > 0 && n.chance(95); r.queue = r.queue[1:] {
		r.results = append(r.results, r.queue[0]())
	}
	return &ncmpv1.ListResultsResponse{Results: r.results[list.GetAfter():], Finished: len(r.queue) == 0}, nil
}

func (n *network) CancelRequest(_ context.Context, cancel *ncmpv1.CancelRequestRequest) (*ncmpv1.CancelRequestResponse, error) {
	n.requests[cancel.GetRequestId()].cancelled = true
	return &ncmpv1.CancelRequestResponse{}, nil
}

func (n *network) DeleteRequest(context.Context, *ncmpv1.DeleteRequestRequest) (*ncmpv1.DeleteRequestResponse, error) {
	return &ncmpv1.DeleteRequestResponse{}, nil
}

// A rig is a Runner on a real store, with a network behind a real gRPC server.
type rig struct {
	*Runner
	*network
	t   *testing.T
	ids []string
	// crash stops the runner, wherever it is.
	crash func()
}

func newRig(t *testing.T, seed uint64, devices int) *rig {
	n := &network{
		schema: yangtest.Schema(), dice: rand.New(rand.NewPCG(seed, 1)), devices: map[string]*device{}, requests: map[string]*request{}, byKey: map[string]string{},
		submitted: func(*device, write) {}, landed: func(*device, write) {}, isReadBack: func(*device) bool { return false },
	}
	r := &rig{network: n, t: t}
	first, err := n.schema.Root().DecodeJSON([]byte(yangtest.Configuration))
	require.NoError(t, err)
	for i := range devices {
		r.ids = append(r.ids, fmt.Sprintf("d%02d", i))
		n.devices[r.ids[i]] = &device{id: r.ids[i], data: first, without: first}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer(grpc.UnaryInterceptor(n.intercept))
	ncmpv1.RegisterDevicesServer(server, n)
	ncmpv1.RegisterRequestsServer(server, n)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })

	r.Runner = &Runner{
		Settings: Settings{ReadTimeout: time.Minute}, Store: store.New(sqltest.Open(t, sqltest.Either(t), "config", store.Migrations), copies.Schedule{}),
		Gateway: gateway.New(conn, gateway.Settings{CopyBytes: 16 << 20, Schemas: 1}), Batches: gateway.Batches{Devices: ncmpv1.NewDevicesClient(conn), Ledger: ncmpv1.NewRequestsClient(conn)},
		Memory: budget.NewMemory(budget.Settings{Bytes: 64 << 20}), Metrics: NewMetrics(promauto.With(nil)), Wake: service.NewSignal(), Queued: service.NewSignal(),
	}
	r.start()
	t.Cleanup(func() { r.crash() })
	return r
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.crash = func() {
		cancel()
		running.Wait()
	}
}

// create takes the members of a request beside its targets.
func (r *rig) create(members string, planOnly bool) string {
	ids, _ := json.Marshal(r.ids)
	made, err := r.Create(r.t.Context(), &ncmpv1.CreateRolloutRequest{Body: fmt.Appendf(nil, `{"targetIds":%s,%s}`, ids, members), PlanOnly: planOnly})
	require.NoError(r.t, err)
	return made.ID
}

func (r *rig) control(id, command string) error {
	defer r.Wake.Wake()
	_, err := r.Store.ControlRollout(r.t.Context(), id, rollout.Command{Name: command})
	return err
}

func (r *rig) awaitRest(id string) *rollout.Rollout {
	return r.awaitCalls(id, math.MaxInt32)
}

// awaitCalls waits until the network has had some more, or only a command could move the roll-out on.
func (r *rig) awaitCalls(id string, more int) (stored *rollout.Rollout) {
	enough := r.calls.Load() + int64(more)
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		var err error
		stored, err = r.Store.Rollout(r.t.Context(), id)
		require.NoError(c, err)
		rests := !slices.Contains(rollout.Working, stored.State) || stored.State == rollout.Running && stored.Phase == rollout.PhaseApproval
		assert.True(c, rests || r.calls.Load() >= enough, "%+v", stored)
	}, time.Minute, 2*time.Millisecond)
	return stored
}

func (r *rig) stored(id string) map[string]*rollout.Device {
	all := map[string]*rollout.Device{}
	_ = r.Store.EachDevice(context.Background(), store.DeviceCursor{RolloutID: id}, func(d *rollout.Device) error { // the caller finds the devices missing
		all[d.HandleID] = d
		return nil
	})
	return all
}
