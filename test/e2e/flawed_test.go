package e2e

import (
	"context"
	"crypto/rand"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/test/stack"
)

// flaws has, for each way to break the plugin, the check that must fail and words of what it expected.
var flaws = map[string][2]string{
	"is not serving":                               {"plugin says that it is up", "SERVING"},
	"never describes itself":                       {"plugin describes itself", "within 2 s"},
	"names no form":                                {"plugin describes itself", "MERGING or DATA_JOB"},
	"lists a module twice":                         {"modules are listed", "listed once"},
	"sends another module's text":                  {"modules have their YANG text", "the module radio"},
	"cuts its JSON short":                          {"read of the running datastore", "valid JSON"},
	"lacks a datastore":                            {"read of the operational datastore", "status 200"},
	"fails on a missing resource":                  {"read of a missing resource is refused", "404"},
	"loses a piece":                                {"read in pieces gives the same", "plain read"},
	"mixes up answers":                             {"read works beside others", "plain read"},
	"forgets the client's topic":                   {"async read has a result", "eventTarget"},
	"never publishes a failure":                    {"async read of a missing resource has a failure", "DmiAsyncRequestResponseEvent"},
	"never finishes a batch":                       {"batch answers each target", "operation 3-last"},
	"writes no ce_id":                              {"batch answers each target", "header ce_id"},
	"calls a failed read a success":                {"batch answers each target", "from 100 up"},
	"rejects a repeat":                             {"subscription is created and deleted, each twice", "ACCEPTED"},
	"leaves a reply's key out":                     {"subscription is created and deleted, each twice", "as the key"},
	"answers for other plugins":                    {"subscription of another plugin is ignored", "ce_correlationid"},
	"rejects a device that is only down":           {"subscription has a verdict for each device", "UNREACHABLE"},
	"lists a watch that was deleted":               {"subscription is listed while it lasts", "just while it is accepted"},
	"keys a change by something else":              {"subscription gives a change event", "id as the key"},
	"drops a write":                                {"write is applied", "values just written"},
	"deletes what is not there":                    {"write to a missing resource is refused", "nothing has changed"},
	"declares keys and does not use any":           {"write is applied once for a key", "first write"},
	"applies a write that is only to be validated": {"write with validate-only changes nothing", "plain read"},
	"ignores an unknown option":                    {"write with an unknown option is refused", "misspelt"},
	"leaves an unreachable device in doubt":        {"write to an unreachable device is not sent", "not_sent"},
	"spends a key on a write that it did not send": {"write that was not sent can be repeated", "has not used its key"},
	"takes an RPC for a create":                    {"RPC gives its output", "marked as output"},
	"leaves the error-tag out":                     {"write to a missing resource is refused", "error-tag"},
}

// flawed is a whole plugin with one device, which is sound but for one of flaws.
type flawed struct {
	dmiv1.UnimplementedDmiServer
	flaw, url, device string
	topics            kafka.Topics
	publish           func(kafka.Record)
	changes, reads    atomic.Int64
	cold              atomic.Bool // the next description does not come
	keys              sync.Map
	data, unsentKey   atomic.Value
	watching          atomic.Bool
}

func startFlawed(t *testing.T, s *stack.Stack, flaw string) *flawed {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &flawed{flaw: flaw, url: "grpc://" + listener.Addr().String(), device: rand.Text(), topics: s.Topics}
	// A topic's last request can arrive as the test ends, when it may no longer fail.
	var publishing sync.RWMutex
	t.Cleanup(publishing.Lock)
	p.publish = func(record kafka.Record) {
		if publishing.TryRLock() {
			defer publishing.RUnlock()
			s.Kafka.Publish(t, record)
		}
	}
	p.data.Store([]byte(`{"cell":[]}`))
	server, probe := grpc.NewServer(), health.NewServer()
	if p.has("is not serving") {
		probe.Shutdown()
	}
	grpc_health_v1.RegisterHealthServer(server, probe)
	dmiv1.RegisterDmiServer(server, p)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	s.Kafka.Watch(t, s.Topics.PluginSubscriptions, p.subscribe)
	return p
}

func (p *flawed) has(flaw string) bool {
	if _, known := flaws[flaw]; !known {
		panic("no check is expected to catch " + flaw)
	}
	return p.flaw == flaw
}

func (p *flawed) Describe(ctx context.Context, _ *dmiv1.DescribeRequest) (*dmiv1.DescribeResponse, error) {
	if p.has("never describes itself") || p.cold.Swap(false) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	able := &dmiv1.DescribeResponse{IdempotentWrites: true, ReadsInPieces: true, WriteOptions: []string{"validate-only"}}
	if p.has("names no form") {
		able.SubscriptionForms = []dmiv1.SubscriptionForm{0}
	}
	return able, nil
}

func (p *flawed) ListModules(context.Context, *dmiv1.ListModulesRequest) (*dmiv1.ListModulesResponse, error) {
	modules := []*dmiv1.Module{{Name: "radio"}}
	if p.has("lists a module twice") {
		modules = append(modules, modules...)
	}
	return &dmiv1.ListModulesResponse{Modules: modules}, nil
}

func (p *flawed) GetModuleSources(context.Context, *dmiv1.GetModuleSourcesRequest) (*dmiv1.GetModuleSourcesResponse, error) {
	source := &dmiv1.ModuleSource{Name: "radio", Yang: "module radio {}"}
	if p.has("sends another module's text") {
		source.Yang = "module lamp {}"
	}
	return &dmiv1.GetModuleSourcesResponse{Sources: []*dmiv1.ModuleSource{source}}, nil
}

func failure(detail *dmiv1.Failure) error {
	detailed, _ := status.New(codes.Unknown, "failed").WithDetails(detail)
	return detailed.Err()
}

func exists(resource string) bool {
	return strings.HasPrefix(resource, "radio:")
}

func (p *flawed) Read(_ context.Context, read *dmiv1.ReadRequest) (*dmiv1.ReadResponse, error) {
	body, found := p.data.Load().([]byte), exists(read.GetResource().GetIdentifier())
	switch {
	case !found && p.has("fails on a missing resource"):
		return nil, status.Error(codes.Internal, "null pointer")
	case !found, p.has("lacks a datastore") && read.GetResource().GetDatastore() == stack.Operational:
		return nil, status.Error(codes.NotFound, "no such resource")
	case p.has("cuts its JSON short"):
		body = body[:5]
	case p.has("mixes up answers") && p.reads.Add(1)%10 == 0:
		body = []byte(`{"other":1}`)
	}
	return &dmiv1.ReadResponse{Answer: &dmiv1.Answer{Body: body}}, nil
}

func (p *flawed) ReadInPieces(_ *dmiv1.ReadInPiecesRequest, stream dmiv1.Dmi_ReadInPiecesServer) error {
	if p.has("loses a piece") {
		return nil
	}
	return stream.Send(&dmiv1.ReadInPiecesResponse{Piece: &dmiv1.Answer{Body: p.data.Load().([]byte)}})
}

func (p *flawed) Write(_ context.Context, write *dmiv1.WriteRequest) (*dmiv1.WriteResponse, error) {
	p.changes.Add(1)
	if write.GetHandle().GetProperties()["down"] != "" {
		if p.has("spends a key on a write that it did not send") {
			p.unsentKey.Store(write.GetIdempotencyKey())
		}
		return nil, failure(&dmiv1.Failure{HttpStatus: 503, NotSent: !p.has("leaves an unreachable device in doubt")})
	}
	_, repeated := p.keys.Swap(write.GetIdempotencyKey(), true)
	switch {
	case p.unsentKey.Load() == write.GetIdempotencyKey():
		return nil, failure(&dmiv1.Failure{HttpStatus: 503, NotSent: true})
	case write.GetOperation() == dmiv1.WriteOperation_WRITE_OPERATION_CREATE:
		return &dmiv1.WriteResponse{Output: !p.has("takes an RPC for a create")}, nil
	case strings.Contains(write.GetOptions(), ",") && !p.has("ignores an unknown option"):
		return nil, status.Error(codes.InvalidArgument, "no such option")
	case write.GetOptions() != "" && !p.has("applies a write that is only to be validated"):
	case !exists(write.GetResourceIdentifier()) && p.has("leaves the error-tag out"):
		return nil, failure(&dmiv1.Failure{HttpStatus: 404, Body: []byte(`{"ietf-restconf:errors":{"error":[{"error-message":"gone"}]}}`)})
	case repeated && write.GetIdempotencyKey() != "" && !p.has("declares keys and does not use any"):
	case !exists(write.GetResourceIdentifier()) && !p.has("deletes what is not there"):
		return nil, status.Error(codes.NotFound, "no such resource")
	case exists(write.GetResourceIdentifier()):
		if !p.has("drops a write") {
			p.data.Store(write.GetData())
		}
		key := p.device
		if p.has("keys a change by something else") {
			key = "/ME=" + key
		}
		p.publish(kafka.Record{
			Topic: p.topics.ChangesIn, Key: []byte(key), Headers: events.CloudEvent{ID: rand.Text(), Source: "test", Type: "change"}.Headers(),
			Value: []byte(`{"data":{"push-change-update":{"datastore-changes":{"ietf-yang-patch:yang-patch":{"edit":[{"target":"/radio:node"}]}}}}}`),
		})
	}
	return &dmiv1.WriteResponse{}, nil
}

func (p *flawed) StartRead(_ context.Context, start *dmiv1.StartReadRequest) (*dmiv1.StartReadResponse, error) {
	envelope := events.Envelope{CorrelationID: start.GetRequestId(), Target: start.GetTopic()}
	if p.has("forgets the client's topic") {
		envelope.Target = ""
	}
	if exists(start.GetRead().GetResource().GetIdentifier()) {
		p.publish(events.NewSingle(envelope, 200, p.data.Load().([]byte)).Record(p.topics.Results))
	} else if !p.has("never publishes a failure") {
		p.publish(events.NewSingle(envelope, 404, []byte("{}")).Record(p.topics.Results))
	}
	return &dmiv1.StartReadResponse{}, nil
}

func (p *flawed) StartBatch(_ context.Context, batch *dmiv1.StartBatchRequest) (*dmiv1.StartBatchResponse, error) {
	event := events.Batch{CloudEvent: events.CloudEvent{Source: "DMI", CorrelationID: batch.GetRequestId(), Destination: batch.GetTopic()}}
	if !p.has("writes no ce_id") {
		event.ID = rand.Text()
	}
	for _, read := range batch.GetReads() {
		response := events.Response{OperationID: read.GetOperationId(), IDs: []string{read.GetHandles()[0].GetId()}, StatusCode: events.ReadFailed}
		if exists(read.GetResource().GetIdentifier()) || p.has("calls a failed read a success") {
			response.StatusCode, response.Result = events.Success, p.data.Load().([]byte)
		}
		if event.Responses = append(event.Responses, response); response.Result == nil && p.has("never finishes a batch") {
			break
		}
	}
	p.publish(event.Record(p.topics.Results))
	return &dmiv1.StartBatchResponse{}, nil
}

func (p *flawed) subscribe(record kafka.Record) {
	request := events.ReadCloudEvent(record)
	if events.AddresseeOf(request.CorrelationID) != p.url && (!p.has("answers for other plugins") || !strings.Contains(string(record.Value), p.device)) {
		return
	}
	p.changes.Add(1)
	_, repeated := p.keys.Swap(request.Type+request.CorrelationID, true)
	reply := events.NewSubscriptionReply(!repeated || !p.has("rejects a repeat")).Record(p.topics.PluginReplies, request, rand.Text(), time.Now())
	p.watching.Store(request.Type == events.SubscriptionCreateRequest || p.watching.Load() && p.has("lists a watch that was deleted"))
	if record.Header(events.HeaderVerdicts) == "true" && request.Type == events.SubscriptionCreateRequest {
		down := events.Verdict{Status: events.VerdictUnreachable, Reason: "it is off", Handles: []string{p.device + "-down"}}
		if p.has("rejects a device that is only down") {
			down.Status = events.VerdictRejected
		}
		reply = events.Verdicts{{Status: events.VerdictAccepted, Handles: []string{p.device}}, down}.Records(p.topics.PluginReplies, request, rand.Text, time.Now())[0]
	}
	if p.has("leaves a reply's key out") {
		reply.Key = nil
	}
	p.publish(reply)
}

func (p *flawed) ListWatches(context.Context, *dmiv1.ListWatchesRequest) (*dmiv1.ListWatchesResponse, error) {
	page := &dmiv1.ListWatchesResponse{Urls: []string{p.url}}
	if p.watching.Load() {
		page.Watches = []*dmiv1.Watch{{HandleId: p.device, Datastore: stack.Running, Path: "/"}}
	}
	return page, nil
}
