package request

import (
	"slices"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// maxSummaryBytes keeps a page of a thousand statuses small.
const maxSummaryBytes = 4 << 10

// Summary is the part of the request's status that never changes.
func (p Plan) Summary() *ncmpv1.RequestStatus {
	const overhead = 64
	summary, bytes := &ncmpv1.RequestStatus{Comment: p.Comment, OperationCount: int32(len(p.Bodies))}, 0
	if p.Request.Expected == 0 {
		return summary // its plan has no operations
	}
	for i, o := range p.Request.Operations {
		if bytes += overhead + len(o.ID) + len(o.Identifier) + len(o.DataSHA256); bytes > maxSummaryBytes && i > 0 {
			break
		}
		summary.Operations = append(summary.Operations, &ncmpv1.OperationSummary{
			Id: o.ID, Kind: o.Kind(), Datastore: o.Datastore, Resource: o.Identifier, DataBytes: o.DataBytes, DataSha256: o.DataSHA256,
		})
	}
	return summary
}

// OnlyHandle is the id of the one handle that the request names, or empty.
func (r *Request) OnlyHandle() (id string) {
	for position := range r.Targets.Len() {
		switch named := r.Targets.HandleID(position); {
		case id == "":
			id = named
		case named != "" && named != id:
			return ""
		}
	}
	return id
}

// PlanOfWrite describes a synchronous write as a request of one target.
func PlanOfWrite(write *ncmpv1.SynchronousWrite) Plan {
	target := Target{Name: write.GetHandleId()}
	if write.GetReference() != target.Name {
		target.References = []string{write.GetReference()}
	}
	resource := write.GetResource()
	return Plan{Comment: write.GetComment(), Bodies: [][]byte{nil}, Request: &Request{
		ID: write.GetRequestId(), Single: true, Owner: write.GetOwner(), Accepted: write.GetStarted().AsTime(), Deadline: write.GetFinished().AsTime(),
		Expected: 1, Targets: packTargets(1, slices.Values([]Target{target})), ChunkStarts: []int{0}, Operations: []Operation{{
			Datastore: resource.GetDatastore(), Identifier: resource.GetIdentifier(), Options: resource.GetOptions(),
			Write: write.GetOperation(), DataBytes: write.GetDataBytes(), DataSHA256: write.GetDataSha256(),
		}},
	}}
}
