package previews

import (
	"encoding/json"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/preview"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// masked returns handles as a record may show them.
func masked(handles ...*dmiv1.Handle) []*dmiv1.Handle {
	shown := make([]*dmiv1.Handle, len(handles))
	for i, h := range handles {
		shown[i] = &dmiv1.Handle{Id: h.GetId(), ModuleSetTag: h.GetModuleSetTag(), Properties: preview.Masked(h.GetProperties())}
	}
	return shown
}

func chunkRecord(plan request.Plan, number int) any {
	type share struct {
		Operation string   `json:"operationId"`
		IDs       []string `json:"ids"`
	}
	r, chunk := plan.Request, plan.Chunks[number]
	record := struct {
		Kind    string  `json:"kind"`
		Plugin  string  `json:"plugin,omitempty"`
		Targets []share `json:"targets"`
	}{Kind: "reads", Plugin: chunk.Plugin, Targets: []share{}}
	if chunk.Refused {
		record.Kind = "refused"
	} else if chunk.Writes {
		record.Kind = "writes"
	}
	first, end := r.ChunkRange(number)
	for position := first; position < min(end, r.Expected); position++ {
		if position == first || r.Targets.Operation(position) != r.Targets.Operation(position-1) {
			record.Targets = append(record.Targets, share{Operation: r.OperationAt(position).ID})
		}
		last := &record.Targets[len(record.Targets)-1]
		last.IDs = append(last.IDs, r.Targets.Name(position))
	}
	return record
}

type callRecord struct {
	At     preview.Delay `json:"at"`
	Plugin string        `json:"plugin"`
	Call   string        `json:"call"`
	// Sent is true only of a plain read that went to a real device.
	Sent         bool   `json:"sent"`
	Operation    string `json:"operationId,omitempty"`
	Request      any    `json:"request"`
	Answer       string `json:"answer,omitempty"`
	Current      any    `json:"current,omitempty"`
	CurrentError string `json:"currentError,omitempty"`
}

func membersOf(call proto.Message) (members map[string]any) {
	text, _ := protojson.Marshal(call) // it has come through gRPC, so it is valid
	_ = json.Unmarshal(text, &members)
	return members
}

func batchRecord(plugin string, call *dmiv1.StartBatchRequest) callRecord {
	return callRecord{Plugin: plugin, Call: "StartBatch", Request: membersOf(call)}
}

func readRecord(plugin, operation string, call *dmiv1.ReadRequest, source string) callRecord {
	return callRecord{Plugin: plugin, Call: "Read", Sent: source == fetched, Operation: operation, Request: membersOf(call), Answer: source}
}

func writeRecord(plugin, operation string, call *dmiv1.WriteRequest, write sentWrite, current reply) callRecord {
	data := call.GetData()
	call.Data = nil // protojson would give base64
	members := membersOf(call)
	if members["operation"] = dmi.OperationName(call.GetOperation()); len(data) > 0 {
		members["data"] = preview.Payload(data)
	}
	record := callRecord{
		At: preview.Delay(write.at), Plugin: plugin, Call: "Write", Operation: operation, Request: members, Answer: write.source,
		Current: preview.Payload(current.answer.Body),
	}
	if current.failure != nil {
		record.CurrentError = request.ReadFailure(current.failure).Details
	}
	return record
}

func resultRecord(plan request.Plan, e ending, at time.Duration) any {
	plugin, _ := routeOf(plan, e.Position)
	return struct {
		At        preview.Delay   `json:"at"`
		Operation string          `json:"operationId"`
		Handle    string          `json:"cmHandle"`
		Plugin    string          `json:"plugin,omitempty"`
		Answer    string          `json:"answer,omitempty"`
		Code      events.Code     `json:"statusCode"`
		Details   string          `json:"details,omitempty"`
		Result    json.RawMessage `json:"result,omitempty"`
	}{
		preview.Delay(at), plan.Request.OperationAt(e.Position).ID, plan.Request.Targets.Name(e.Position),
		plugin, e.source, e.Result.Code, e.Result.Details, e.Result.Data,
	}
}

func keptRecord(r *request.Request, position int, kept request.Kept) any {
	return struct {
		Operation string          `json:"operationId"`
		Handle    string          `json:"cmHandle"`
		Code      events.Code     `json:"statusCode"`
		Message   string          `json:"statusMessage"`
		Result    json.RawMessage `json:"result,omitempty"`
	}{r.OperationAt(position).ID, r.Targets.Name(position), kept.Code, kept.Message, kept.Result}
}
